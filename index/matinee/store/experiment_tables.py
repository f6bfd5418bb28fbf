"""Experiments, their users and those users' outcomes, in tables beside the event log.

Compaction keeps too little of the log to count from, so outcomes are recorded as events arrive. The
tables are made when the first experiment starts. A user is a `unit`: 63 bits of their tombstone.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from matinee.core.errors import StoreError
from matinee.core.experiment import Arm, Experiment, Outcome
from matinee.core.writes import Erasure, Merge, Write, tombstone
from matinee.store import event_table
from matinee.store.backends.database import EXPERIMENT_TABLES, Database

EXPERIMENTS, EXPOSURES, OUTCOMES = EXPERIMENT_TABLES
PARTS = 64  # in which a table is read, so that no read keeps writers waiting

_SCHEMA = f"""
CREATE TABLE {EXPERIMENTS} (
    name TEXT NOT NULL UNIQUE, share DOUBLE PRECISION NOT NULL,
    version TEXT NOT NULL, strategy TEXT NOT NULL,
    start_time DOUBLE PRECISION NOT NULL, stop_time DOUBLE PRECISION, number INTEGER PRIMARY KEY
);
CREATE TABLE {EXPOSURES} (
    unit BIGINT, experiment INTEGER, arm INTEGER NOT NULL, first_time DOUBLE PRECISION NOT NULL,
    lists BIGINT NOT NULL, heir BIGINT, PRIMARY KEY (unit, experiment)
);
CREATE INDEX matinee_heirs ON {EXPOSURES} (heir) WHERE heir IS NOT NULL;
CREATE TABLE {OUTCOMES} (
    unit BIGINT, experiment INTEGER, outcome INTEGER, item TEXT,
    last_time DOUBLE PRECISION NOT NULL, PRIMARY KEY (unit, experiment, outcome, item)
)
"""
_EXPOSE = f"""
INSERT INTO {EXPOSURES} AS old VALUES ...
ON CONFLICT (unit, experiment) DO UPDATE SET lists = old.lists + excluded.lists, first_time =
    CASE WHEN excluded.first_time < old.first_time THEN excluded.first_time ELSE old.first_time END
"""
_RECORD = f"""
INSERT INTO {OUTCOMES} AS old VALUES ... ON CONFLICT (unit, experiment, outcome, item)
DO UPDATE SET last_time = excluded.last_time WHERE excluded.last_time > old.last_time
"""
_TALLY = f"""
SELECT arm, lists, {", ".join(f"count(*) FILTER (WHERE outcome = {each:d})" for each in Outcome)}
FROM {EXPOSURES} AS users LEFT JOIN {OUTCOMES} AS events
ON events.unit = coalesce(heir, users.unit) AND events.experiment = users.experiment
    AND last_time >= first_time
WHERE users.experiment = ? AND users.unit BETWEEN ? AND ? GROUP BY users.unit, arm, lists
"""


class Exposure(NamedTuple):
    arm: Arm
    first_time: float
    lists: int


def find(database: Database, name: str = "") -> Experiment | None:
    """By default the latest."""
    if not database.has_table(EXPERIMENTS):
        return None
    sql = f"SELECT * FROM {EXPERIMENTS} WHERE ? IN (name, '') ORDER BY number DESC LIMIT 1"
    return next(map(Experiment._make, database.query(sql, [name])), None)


def running(database: Database) -> Experiment | None:
    latest = find(database)
    return latest if latest and latest.stop_time is None else None


def start(database: Database, experiment: Experiment, time: float) -> Experiment:
    _create(database)
    if other := running(database):
        raise StoreError(f"the experiment {other.name} is running: stop it first")
    if find(database, experiment.name):
        raise StoreError(f"there has been an experiment named {experiment.name}: pick another name")
    latest = find(database)
    experiment = experiment._replace(start_time=time, number=latest.number + 1 if latest else 1)
    _insert(database, f"INSERT INTO {EXPERIMENTS} VALUES ...", [experiment])
    return experiment


def stop(database: Database, time: float) -> Experiment | None:
    """Gives the one that was running."""
    if experiment := running(database):
        database.each(f"UPDATE {EXPERIMENTS} SET stop_time = ? WHERE stop_time IS NULL", [(time,)])
    return experiment


def expose(database: Database, number: int, users: Mapping[str, Exposure]) -> None:
    """By their tombstones."""
    ends, rows = _ends(database, list(users)), []
    for user, (arm, time, lists) in users.items():
        ended, heir = ends.get(user, (0, None))
        if time > ended or heir is not None:
            rows.append(
                (_unit(user), number, arm.value, time, lists, None if time > ended else heir)
            )
    _insert(database, _EXPOSE, rows)


def record(
    database: Database, number: int, outcomes: Mapping[tuple[str, Outcome, str], float]
) -> None:
    """The time of each tombstone, outcome and item."""
    ends = _ends(database, list({user for user, _, _ in outcomes}))
    rows = [
        (_unit(user), number, outcome.value, item, time)
        for (user, outcome, item), time in outcomes.items()
        if user not in ends or time > ends[user][0]
    ]
    _insert(database, _RECORD, rows)


def tally(database: Database, number: int, part: int) -> list[tuple[int, ...]]:
    """For each user in one of the PARTS: their arm, their lists, and how many of each outcome."""
    return database.query(_TALLY, [number, *_span(part)])


def follow(database: Database, writes: Sequence[Write]) -> None:
    """Apply erasures. A merged visitor keeps their arm, and shares all else with the account."""
    ends = [write for write in writes if isinstance(write, Merge | Erasure)]
    if not ends or not database.has_table(EXPERIMENTS):
        return
    merged = set()
    for write in ends:
        if isinstance(write, Merge):
            heir, unit = (_unit(tombstone(each)) for each in write[:2])
            merged.add(unit)
            sql = f"UPDATE {EXPOSURES} SET heir = ? WHERE unit = ? OR heir = ?"
            database.each(sql, [(heir, unit, unit)])
            own = f"SELECT ?, experiment, outcome, item, last_time FROM {OUTCOMES} WHERE unit = ?"
            database.each(_RECORD.replace("VALUES ...", own), [(heir, unit)])
            database.each(f"DELETE FROM {OUTCOMES} WHERE unit = ?", [(unit,)])
        elif (unit := _unit(write.tombstone)) not in merged:
            database.each(f"DELETE FROM {EXPOSURES} WHERE unit = ? OR heir = ?", [(unit, unit)])
            database.each(f"DELETE FROM {OUTCOMES} WHERE unit = ?", [(unit,)])


def parts(database: Database) -> Iterator[tuple[str, list[Any]]]:
    """Every row, a little at a time, with its table."""
    if database.has_table(EXPERIMENTS):
        yield EXPERIMENTS, database.query(f"SELECT * FROM {EXPERIMENTS}")
        for table in (EXPOSURES, OUTCOMES):
            sql = f"SELECT * FROM {table} WHERE unit BETWEEN ? AND ?"
            yield from ((table, database.query(sql, _span(part))) for part in range(PARTS))


def restore(database: Database, table: str, rows: list[Any]) -> None:
    _create(database)
    _insert(database, f"INSERT INTO {table} VALUES ...", rows)


def _create(database: Database) -> None:
    if not database.has_table(EXPERIMENTS):
        for statement in _SCHEMA.split(";"):
            database.each(statement, [()])


def _insert(database: Database, sql: str, rows: Sequence[Sequence[object]]) -> None:
    """Many rows to a statement. With one each, a busy server would wait for the GIL after each."""
    size = event_table.MAX_PARAMETERS // len(rows[0]) if rows else 1
    for first in range(0, len(rows), size):
        some = rows[first : first + size]
        marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
        database.each(sql.replace("...", marks), [[value for row in some for value in row]])


def _ends(database: Database, users: list[str]) -> dict[str, tuple[float, int | None]]:
    """When each of these was last erased, if ever, and the unit that they were then merged into."""
    return {
        erasure.tombstone: (
            erasure.time or 0,
            _unit(merge.subject) if merge and merge.subject else None,
        )
        for row, merge in event_table.erasures(database, users)
        if isinstance(erasure := row.decode().write, Erasure)
    }


def _unit(user: str) -> int:
    return int(user[:16], 16) >> 1


def _span(part: int) -> tuple[int, int]:
    return part * 2**63 // PARTS, (part + 1) * 2**63 // PARTS - 1
