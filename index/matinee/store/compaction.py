"""Cutting the part of the log that a version has absorbed down to its net effect.

Whatever still matters stays at its position or moves to a later one, and applying an event twice
changes nothing. So a reader may start anywhere: a build from files at the beginning, and a version
that is rolled back to at its own position. Each step is one short transaction.
"""

import time
from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence

from matinee.core.events import as_events, moved_before, pack, rescaled, unpack
from matinee.core.user import NO_RECORDS, combined
from matinee.core.writes import (
    Activity,
    Erasure,
    MovieChanges,
    ProfileChange,
    Write,
    subject,
    tombstone,
)
from matinee.store import event_table
from matinee.store.event_codec import (
    ERASURE,
    EVENTS,
    FEEDBACK,
    HISTORY,
    MERGE,
    MOVIES,
    PROFILE,
    SHOWN,
)
from matinee.store.event_log import EventLog
from matinee.store.event_table import Row
from matinee.store.versions import Checkpoint

STEP = 1000  # rows to a transaction


def compact(log: EventLog, checkpoint: Checkpoint) -> None:
    """Rows that this release cannot read in full are left alone, with all of their subject's."""
    end, unread, now = checkpoint.position, set(checkpoint.unread), time.time()
    positions, erasures = (defaultdict[str | None, list[int]](list) for _ in range(2))
    due, blocked, profiled = set(), set(), set()
    listings: list[int] = []
    misdated: list[Row] = []
    shown: list[Row] = []  # Builds hand these counts on, from one version to the next.
    for rows, _ in log.pages(0, end):
        for row in rows:
            if row.kind == ERASURE:
                erasures[row.subject].append(row.position)
            if row.position in unread:
                blocked.add(row.subject)
            elif row.kind == MOVIES:
                listings.append(row.position)
            elif row.kind == SHOWN:
                shown.append(row._replace(body=None))
            elif row.kind == ERASURE:
                erasure = row.decode().write
                if isinstance(erasure, Erasure) and (erasure.time is None or erasure.time > now):
                    misdated.append(row)
            elif row.kind in (EVENTS, FEEDBACK, HISTORY, PROFILE):
                positions[row.subject].append(row.position)
                if row.kind == PROFILE and row.subject not in profiled:
                    profiled.add(row.subject)
                elif row.kind != HISTORY:
                    due.add(row.subject)
                if misdated and isinstance(activity := row.decode().write, Activity):
                    _mend(log, misdated, min(activity.time, now))
    _mend(log, misdated, now)
    due -= blocked
    for step in _steps([own for user, own in positions.items() if user in due]):
        _compact_users(log, step, erasures, end, now)
    if "" not in blocked:
        _compact_movies(log, listings, end)
    for first in range(0, len(shown), STEP):
        with log.transaction() as database:
            event_table.drop(database, shown[first : first + STEP], end)
    log.trim()


def _mend(log: EventLog, erasures: list[Row], latest: float) -> None:
    """An erasure with no time, or an impossible one, came before the write that follows it.

    One that a server of format 1 took has blanked only the kind of row that it knows.
    """
    while erasures:
        position, _, _, digest, *_ = erasures.pop()
        with log.transaction() as database:
            rows = event_table.at(database, event_table.positions_of(database, [digest]))
            earlier = [row for row in rows if row.position < position and row.kind != ERASURE]
            # A row that names another user was merged in, and may have been only afterwards.
            merged = max((row.position for row in earlier if row.kind == MERGE), default=0)
            event_table.blank(
                database,
                (row.position for row in earlier if _is_own(row) or row.position < merged),
            )
            event_table.rewrite(database, {position: Erasure(digest or "", latest - 1e-3)})


def _is_own(row: Row) -> bool:
    write = row.decode().write
    return write is None or subject(write) == row.subject


def _steps(subjects: list[list[int]]) -> Iterator[list[int]]:
    """A subject that spans steps carries its last row, which has the net effect so far."""
    step: list[int] = []
    for positions in subjects:
        for position in positions:
            if len(step) == STEP:
                yield step
                step = step[-1:]
            step.append(position)
    if step:
        yield step


def _compact_users(
    log: EventLog,
    positions: list[int],
    erasures: Mapping[str | None, list[int]],
    end: int,
    now: float,
) -> None:
    def group(row: Row, user_id: str) -> Hashable:
        """Rows that a merge has moved name another user, and must stay ahead of that very merge."""
        return row.subject, user_id, bisect(erasures.get(tombstone(user_id), ()), row.position)

    with log.transaction() as database:  # Read afresh, since an erasure may have come meanwhile.
        activities = defaultdict[Hashable, list[tuple[Row, Activity]]](list)
        profiles = defaultdict[Hashable, list[Row]](list)
        for row in event_table.at(database, positions):
            match row.decode().write:
                case Activity(user_id) as activity:
                    activities[group(row, user_id)].append((row, activity))
                case ProfileChange(user_id):
                    profiles[group(row, user_id)].append(row)
        net: dict[int, Write] = {}
        spent = [row for rows in profiles.values() for row in rows[:-1]]
        for own in activities.values():
            net[own[-1][0].position] = _net([activity for _, activity in own], now)
            spent += [row for row, _ in own[:-1]]
        event_table.rewrite(database, net, HISTORY)
        event_table.drop(database, spent, end)


def _net(activities: Sequence[Activity], now: float) -> Activity:
    """By movie ids alone, so that it holds for any catalogue."""
    last, held, latest = activities[-1], bytearray(), 0.0
    ids = list({event.movie_id: None for each in activities for event in each.events})
    rows = {movie_id: row for row, movie_id in enumerate(ids)}
    for activity in activities:
        if activity.time < latest:
            held = bytearray(moved_before(unpack(bytes(held)), activity.time).tobytes())
        held += pack(rescaled(activity.events, activity.scale, last.scale), rows)
        latest = activity.time
    records = combined(NO_RECORDS, moved_before(unpack(bytes(held)), now))
    return last._replace(events=as_events(records, ids), time=min(last.time, now))


def _compact_movies(log: EventLog, positions: list[int], end: int) -> None:
    """A movie keeps its first listing, for later events; its last; its last sync and change."""
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    changed: dict[str, int] = {}
    synced: dict[str, int] = {}
    for row, changes in _movie_changes(log, positions):
        for movie_id, title, *_ in changes.listed:
            changed[movie_id] = row.position
            if title:
                first.setdefault(movie_id, row.position)
                last[movie_id] = row.position
        changed |= dict.fromkeys(changes.withdrawn, row.position)
        if changes.synced:
            ids = [*(each.movie_id for each in changes.listed), *changes.withdrawn]
            synced |= dict.fromkeys(ids, row.position)
    for row, changes in _movie_changes(log, positions):
        needed = MovieChanges(
            [
                each
                for each in changes.listed
                if row.position
                in (where.get(each.movie_id) for where in (first, last, changed, synced))
            ],
            [
                movie_id
                for movie_id in changes.withdrawn
                if row.position in (changed[movie_id], synced.get(movie_id))
            ],
            changes.synced,
            changes.time,
        )
        if needed != changes:
            with log.transaction() as database:
                if needed.listed or needed.withdrawn:
                    event_table.rewrite(database, {row.position: needed})
                else:
                    event_table.drop(database, [row], end)


def _movie_changes(log: EventLog, positions: list[int]) -> Iterator[tuple[Row, MovieChanges]]:
    for position in positions:  # One at a time, since each may hold 10,000 movies.
        for row in log.rows([position]):
            if isinstance(changes := row.decode().write, MovieChanges):
                yield row, changes
