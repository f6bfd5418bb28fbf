"""The event log's default database: a file in the store.

It uses the rollback journal, because SQLite before 3.51.3 has a race between WAL writers, and
because a database in WAL mode cannot be read from a full or read-only disk.
"""

import os
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from matinee.core.errors import LogError, LogFullError, LogReadOnlyError
from matinee.store.backends.database import ERASURE_INDEX, FORMAT, SCHEMA
from matinee.store.backends.permissions import restrict

BUSY_TIMEOUT = 20
CACHE_KIB = 16_384  # A commit that outgrows it shuts readers out from then until it ends.


class Sqlite:
    def __init__(self, path: Path) -> None:
        self._path, self.name = path, str(path)

    def exists(self) -> bool:
        return self._path.exists()

    def has_table(self, name: str) -> bool:
        return bool(self.query("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    def create(self, identity: str) -> None:
        draft = self._path.with_suffix(".new")
        draft.unlink(missing_ok=True)
        draft.touch(0o600)
        restrict(draft)
        with _failing(self._path), closing(sqlite3.connect(draft)) as db, db:
            db.executescript(SCHEMA.format(integer="INTEGER", blob="BLOB"))
            db.execute(ERASURE_INDEX)
            db.execute("INSERT INTO matinee_log VALUES (?, ?)", [identity, FORMAT])
        draft.replace(self._path)

    def drop(self) -> None:
        if (db := self.__dict__.pop("_db", None)) is not None:
            db.close()
        for path in self._path.parent.glob(f"{self._path.name}*"):
            path.unlink()

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with _failing(self._path):
            return self._db.execute(sql, parameters).fetchall()

    def each(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        with _failing(self._path):
            self._db.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with _failing(self._path), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def scrub(self) -> None:
        self.query("VACUUM")

    def trim(self) -> None:
        """Everyone waits while the file is rewritten, so only when that would halve it."""
        [(pages,)], [(free,)] = map(self.query, ("PRAGMA page_count", "PRAGMA freelist_count"))
        if 2 * free > pages:
            self.scrub()

    @cached_property
    def _db(self) -> sqlite3.Connection:
        db = sqlite3.connect(
            f"{self._path.absolute().as_uri()}?mode=rw",
            timeout=BUSY_TIMEOUT,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        weakref.finalize(self, db.close)
        db.executescript(
            "PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            f"PRAGMA fullfsync = ON; PRAGMA cache_size = -{CACHE_KIB}"
        )
        return db


@contextmanager
def _failing(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as cause:
        name = str(path)
        match getattr(cause, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL:
                raise LogFullError(name, cause) from cause
            case sqlite3.SQLITE_CANTOPEN if all(
                os.access(each, os.W_OK) for each in (path, path.parent)
            ):
                raise LogError(name, cause) from cause  # as when no more files may be opened
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN:
                raise LogReadOnlyError(name, cause) from cause
            case _:
                raise LogError(name, cause) from cause
