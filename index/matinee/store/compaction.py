"""Cutting the part of the log that a version has absorbed down to its net effect.

Whatever still matters stays at its position or moves to a later one, and applying an event twice
changes nothing. So a reader may start anywhere: a build from files at the beginning, and a version
that is rolled back to at its own position. Each step is one short transaction.
"""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from matinee.core.events import as_events, before, pack, rescaled, unpack
from matinee.core.user import NO_RECORDS, merged
from matinee.core.writes import Activity, Erasure, MovieChanges, ProfileChange, Write
from matinee.store import event_table
from matinee.store.event_codec import ERASURE, EVENTS, FEEDBACK, HISTORY, MOVIES, PROFILE
from matinee.store.event_log import EventLog
from matinee.store.event_table import Row
from matinee.store.versions import Checkpoint

STEP = 1000  # rows to a transaction


def compact(log: EventLog, checkpoint: Checkpoint) -> None:
    """Rows that this release cannot read in full are left alone, with all of their subject's."""
    end, unread, now = checkpoint.position, set(checkpoint.unread), time.time()
    positions, due, held = defaultdict[str | None, list[int]](list), set(), set()
    listings: list[int] = []
    undated: list[Row] = []
    for rows, _ in log.pages(0, end):
        for row in rows:
            if row.position in unread:
                held.add(row.subject)
            elif row.kind == MOVIES:
                listings.append(row.position)
            elif row.kind == ERASURE:
                erasure = row.decode().write
                if isinstance(erasure, Erasure) and (erasure.time is None or erasure.time > now):
                    undated.append(row)
            elif row.kind in (EVENTS, FEEDBACK, HISTORY, PROFILE):
                if row.kind in (EVENTS, FEEDBACK) or (
                    row.kind == PROFILE and positions[row.subject]
                ):
                    due.add(row.subject)
                positions[row.subject].append(row.position)
                if undated and isinstance(activity := row.decode().write, Activity):
                    _date(log, undated, min(activity.time, now))
    _date(log, undated, now)
    due -= held
    for step in _steps([own for subject, own in positions.items() if subject in due]):
        _compact_users(log, step, end, now)
    if "" not in held:
        _compact_movies(log, listings, end)
    log.trim()


def _date(log: EventLog, erasures: list[Row], latest: float) -> None:
    """An erasure with no time, or an impossible one, came before the write that follows it."""
    if erasures:
        with log.transaction() as database:
            dated = {row.position: Erasure(row.subject or "", latest - 1e-3) for row in erasures}
            event_table.rewrite(database, dict[int, Write](dated))
        erasures.clear()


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


def _compact_users(log: EventLog, positions: list[int], end: int, now: float) -> None:
    with log.transaction() as database:  # Read afresh, since an erasure may have come meanwhile.
        # Rows that a merge has moved name another user, and must stay ahead of that merge.
        activities = defaultdict[tuple[str | None, str], list[tuple[Row, Activity]]](list)
        profiles = defaultdict[tuple[str | None, str], list[Row]](list)
        for row in event_table.at(database, positions):
            match row.decode().write:
                case Activity(user_id) as activity:
                    activities[row.subject, user_id].append((row, activity))
                case ProfileChange(user_id):
                    profiles[row.subject, user_id].append(row)
        net: dict[int, Write] = {}
        spent = [row for rows in profiles.values() for row in rows[:-1]]
        for group in activities.values():
            net[group[-1][0].position] = _net([activity for _, activity in group], now)
            spent += [row for row, _ in group[:-1]]
        event_table.rewrite(database, net, HISTORY)
        event_table.drop(database, spent, end)


def _net(activities: Sequence[Activity], now: float) -> Activity:
    """By movie ids alone, so that it holds for any catalogue."""
    last, held, latest = activities[-1], bytearray(), 0.0
    ids = list({event.movie_id: None for each in activities for event in each.events})
    rows = {movie_id: row for row, movie_id in enumerate(ids)}
    for activity in activities:
        if activity.time < latest:
            held = bytearray(before(unpack(bytes(held)), activity.time).tobytes())
        held += pack(rescaled(activity.events, activity.scale, last.scale), rows)
        latest = activity.time
    records = merged(NO_RECORDS, before(unpack(bytes(held)), now))
    return last._replace(events=as_events(records, ids), time=min(last.time, now))


def _compact_movies(log: EventLog, positions: list[int], end: int) -> None:
    """A movie keeps its first listing, which later events need, its last, and its last change."""
    first: dict[str, int] = {}
    last: dict[str, int] = {}
    changed: dict[str, int] = {}
    for row, changes in _movie_changes(log, positions):
        for movie_id, title, *_ in changes.listed:
            changed[movie_id] = row.position
            if title:
                first.setdefault(movie_id, row.position)
                last[movie_id] = row.position
        changed |= dict.fromkeys(changes.withdrawn, row.position)
    for row, changes in _movie_changes(log, positions):
        needed = MovieChanges(
            [
                each
                for each in changes.listed
                if row.position in (where.get(each.movie_id) for where in (first, last, changed))
            ],
            [movie_id for movie_id in changes.withdrawn if changed[movie_id] == row.position],
        )
        if needed != changes:
            with log.transaction() as database:
                if any(needed):
                    event_table.rewrite(database, {row.position: needed})
                else:
                    event_table.drop(database, [row], end)


def _movie_changes(log: EventLog, positions: list[int]) -> Iterator[tuple[Row, MovieChanges]]:
    for position in positions:  # One at a time, since each may hold 10,000 movies.
        for row in log.rows([position]):
            if isinstance(changes := row.decode().write, MovieChanges):
                yield row, changes
