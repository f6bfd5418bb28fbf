"""Applying the event log to a dataset, by the very rules that the server applies it."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from matinee.core.arrays import owners
from matinee.core.catalog import Catalog
from matinee.core.dataset import Dataset, Events, Users
from matinee.core.events import RECORD, before, unpack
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
    state, unread = UserState(dataset, from_files=since is None), []
    for page in log.read(since.position, since.unread) if since else log.read(0):
        catalog = catalog.after(page.writes)
        state.apply(page.writes, catalog)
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
    old = state.dataset.events
    starts = np.concatenate(([0], np.diff(old.starts)[state.present].cumsum()))
    now = time.time()
    kept = Events(starts, before(old.records[state.present[owners(old.starts)]], now))
    changes = [state.changes.get(user_id, b"") for user_id in ids]
    counts = np.array([len(packed) // RECORD.itemsize for packed in changes], np.int64)
    new = before(unpack(b"".join(changes)), now)
    return kept.merged(len(ids), np.repeat(np.arange(len(ids)), counts), new, in_order=False)
