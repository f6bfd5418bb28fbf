"""The event log: every write since the store was made, in order.

A writer numbers its events while it holds the database's one write lock. So positions are in the
order of commits, and a reader that has seen one has missed none before it. A sequence would not
promise that.
"""

import hashlib
import logging
import os
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from matinee.core import events
from matinee.core.errors import LogError, LogReplacedError, NewerStoreError
from matinee.core.events import Event
from matinee.store import event_codec
from matinee.store.backends.database import FORMAT, Database
from matinee.store.commit_notifier import CommitNotifier

logger = logging.getLogger(__name__)

PAGE = 2000  # events to a read, so that a long replay never keeps writers waiting

_ENDS = """
SELECT identity, (SELECT stamp FROM matinee_events WHERE position = ?), position, stamp
FROM matinee_log LEFT JOIN matinee_events ON position = (SELECT max(position) FROM matinee_events)
"""


class LogSlice(NamedTuple):
    entries: list[tuple[int, Event]]  # each event, with its position
    unread: list[int]  # the positions of those that this release cannot read, or only in part
    end: int  # the position to read on from

    @property
    def events(self) -> list[Event]:
        return [event for _, event in self.entries]


class _Row(NamedTuple):
    position: int
    stamp: int
    request: bytes | None
    subject: str | None
    kind: str
    body: str | None


@dataclass
class _Write:
    row: _Row
    outcome: bool | LogError | None = None


class EventLog:
    """Safe to share among threads. Any number of processes may open one log."""

    def __init__(self, database: Database, notifier: CommitNotifier) -> None:
        self._db, self._lock = database, threading.Lock()
        self._waiting: deque[_Write] = deque()
        self.replaced = False
        """Once it has lost an event that this process had seen, it is never used again."""
        [(self.identity, found)] = database.query("SELECT identity, format FROM matinee_log")
        if found > FORMAT:
            raise NewerStoreError(f"{database.name} has format {found}: upgrade Matinee")
        self.furthest, self._stamp = 0, None
        """The last position that this process has seen."""
        self.notifier = notifier

    def append(self, event: Event, request_id: str = "") -> bool:
        """Return once the event is on disk. False means that this request was there already."""
        subject, (kind, body) = events.subject(event), event_codec.encode(event)
        request = hashlib.sha256(f"{kind} {subject} {request_id}".encode()).digest()[:16]
        stamp = int.from_bytes(os.urandom(8), signed=True)
        write = _Write(_Row(0, stamp, request if request_id else None, subject, kind, body))
        self._waiting.append(write)
        with self._lock:
            # Whoever gets the lock commits for all who are waiting, with one flush of the disk.
            if write.outcome is None:
                self._commit([self._waiting.popleft() for _ in range(len(self._waiting))])
        if isinstance(write.outcome, LogError):
            raise type(write.outcome)(*write.outcome.args)
        assert write.outcome is not None
        return write.outcome

    def read(self, after: int, retry: Sequence[int] = ()) -> LogSlice:
        """The events past a position. `retry` has those before it that were not read in full.

        If one of those now can be, this starts from there, since what followed may undo it or
        depend on it. Applying a run of events a second time changes nothing.
        """
        entries, unread, end = [], [], self.end()
        for row in self._at(retry):
            if row.body and event_codec.decode(row.kind, row.subject, row.body).whole:
                after = row.position - 1
                break
            if row.body:
                unread.append(row.position)
        for row in chain.from_iterable(self._pages(after, end)):
            if row.body:  # or else its user was erased
                event, whole = event_codec.decode(row.kind, row.subject, row.body)
                if event:
                    entries.append((row.position, event))
                if not whole:
                    unread.append(row.position)
        if unread:
            logger.warning(
                "This Matinee cannot read all of %d of the log's events, the first at position %d. "
                "They are kept for a newer one: upgrade Matinee",
                len(unread),
                unread[0],
            )
        return LogSlice(entries, unread, end)

    def end(self) -> int:
        """The last event's position, or 0."""
        with self._lock:
            return self._end()

    def scrub(self) -> None:
        with self._lock:
            self._db.scrub()

    def copy_to(self, empty: Database) -> None:
        empty.create(self.identity)
        for page in self._pages(0, self.end()):
            with empty.transaction():
                _insert(empty, page)

    def _at(self, positions: Sequence[int]) -> Iterator[_Row]:
        for first in range(0, len(positions), PAGE):
            some = positions[first : first + PAGE]
            sql = (
                f"SELECT * FROM matinee_events WHERE position IN ({_marks(some)}) ORDER BY position"
            )
            with self._lock:
                rows = self._db.query(sql, some)
            yield from map(_Row._make, rows)

    def _pages(self, after: int, end: int) -> Iterator[list[_Row]]:
        sql = "SELECT * FROM matinee_events WHERE position BETWEEN ? AND ? ORDER BY position"
        for first in range(after + 1, end + 1, PAGE):
            with self._lock:
                rows = self._db.query(sql, (first, min(first + PAGE - 1, end)))
            yield list(map(_Row._make, rows))

    def _end(self) -> int:
        [(identity, stamp, end, last_stamp)] = self._db.query(_ENDS, [self.furthest])
        self.replaced |= (identity, stamp) != (self.identity, self._stamp)
        if self.replaced:
            raise LogReplacedError
        self.furthest, self._stamp = end or 0, last_stamp
        return self.furthest

    def _commit(self, writes: list[_Write]) -> None:
        outcomes: list[bool | LogError] = []
        try:
            with self._db.transaction():
                end, rows = self._end(), list[_Row]()
                seen = self._recorded([write.row.request for write in writes])
                for write in writes:
                    outcomes.append(fresh := write.row.request not in seen)
                    if fresh:
                        rows.append(_Row(end + len(rows) + 1, *write.row[1:]))
                        seen.add(write.row.request or b"")
                _insert(self._db, rows)
            self.notifier.notify()
        except LogError as error:
            outcomes = [error] * len(writes)
        for write, outcome in zip(writes, outcomes, strict=True):
            write.outcome = outcome

    def _recorded(self, requests: list[bytes | None]) -> set[bytes]:
        sql = f"SELECT request FROM matinee_events WHERE request IN ({_marks(requests)})"
        return {request for (request,) in self._db.query(sql, requests)}


def _marks(parameters: Sequence[object]) -> str:
    return ",".join("?" * len(parameters))


def _insert(database: Database, rows: list[_Row]) -> None:
    database.each("INSERT INTO matinee_events VALUES (?, ?, ?, ?, ?, ?)", rows)
    if erased := [(row.subject, row.position) for row in rows if row.kind == event_codec.ERASURE]:
        # The rows stay, so that a late retry of their requests still counts as a repeat.
        database.each(
            "UPDATE matinee_events SET subject = NULL, body = NULL "
            f"WHERE subject = ? AND position < ? AND kind <> '{event_codec.ERASURE}'",
            erased,
        )
