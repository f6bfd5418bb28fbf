"""The event log: the writes since the store was made, in order.

A writer numbers its rows while it holds the database's one write lock. So positions are in the
order of commits, and a reader that has seen one has missed none before it. A sequence would not
promise that.
"""

import hashlib
import logging
import os
import threading
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from operator import itemgetter
from typing import NamedTuple

from matinee.core.errors import LogError, LogReplacedError, NewerStoreError
from matinee.core.writes import Erasure, Merge, Write, subject, tombstone
from matinee.store import event_codec, event_table, experiment_tables, late_events
from matinee.store.backends.database import ERASURE_INDEX, FORMAT, Database
from matinee.store.commit_notifier import CommitNotifier
from matinee.store.event_table import Row
from matinee.store.recent_commits import RecentCommits

logger = logging.getLogger(__name__)

# To a read, so that a long replay takes little memory, and never keeps writers waiting.
PAGE_ROWS, PAGE_BYTES, PAGE_SPAN = 2000, 2**20, 100_000

_ENDS = """
SELECT identity, (SELECT stamp FROM matinee_events WHERE position = ?), position, stamp
FROM matinee_log LEFT JOIN matinee_events ON position = (SELECT max(position) FROM matinee_events)
"""


class LogSlice(NamedTuple):
    entries: list[tuple[int, Write]]  # each write, with its position
    unread: list[int]  # the positions of those that this release cannot read, or only in part
    end: int  # the position to read on from
    last: bool = False  # the log had no more

    @property
    def writes(self) -> list[Write]:
        return [write for _, write in self.entries]

    def without(self, kind: type[Write], last: int) -> LogSlice:
        """Less the writes of one kind, up to a position."""
        kept = [
            (at, write) for at, write in self.entries if at > last or not isinstance(write, kind)
        ]
        return self._replace(entries=kept)

    def split(self, position: int) -> tuple[list[Write], list[Write]]:
        """The writes up to a position, and those after it."""
        count = bisect_right(self.entries, position, key=itemgetter(0))
        writes = self.writes
        return writes[:count], writes[count:]


@dataclass
class _Request:
    writes: Sequence[Write]
    key: bytes | None
    also: Callable[[Database], None] | None
    outcome: bool | LogError | None = None


class EventLog:
    """Safe to share among threads. Any number of processes may open one log."""

    def __init__(self, database: Database, notifier: CommitNotifier) -> None:
        self._db, self._lock = database, threading.Lock()
        self._waiting: deque[_Request] = deque()
        self.replaced = False
        """Once it has lost an event that this process had seen, it is never used again."""
        [(self.identity, found)] = database.query("SELECT identity, format FROM matinee_log")
        if found > FORMAT:
            raise NewerStoreError(f"{database.name} has format {found}: upgrade Matinee")
        self.furthest = 0
        """The last position that this process has seen."""
        self._stamp: int | None = None
        self.notifier, self._recent = notifier, RecentCommits()

    def append(
        self,
        writes: Sequence[Write],
        request: str = "",
        also: Callable[[Database], None] | None = None,
    ) -> bool:
        """Return once all are on disk. False means that this `request` was there already.

        If not, `also` runs in the same transaction.
        """
        key = hashlib.sha256(request.encode()).digest()[:16] if request else None
        self._waiting.append(own := _Request(writes, key, also))
        with self._lock:
            # Whoever gets the lock commits for all who are waiting, with one flush of the disk.
            if own.outcome is None:
                self._commit([self._waiting.popleft() for _ in range(len(self._waiting))])
        if isinstance(own.outcome, LogError):
            raise type(own.outcome)(*own.outcome.args)
        assert own.outcome is not None
        return own.outcome

    def read(self, after: int, retry: Sequence[int] = ()) -> Iterator[LogSlice]:
        """The writes past a position, a page at a time, and at least one page.

        `retry` has the positions before it that were not read in full. If one of those now can be,
        this starts from there, since what followed may undo it or depend on it. Applying a run of
        writes a second time changes nothing.
        """
        unread, end = [], self.end()
        for row in self.rows(retry):
            if row.body and row.decode().whole:
                after = row.position - 1
                break
            if row.body:
                unread.append(row.position)
        for rows, reached in self.pages(after, end):
            entries = []
            for row in rows:
                write, whole = row.decode()
                if write:
                    entries.append((row.position, write))
                if not whole:
                    unread.append(row.position)
                if isinstance(write, Erasure):
                    self._recent.clear()
            if unread:
                logger.warning(
                    "This Matinee cannot read all of %d of the log's events, the first at position "
                    "%d. They are kept for a newer one: upgrade Matinee",
                    len(unread),
                    unread[0],
                )
            yield LogSlice(entries, unread, reached, reached == end)
            unread = []

    def own_writes(self, after: int, first: bytes, last: bytes) -> LogSlice | None:
        """As `read`, from memory, if only this process has written between the two tokens."""
        if (rows := self._recent.between(first, last, after)) is None:
            return None
        entries = [(row.position, write) for row in rows if (write := row.decode().write)]
        return LogSlice(entries, [], after + len(rows), last=True)

    def pages(
        self, after: int, end: int, *, blanks: bool = False
    ) -> Iterator[tuple[list[Row], int]]:
        """The rows from `after` up to `end`, with the position that each page reaches."""
        sql = (
            "SELECT * FROM matinee_events WHERE position BETWEEN ? AND ? "
            f"{'' if blanks else 'AND body IS NOT NULL'} ORDER BY position LIMIT ?"
        )
        limit, rows = 64, []
        while True:
            reached = min(after + PAGE_SPAN, end)
            if after < end:
                with self._lock:
                    rows = self._db.query(sql, (after + 1, reached, limit))
            after = rows[-1][0] if len(rows) == limit else reached
            yield list(map(Row._make, rows)), after
            if after >= end:
                return
            size = sum([len(row[-1] or "") for row in rows]) + 1
            limit = max(min(len(rows) * PAGE_BYTES // size or limit, 2 * limit, PAGE_ROWS), 1)

    def has_erasure(self, after: int, end: int) -> bool:
        pages = self.pages(after, end)
        return any(row.kind == event_codec.ERASURE for rows, _ in pages for row in rows)

    def rows(self, positions: Sequence[int]) -> list[Row]:
        with self._lock:
            return event_table.at(self._db, positions)

    @contextmanager
    def transaction(self) -> Iterator[Database]:
        with self._lock, self._db.transaction():
            self._end()
            yield self._db

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with self._lock:
            yield self._db

    def end(self) -> int:
        """The last row's position, or 0."""
        with self._lock:
            return self._end()

    def scrub(self) -> None:
        with self._lock:
            self._db.scrub()

    def trim(self) -> None:
        with self._lock:
            self._db.trim()
            self._db.each(ERASURE_INDEX, [()])

    def copy_to(self, empty: Database) -> None:
        end = self.end()
        for rows, _ in self.pages(0, end, blanks=True):
            with empty.transaction():
                event_table.insert(empty, rows)
        parts = experiment_tables.parts(self._db)
        while True:
            with self._lock:
                if not (part := next(parts, None)):
                    break
            with empty.transaction():
                experiment_tables.restore(empty, *part)
        # Meanwhile, a compaction may have moved events to later rows, and an erasure or a merge
        # may have changed earlier ones.
        for rows, _ in self.pages(end, self.end(), blanks=True):
            erased = [row.subject for row in rows if row.kind == event_codec.ERASURE]
            with empty.transaction():
                stale = event_table.positions_of(empty, erased)
                event_table.delete(empty, stale)
                event_table.insert(empty, self.rows(stale) + rows)
                experiment_tables.follow(
                    empty, [write for row in rows if (write := row.decode().write)]
                )

    def _end(self) -> int:
        [(found, stamp, end, last_stamp)] = self._db.query(_ENDS, [self.furthest])
        compacted = stamp is None and (end or 0) > self.furthest
        self.replaced |= found != self.identity or (stamp != self._stamp and not compacted)
        if self.replaced:
            raise LogReplacedError
        self.furthest, self._stamp = end or 0, last_stamp
        return self.furthest

    def _commit(self, requests: list[_Request]) -> None:
        outcomes: list[bool | LogError] = []
        rows: list[Row] = []
        try:
            with self._db.transaction():
                end, sql = self._end(), "SELECT request FROM matinee_events WHERE request IN (...)"
                keys = [request.key for request in requests if request.key]
                seen = {key for (key,) in event_table.select(self._db, sql, keys)}
                for request in requests:
                    outcomes.append(fresh := request.key not in seen)
                    if fresh:
                        writes = late_events.redirect(self._db, request.writes)
                        rows += _insert(self._db, writes, end + len(rows), request.key)
                        if request.also:
                            request.also(self._db)
                        seen.add(request.key or b"")
            if rows:
                self.furthest, self._stamp = rows[-1].position, rows[-1].stamp
            self._recent.add(*self.notifier.notify(), rows)
        except LogError as error:
            outcomes = [error] * len(requests)
        for request, outcome in zip(requests, outcomes, strict=True):
            request.outcome = outcome


def identity(database: Database) -> str:
    return str(database.query("SELECT identity FROM matinee_log")[0][0])


def set_identity(database: Database, name: str) -> None:
    database.each("UPDATE matinee_log SET identity = ?", [(name,)])


def _insert(database: Database, writes: list[Write], end: int, key: bytes | None) -> list[Row]:
    """The first row remembers the request."""
    stamp = int.from_bytes(os.urandom(8), signed=True)
    rows = [
        Row(
            end + number,
            stamp,
            key if number == 1 else None,
            subject(write),
            *event_codec.encode(write),
        )
        for number, write in enumerate(writes, 1)
    ]
    event_table.insert(database, rows)
    experiment_tables.follow(database, writes)
    for position, write in enumerate(writes, end + 1):
        if isinstance(write, Merge):
            merged = tombstone(write.merged_user_id)
            event_table.move_subject(database, merged, subject(write), position)
        elif isinstance(write, Erasure):
            event_table.blank_subject(database, write.tombstone, position)
    return rows
