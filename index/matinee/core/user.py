"""The person a call is about, as the models see them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows, Times
from matinee.core.dataset import Dataset, Scale
from matinee.core.events import Rating

SESSION_GAP = 3600.0
"""Seconds of silence that end a session."""


def in_session(last_time: float, now: float) -> bool:
    return now - last_time < SESSION_GAP


class Profile(NamedTuple):
    gender: str = ""
    age: int = 0
    occupation: str = ""
    genres: tuple[str, ...] = ()


class UserContext(NamedTuple):
    movies: Rows  # oldest first, no repeats
    values: Floats  # as given; NaN for watched, not rated
    stars: Floats
    times: Times
    profile: Profile
    row: int | None  # in the version's users
    erased: Rows = np.zeros(0, np.int32)  # users who may not be their neighbours
    as_built: bool = True  # their ratings are those of the build
    in_session: bool = False  # rather than coming back after a break

    def first(self, count: int) -> "UserContext":
        """As they were after their first `count` ratings."""
        return self._replace(
            movies=self.movies[:count],
            values=self.values[:count],
            stars=self.stars[:count],
            times=self.times[:count],
            as_built=False,
        )

    def changed(self, changes: dict[int, Rating | None], scale: Scale, now: float) -> "UserContext":
        """With ratings added or replaced, by movie. None takes one back."""
        added = {movie: rating for movie, rating in changes.items() if rating}
        movies = np.array(list(added), np.int32)
        values = np.array([rating.value for rating in added.values()], np.float32)
        times = np.array(
            [now if rating.time is None else rating.time for rating in added.values()], float
        )
        if len(self.movies):
            kept = ~np.fromiter(map(changes.__contains__, self.movies.tolist()), bool)
            movies = np.concatenate((self.movies[kept], movies))
            values = np.concatenate((self.values[kept], values))
            times = np.concatenate((self.times[kept], times))
        order = np.fmax(times, -np.inf).argsort(kind="stable")  # unknown times are the oldest
        values = values[order]
        return UserContext(
            movies[order],
            values,
            scale.stars(values),
            times[order],
            self.profile,
            self.row,
            as_built=False,
        )

    def unseen(self, movie_count: int) -> Mask:
        mask = np.ones(movie_count, bool)
        mask[self.movies] = False
        return mask


_NOTHING = np.zeros(0, np.float32)
_UNKNOWN = UserContext(np.zeros(0, np.int32), _NOTHING, _NOTHING, np.zeros(0), Profile(), None)


def user_context(dataset: Dataset, row: int | None) -> UserContext:
    """A user as the data has them, or with no row an unknown one."""
    if row is None:
        return _UNKNOWN
    users, ratings, span = dataset.users, dataset.ratings, dataset.ratings.span(row)
    profile = Profile(users.genders[row], users.ages.item(row), users.occupations[row])
    values = ratings.values[span]
    stars = dataset.scale.stars(values)
    return UserContext(ratings.movies[span], values, stars, ratings.times[span], profile, row)


def user_contexts(dataset: Dataset) -> Iterator[UserContext]:
    return (user_context(dataset, row) for row in range(len(dataset.users.ids)))
