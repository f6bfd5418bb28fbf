"""What the event log needs of a database."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

FORMAT = 1
"""Of the tables. A new kind of event, or a new field, needs no new format."""

SCHEMA = """
CREATE TABLE matinee_log (identity TEXT NOT NULL, format INTEGER NOT NULL);
CREATE TABLE matinee_events (
    position {integer} PRIMARY KEY,
    stamp BIGINT NOT NULL,  -- random, to tell this event from another that takes its position
    request {blob} UNIQUE,  -- a hash of the request_id
    subject TEXT,           -- the user's tombstone
    kind TEXT NOT NULL,
    body TEXT               -- NULL once it is erased or compacted
);
CREATE INDEX matinee_events_by_subject ON matinee_events (subject);
"""
ERASURE_INDEX = (
    "CREATE INDEX IF NOT EXISTS matinee_erasures ON matinee_events (subject) WHERE kind = 'erasure'"
)
"""A log of format 1 gains it when it is first compacted. Without it, writes are only slower."""
EXPERIMENT_TABLES = "matinee_experiments", "matinee_exposures", "matinee_outcomes"


class Database(Protocol):
    """One connection, opened on first use, for one thread at a time. Failures are `LogError`s."""

    name: str  # for the operator, with no password

    def exists(self) -> bool:
        """Whether it holds a log."""

    def has_table(self, name: str) -> bool: ...

    def create(self, identity: str) -> None:
        """Make an empty log, whole or not at all."""

    def drop(self) -> None:
        """Remove the log."""

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """`sql` has a ? for each parameter."""

    def each(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        """Run a statement once for each row of parameters."""

    def transaction(self) -> AbstractContextManager[None]:
        """Shuts out every other writer, and is on disk when it ends."""

    def scrub(self) -> None:
        """Rewrite the events, so that no stale copy of an erased one is left in any page."""

    def trim(self) -> None:
        """Give back the room that deleted rows took, if that is worth it."""
