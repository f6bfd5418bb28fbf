"""Applying the event log to a dataset, by the very rules that the server applies it."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from matinee.core.arrays import owners
from matinee.core.catalog import Catalog
from matinee.core.dataset import Dataset, Events, Users
from matinee.core.events import RECORD, moved_before, unpack
from matinee.online.user_state import UserState
from matinee.store.event_log import EventLog
from matinee.store.versions import Checkpoint


def apply_log(
    dataset: Dataset, log: EventLog, since: Checkpoint | None = None
) -> tuple[Dataset, Checkpoint]:
    """The writes `since` a version's checkpoint, or for data from files all of them.

    Erased users leave no row behind, and new users and movies come last.
    """
    catalog = built = Catalog(dataset.movies, [""] * len(dataset.movies.ids), dataset.withdrawn)
    state, unread = UserState(dataset), []
    for page in log.read(since.position, since.unread) if since else log.read(0):
        catalog = catalog.after(page.writes)
        past, new = page.split(since.position if since else page.end)
        state.apply(past, catalog, past=True)
        state.apply(new, catalog)
        unread += page.unread
    if catalog is not built:
        dataset = replace(dataset, movies=catalog.movies, withdrawn=catalog.withdrawn)
    if state.changes or not state.present.all():
        ids = state.ids()
        dataset = replace(dataset, users=_users(state, ids)).with_events(_events(state, ids))
    return dataset, Checkpoint(log.identity, page.end, unread)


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
