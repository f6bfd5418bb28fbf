"""The event log: every write since the store was made, in order, in SQLite.

It uses the rollback journal, because SQLite before 3.51.3 has a race between WAL writers, and
because a database in WAL mode cannot be read from a full or read-only disk.
"""

import hashlib
import mmap
import os
import sqlite3
import threading
import uuid
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from matinee.index import events
from matinee.index.errors import LogError, LogFullError, LogReadOnlyError
from matinee.index.events import Event

FORMAT = 1
PAGE = 5000  # events to a read, so that a long replay never keeps writers waiting
BUSY_SECONDS = 20

_SCHEMA = """
CREATE TABLE log (identity TEXT NOT NULL);
CREATE TABLE events (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    request BLOB UNIQUE,  -- a hash of the request_id
    subject TEXT,         -- the user's tombstone
    kind TEXT NOT NULL,
    body TEXT             -- NULL once its user is erased
);
CREATE INDEX events_by_subject ON events (subject);
"""


@dataclass
class _Write:
    row: tuple[bytes | None, str, str, str]
    outcome: bool | LogError | None = None


class EventLog:
    """Safe to share among threads. Any number of processes may open one log."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._furthest = 0  # the last position that has been read
        self._waiting: deque[_Write] = deque()
        with self._failing("open"):
            self._db = sqlite3.connect(
                f"{path.absolute().as_uri()}?mode=rw",
                BUSY_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
            weakref.finalize(self, self._db.close)
            if (found := self._db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise LogError(f"the event log has format {found}: upgrade Matinee")
            self._db.executescript(
                "PRAGMA journal_mode = TRUNCATE;"
                "PRAGMA synchronous = FULL; PRAGMA secure_delete = ON"
            )
            (self.identity,) = self._db.execute("SELECT identity FROM log").fetchone()
        self.bell = _bell(path.with_suffix(".bell"))
        """Eight bytes that change when any process on this machine commits. Free to read."""

    @staticmethod
    def create(path: Path) -> None:
        draft = path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        with EventLog._failing("create"), closing(sqlite3.connect(draft)) as db, db:
            db.executescript(f"{_SCHEMA} PRAGMA user_version = {FORMAT}")
            db.execute("INSERT INTO log VALUES (?)", [uuid.uuid4().hex])
        draft.replace(path)

    def append(self, event: Event, request_id: str = "") -> bool:
        """Return once the event is on disk. False means that this request was there already."""
        subject, (kind, body) = events.subject(event), events.encode(event)
        request = hashlib.sha256(f"{kind} {subject} {request_id}".encode()).digest()[:16]
        write = _Write((request if request_id else None, subject, kind, body))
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
        query = (
            "SELECT position, kind, body FROM events WHERE position > ? ORDER BY position LIMIT ?"
        )
        while True:
            with self._lock, self._failing("read"):
                rows = self._db.execute(query, (after, PAGE)).fetchall()
                self._furthest = max(self._furthest, rows[-1][0] if rows else after)
                page = [
                    (position, events.decode(kind, body)) for position, kind, body in rows if body
                ]
            yield from page
            if len(rows) < PAGE:
                return
            after = rows[-1][0]

    def end(self) -> int:
        """The last event's position, or 0."""
        with self._lock, self._failing("read"):
            return self._db.execute("SELECT max(position) FROM events").fetchone()[0] or 0

    def scrub(self) -> None:
        """Rewrite the file, so that no stale copy of an erased event is left in any page."""
        with self._lock, self._failing("write"):
            self._db.execute("VACUUM")

    def copy_to(self, path: Path) -> None:
        with self._lock, self._failing("copy"):
            self._db.execute("VACUUM INTO ?", [str(path)])

    def _commit(self, writes: list[_Write]) -> None:
        outcomes: list[bool | LogError]
        try:
            with self._failing("write"), self._db:
                self._db.execute("BEGIN IMMEDIATE")
                outcomes = [self._insert(*write.row) for write in writes]
            self.bell[:] = os.urandom(len(self.bell))
        except LogError as error:
            outcomes = [error] * len(writes)
        for write, outcome in zip(writes, outcomes, strict=True):
            write.outcome = outcome

    def _insert(self, request: bytes | None, subject: str, kind: str, body: str) -> bool:
        cursor = self._db.execute(
            "INSERT OR IGNORE INTO events (request, subject, kind, body) VALUES (?, ?, ?, ?)",
            (request, subject, kind, body),
        )
        added = cursor.rowcount
        if added and (cursor.lastrowid or 0) <= self._furthest:
            raise LogError("the event log was replaced by an older copy: restart the server")
        if added and kind == "erasure":
            # The rows stay, so that a late retry of their requests still counts as a repeat.
            self._db.execute(
                "UPDATE events SET subject = NULL, body = NULL "
                "WHERE subject = ? AND kind = 'feedback'",
                [subject],
            )
        return bool(added)

    @staticmethod
    @contextmanager
    def _failing(verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValueError) as error:
            message = f"cannot {verb} the event log: {error}"
            match getattr(error, "sqlite_errorcode", 0) & 0xFF:
                case sqlite3.SQLITE_FULL:
                    raise LogFullError(message) from error
                case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
                    raise LogReadOnlyError(
                        f"{message} (is the store read-only, or was the log moved?)"
                    ) from error
                case _:
                    raise LogError(message) from error


def _bell(path: Path) -> mmap.mmap:
    try:
        with path.open("ab+") as file:
            if not file.tell():
                file.write(bytes(8))
                file.flush()
            return mmap.mmap(file.fileno(), 8)
    except OSError:  # On a read-only store, others' writes are found by polling alone.
        return mmap.mmap(-1, 8)
