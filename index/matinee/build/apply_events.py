"""Applying the log's events to a dataset, by the very rules that the server applies them."""

import time
from dataclasses import replace

import numpy as np

from matinee.core.catalog import Catalog
from matinee.core.dataset import Dataset, Ratings, Users
from matinee.core.events import Event, Feedback
from matinee.online.user_state import UserState


def apply_events(dataset: Dataset, events: list[Event]) -> Dataset:
    """Erased users leave no row behind, and new users and movies come last."""
    if not events:
        return dataset
    catalog = Catalog(dataset.movies, [""] * len(dataset.movies.ids), dataset.withdrawn).after(
        events
    )
    state = UserState(dataset)
    state.apply(events, catalog)

    ids, old, ratings = state.ids(), dataset.users, dataset.ratings
    kept, blanks = np.flatnonzero(state.present).tolist(), [""] * (len(ids) - len(state.rows))
    users = Users(
        ids,
        [old.genders[row] for row in kept] + blanks,
        np.pad(old.ages[kept], (0, len(blanks))),
        [old.occupations[row] for row in kept] + blanks,
    )
    untouched = state.present & [user_id not in state.changes for user_id in old.ids]
    same, renumbered = untouched[ratings.users], state.present.cumsum() - 1
    parts = [
        (
            renumbered[ratings.users[same]],
            ratings.movies[same],
            ratings.values[same],
            ratings.times[same],
        )
    ]
    for row, user_id in enumerate(ids):
        if user_id in state.changes:
            user = state.context(catalog, user_id)
            parts.append((np.full(len(user.movies), row), user.movies, user.values, user.times))
    merged = Ratings.collect(len(ids), *map(np.concatenate, zip(*parts, strict=True)))
    return replace(
        dataset, movies=catalog.movies, users=users, ratings=merged, withdrawn=catalog.withdrawn
    )


def unsuperseded(events: list[Event], files: Dataset) -> list[Event]:
    """The events, less any feedback on a movie that new files show the user to have rated since."""
    rows = {user_id: row for row, user_id in enumerate(files.users.ids)}
    ratings, now, kept = files.ratings, time.time(), list[Event]()
    for event in events:
        if not isinstance(event, Feedback) or event.user_id not in rows:
            kept.append(event)
            continue
        span = ratings.span(rows[event.user_id])
        since = (ratings.times[span] > event.time) & (ratings.times[span] <= now)
        newer = {files.movies.ids[movie] for movie in ratings.movies[span][since]}
        kept.append(
            event._replace(
                ratings=[rating for rating in event.ratings if rating.movie_id not in newer],
                removed=[movie_id for movie_id in event.removed if movie_id not in newer],
            )
        )
    return kept
