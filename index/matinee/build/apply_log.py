"""Applying the event log to a dataset, by the very rules that the server applies it."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from matinee.core.arrays import owners
from matinee.core.catalog import Catalog, Status
from matinee.core.dataset import Dataset, Events, Users
from matinee.core.events import RECORD, moved_before, unpack
from matinee.core.movies import Movies
from matinee.core.writes import Activity, MovieChanges, Write, changed_arrivals
from matinee.online.user_state import UserState
from matinee.store.event_log import EventLog
from matinee.store.versions import Checkpoint


def apply_log(
    dataset: Dataset, log: EventLog, since: Checkpoint | None = None
) -> tuple[Dataset, Checkpoint]:
    """The writes `since` a version's checkpoint, or for data from files all of them.

    Erased users leave no row behind, and new users and movies come last.
    """
    catalog = built = Catalog(dataset)
    state, unread, arrived = UserState(dataset), [], dict(dataset.arrivals)
    for page in log.read(since.position, since.unread) if since else log.read(0):
        writes = page.writes
        if since is None and dataset.unlisted is not None:
            writes = [_under_table(write, built) for write in writes]
        arrived |= changed_arrivals(arrived, writes, catalog.has)
        catalog = catalog.after(writes).with_unlisted(
            event.movie_id for each in writes if isinstance(each, Activity) for event in each.events
        )
        past, new = page.split(since.position if since else page.end)
        state.apply(past, catalog, past=True)
        state.apply(new, catalog)
        unread += page.unread
    if arrived != dataset.arrivals:
        dataset = replace(dataset, arrivals=arrived)
    if catalog is not built:
        unlisted = catalog.with_status(Status.UNLISTED)
        dataset = replace(
            dataset,
            movies=Movies.of(map(catalog.__getitem__, range(len(catalog)))),
            withdrawn=catalog.with_status(Status.WITHDRAWN),
            unlisted=unlisted if unlisted or dataset.unlisted is not None else None,
        )
    if state.changes or not state.present.all():
        ids = state.ids()
        dataset = replace(dataset, users=_users(state, ids)).with_events(_events(state, ids))
    return dataset, Checkpoint(log.identity, page.end, unread)


def _under_table(write: Write, table: Catalog) -> Write:
    """A sync's changes came from an earlier movie table, so this one has the last word on them."""
    if not (isinstance(write, MovieChanges) and write.synced):
        return write
    ids = [*(each.movie_id for each in write.listed), *write.withdrawn]
    return MovieChanges(
        [*write.listed, *(table[table.rows[each]] for each in ids if table.has(each))],
        [each for each in ids if not table.has(each)],
        time=write.time,
    )


def _users(state: UserState, ids: list[str]) -> Users:
    old, kept = state.dataset.users, np.flatnonzero(state.present).tolist()
    new = len(ids) - len(kept)
    genres: list[Sequence[str]] = [old.genres[row] for row in kept] + [()] * new
    users = Users(
        ids,
        [old.genders[row] for row in kept] + [""] * new,
        np.pad(old.ages[kept], (0, new)),
        [old.occupations[row] for row in kept] + [""] * new,
        genres,
    )
    for row, user_id in enumerate(ids if state.profiles else ()):
        if (profile := state.profiles.get(user_id)) is not None:
            users.genders[row], users.ages[row], users.occupations[row], genres[row] = profile
    return users


def _events(state: UserState, ids: list[str]) -> Events:
    old, now, standing = state.dataset.events, time.time(), state.present.copy()
    standing[[state.rows[user_id] for user_id in state.revised if user_id in state.rows]] = False
    starts = np.concatenate(([0], (np.diff(old.starts) * standing)[state.present].cumsum()))
    events = Events(starts, moved_before(old.records[standing[owners(old.starts)]], now))
    revised = {user_id: records.tobytes() for user_id, records in state.revised.items()}
    for by_user in filter(None, (revised, state.changes)):
        packed = [by_user.get(user_id, b"") for user_id in ids]
        users = np.repeat(np.arange(len(ids)), [len(each) // RECORD.itemsize for each in packed])
        new = moved_before(unpack(b"".join(packed)), now)
        events = events.combined(len(ids), users, new, in_order=by_user is revised)
    return events
