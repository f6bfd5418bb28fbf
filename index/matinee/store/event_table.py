"""The rows of the event log, and the statements that read and change them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from matinee.core.writes import Write
from matinee.store import event_codec
from matinee.store.backends.database import Database
from matinee.store.event_codec import ERASURE, MERGE, Decoded

MAX_PARAMETERS = 2000  # in one statement


class Row(NamedTuple):
    position: int
    stamp: int
    request: bytes | None
    subject: str | None
    kind: str
    body: str | None  # None once it was erased or compacted, and only its request is remembered

    def decode(self) -> Decoded:
        if self.body is None:
            return Decoded(None, whole=True)
        return event_codec.decode(self.kind, self.subject, self.body)


def select(database: Database, sql: str, values: Sequence[object]) -> Iterator[Any]:
    """The rows of a query that has `IN (...)`, for any number of values."""
    for first in range(0, len(values), MAX_PARAMETERS):
        some = values[first : first + MAX_PARAMETERS]
        yield from database.query(sql.replace("...", ",".join("?" * len(some))), some)


def at(database: Database, positions: Sequence[int]) -> list[Row]:
    sql = "SELECT * FROM matinee_events WHERE position IN (...) ORDER BY position"
    return list(map(Row._make, select(database, sql, positions)))


def positions_of(database: Database, subjects: Sequence[str | None]) -> list[int]:
    sql = "SELECT position FROM matinee_events WHERE subject IN (...)"
    return sorted({position for (position,) in select(database, sql, subjects)})


def insert(database: Database, rows: Sequence[Row]) -> None:
    database.each("INSERT INTO matinee_events VALUES (?, ?, ?, ?, ?, ?)", rows)


def move_subject(database: Database, subject: str, heir: str, before: int) -> None:
    """After a merge, a user's earlier rows are another's, and are erased with that one."""
    database.each(
        "UPDATE matinee_events SET subject = ? "
        f"WHERE subject = ? AND position < ? AND kind <> '{ERASURE}'",
        [(heir, subject, before)],
    )


def blank_subject(database: Database, subject: str, before: int) -> None:
    """The rows stay, so that a late retry of their requests still counts as a repeat."""
    database.each(
        "UPDATE matinee_events SET subject = NULL, body = NULL "
        f"WHERE subject = ? AND position < ? AND kind <> '{ERASURE}'",
        [(subject, before)],
    )


def erasures(database: Database, subjects: Sequence[str]) -> Iterator[tuple[Row, Row | None]]:
    """Each erasure of these users, with the merge that it ends, if that has not been erased."""
    sql = f"""
        SELECT * FROM matinee_events AS erasure LEFT JOIN matinee_events AS merged
        ON merged.position = erasure.position - 1 AND merged.kind = '{MERGE}'
        WHERE erasure.subject IN (...) AND erasure.kind = '{ERASURE}' ORDER BY erasure.position
    """
    width = len(Row._fields)
    for both in select(database, sql, subjects):
        yield Row._make(both[:width]), Row._make(both[width:]) if both[-1] else None


def rewrite(database: Database, writes: dict[int, Write], kind: str | None = None) -> None:
    """Replace the bodies of rows, by position."""
    encoded = {position: event_codec.encode(write) for position, write in writes.items()}
    database.each(
        "UPDATE matinee_events SET kind = ?, body = ? WHERE position = ?",
        [(kind or own, body, position) for position, (own, body) in encoded.items()],
    )


def blank(database: Database, positions: Iterable[int]) -> None:
    sql = "UPDATE matinee_events SET subject = NULL, body = NULL WHERE position = ?"
    database.each(sql, [(position,) for position in positions])


def delete(database: Database, positions: Iterable[int]) -> None:
    sql = "DELETE FROM matinee_events WHERE position = ?"
    database.each(sql, [(position,) for position in positions])


def drop(database: Database, rows: Sequence[Row], last: int) -> None:
    """A row stays, blank, if it has a request to remember, or is a version's `last`."""
    stay = {row.position for row in rows if row.request or row.position == last}
    blank(database, sorted(stay))
    delete(database, (row.position for row in rows if row.position not in stay))
