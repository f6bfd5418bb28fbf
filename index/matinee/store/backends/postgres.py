"""The event log's database for several machines, and the locks that they share."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from matinee.core.errors import LogError, LogFullError, StoreError
from matinee.store.backends.database import ERASURE_INDEX, EXPERIMENT_TABLES, FORMAT, SCHEMA

ANSWER_TIMEOUT = 5  # seconds for any answer
RECONNECT_DELAY = (
    0.05  # seconds after a failure in which we fail at once, so that waits do not add up
)
_PRIVILEGES = "the role must own the database, or have CREATE on its schema and own its tables"

# The server frees the locks of a replica that freezes, or of a builder whose machine vanishes.
_SESSION = f"""
SET default_transaction_isolation = 'read committed';
SET lock_timeout = '{ANSWER_TIMEOUT}s';
SET idle_in_transaction_session_timeout = '{ANSWER_TIMEOUT - 1}s';
SET tcp_keepalives_idle = 30;
SET tcp_keepalives_interval = 5;
SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off';
"""


class _Connection(psycopg.Connection[Any]):
    """Gives up on a server that hangs. No setting does, as its kernel still answers."""

    answer_timeout: float | None = ANSWER_TIMEOUT

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:  # noqa: ANN401
        try:
            return super().wait(gen, interval, timeout or self.answer_timeout)
        except psycopg.OperationalError:
            self.close()  # or the rollback would wait too
            raise


class Postgres:
    def __init__(self, url: str) -> None:
        self._db: _Connection | None = None
        self._failure = 0.0, ""  # until when, and why
        self._url, self._settings = url, _parse(url)
        self.name = f"the PostgreSQL database {self._settings.get('dbname', '')}".strip()

    def close(self) -> None:
        if self._db:
            self._db.close()

    __del__ = close

    def exists(self) -> bool:
        return self.has_table("matinee_log")

    def has_table(self, name: str) -> bool:
        return self.query("SELECT to_regclass(?)", [name])[0][0] is not None

    def create(self, identity: str) -> None:
        with self._connected() as db, db.transaction():
            db.execute(SCHEMA.format(integer="BIGINT", blob="BYTEA"))
            db.execute(ERASURE_INDEX)
            # The planner's samples would outlive an erasure.
            db.execute("ALTER TABLE matinee_events ALTER body SET STATISTICS 0")
            db.execute("INSERT INTO matinee_log VALUES (%s, %s)", [identity, FORMAT])

    def drop(self) -> None:
        with self._connected() as db:
            db.execute(
                f"DROP TABLE IF EXISTS matinee_events, matinee_log, {', '.join(EXPERIMENT_TABLES)}"
            )

    def query(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        with self._connected() as db:
            return db.execute(sql.replace("?", "%s"), parameters).fetchall()

    def each(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        with self._connected() as db:
            db.cursor().executemany(sql.replace("?", "%s"), rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connected() as db, db.transaction():
            db.execute("SELECT FROM matinee_log FOR UPDATE")
            yield

    def scrub(self) -> None:
        file = "SELECT pg_relation_filenode('matinee_events')"
        with self._connected() as db, closing(db):
            tables = filter(self.has_table, ("matinee_events", *EXPERIMENT_TABLES))
            db.answer_timeout, before = None, self.query(file)
            db.execute("SET lock_timeout = '1s'")  # Every replica waits while this does.
            try:
                db.execute(f"VACUUM FULL {', '.join(tables)}")
            except psycopg.errors.LockNotAvailable:
                raise StoreError("not purged: a dump or the like is reading the log") from None
            if self.query(file) == before:  # PostgreSQL only warns.
                raise StoreError("not purged: connect as the owner of the table matinee_events")

    def trim(self) -> None:
        """Autovacuum sees to it."""

    @contextmanager
    def lock(self, name: str, timeout: float) -> Iterator[None]:
        """Hold an advisory lock, or raise `BlockingIOError`. A server's restart frees it early."""
        sql = "SELECT pg_try_advisory_lock(hashtextextended(current_schema() || ?, 0))"
        own, deadline = Postgres(self._url), time.monotonic() + timeout
        while True:
            try:
                if own.query(sql, [f" matinee {name}"])[0][0]:
                    break
                raise BlockingIOError(f"the {name} lock is taken")
            except LogError, BlockingIOError:
                if time.monotonic() >= deadline:
                    raise
            time.sleep(0.2)
        with closing(own):
            yield

    @contextmanager
    def _connected(self) -> Iterator[_Connection]:
        if time.monotonic() < self._failure[0]:
            raise LogError(self._failure[1])
        try:
            if self._db is None or self._db.closed:
                self._db = _Connection.connect(autocommit=True, **self._settings)
                self._db.execute(_SESSION)
            yield self._db
        except psycopg.Error as cause:
            # The next connection may reach another server, such as a standby that has taken over.
            self.close()
            self._failure = time.monotonic() + RECONNECT_DELAY, str(cause)
            kind = LogFullError if isinstance(cause, psycopg.errors.DiskFull) else LogError
            if isinstance(cause, psycopg.errors.InsufficientPrivilege):
                raise kind(cause, _PRIVILEGES) from cause
            raise kind(cause) from cause


def _parse(url: str) -> dict[str, Any]:
    """No error may quote the URL, or what a stray @ or / in its password would be taken for."""
    try:
        settings = (
            conninfo_to_dict(url) if url.startswith(("postgresql://", "postgres://")) else None
        )
    except psycopg.Error, UnicodeError:
        settings = None
    if settings is None or any("@" in str(settings.get(key)) for key in ("host", "port", "dbname")):
        raise StoreError(
            "--events must look like postgresql://USER:PASSWORD@HOST/DATABASE, "
            "with any @, / or % in the password percent-encoded"
        )
    # A SQL_ASCII database would otherwise give bytes for text.
    return {
        "connect_timeout": ANSWER_TIMEOUT,
        "application_name": "matinee",
        **settings,
        "client_encoding": "UTF8",
    }
