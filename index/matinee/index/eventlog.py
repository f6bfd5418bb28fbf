"""The event log: every write since the store was made, in order.

A writer numbers its events while it holds the database's one write lock. So positions are in the
order of commits, and a reader that has seen one has missed none before it. A sequence would not
promise that.
"""

import hashlib
import mmap
import os
import threading
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from matinee.index import events
from matinee.index.errors import LogError, LogReplacedError, NewerStoreError
from matinee.index.events import Event
from matinee.index.storage.database import FORMAT, Database

PAGE = 2000  # events to a read, so that a long replay never keeps writers waiting

_ENDS = """
SELECT identity, (SELECT stamp FROM matinee_events WHERE position = ?), position, stamp
FROM matinee_log LEFT JOIN matinee_events ON position = (SELECT max(position) FROM matinee_events)
"""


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

    def __init__(self, database: Database, bell: Path) -> None:
        self._db, self._lock = database, threading.Lock()
        self._waiting: deque[_Write] = deque()
        self.replaced = False
        """Once it has lost an event that this process had seen, it is never used again."""
        [(self.identity, found)] = database.query("SELECT identity, format FROM matinee_log")
        if found > FORMAT:
            raise NewerStoreError(f"{database.name} has format {found}: upgrade Matinee")
        self.furthest, self._stamp = 0, None
        """The last position that this process has seen."""
        self.bell = _bell(bell)
        """Eight bytes that change when any process on this machine commits. Free to read."""

    def append(self, event: Event, request_id: str = "") -> bool:
        """Return once the event is on disk. False means that this request was there already."""
        subject, (kind, body) = events.subject(event), events.encode(event)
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

    def read(self, after: int) -> Iterator[tuple[int, Event]]:
        """Each event past a position, with its own."""
        for page in self._pages(after):
            try:
                yield from [(r.position, events.decode(r.kind, r.body)) for r in page if r.body]
            except ValueError as cause:
                raise LogError(cause) from cause

    def end(self) -> int:
        """The last event's position, or 0."""
        with self._lock:
            return self._end()

    def scrub(self) -> None:
        with self._lock:
            self._db.scrub()

    def copy_to(self, empty: Database) -> None:
        empty.create(self.identity)
        for page in self._pages(0):
            with empty.transaction():
                _insert(empty, page)

    def _pages(self, after: int) -> Iterator[list[_Row]]:
        sql = "SELECT * FROM matinee_events WHERE position BETWEEN ? AND ? ORDER BY position"
        end = self.end()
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
            self.bell[:] = os.urandom(len(self.bell))
        except LogError as error:
            outcomes = [error] * len(writes)
        for write, outcome in zip(writes, outcomes, strict=True):
            write.outcome = outcome

    def _recorded(self, requests: list[bytes | None]) -> set[bytes]:
        sql = (
            f"SELECT request FROM matinee_events WHERE request IN ({','.join('?' * len(requests))})"
        )
        return {request for (request,) in self._db.query(sql, requests)}


def _insert(database: Database, rows: list[_Row]) -> None:
    database.each("INSERT INTO matinee_events VALUES (?, ?, ?, ?, ?, ?)", rows)
    if erased := [(row.subject, row.position) for row in rows if row.kind == "erasure"]:
        # The rows stay, so that a late retry of their requests still counts as a repeat.
        database.each(
            "UPDATE matinee_events SET subject = NULL, body = NULL "
            "WHERE subject = ? AND position < ? AND kind = 'feedback'",
            erased,
        )


def _bell(path: Path) -> mmap.mmap:
    try:
        with path.open("ab+") as file:
            if not file.tell():
                file.write(bytes(8))
                file.flush()
            return mmap.mmap(file.fileno(), 8)
    except OSError:  # On a read-only store, others' writes are found by polling alone.
        return mmap.mmap(-1, 8)
