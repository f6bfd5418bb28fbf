"""Folding the log's events into a dataset, by the very rules that the server applies them."""

import time
from dataclasses import replace

import numpy as np

from matinee.index.audience import Audience
from matinee.index.catalog import Catalog
from matinee.index.dataset import Dataset, Ratings, Users
from matinee.index.events import Event, Feedback


def absorb(dataset: Dataset, events: list[Event]) -> Dataset:
    """Erased users leave no row behind, and new users and movies come last."""
    if not events:
        return dataset
    catalog = Catalog(dataset.movies, [""] * len(dataset.movies.ids), dataset.withdrawn).after(
        events
    )
    audience = Audience(dataset)
    audience.apply(events, catalog)

    ids, old, ratings = audience.ids(), dataset.users, dataset.ratings
    kept, blanks = np.flatnonzero(audience.present).tolist(), [""] * (len(ids) - len(audience.rows))
    users = Users(
        ids,
        [old.genders[row] for row in kept] + blanks,
        np.pad(old.ages[kept], (0, len(blanks))),
        [old.occupations[row] for row in kept] + blanks,
    )
    untouched = audience.present & [user_id not in audience.changes for user_id in old.ids]
    same, renumbered = untouched[ratings.users], audience.present.cumsum() - 1
    parts = [
        (
            renumbered[ratings.users[same]],
            ratings.movies[same],
            ratings.values[same],
            ratings.times[same],
        )
    ]
    for row, user_id in enumerate(ids):
        if user_id in audience.changes:
            viewer = audience.viewer(catalog, user_id)
            parts.append(
                (np.full(len(viewer.movies), row), viewer.movies, viewer.values, viewer.times)
            )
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
