"""The users that we know, and the `Viewer` that a call makes of one."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from matinee.index.catalog import Catalog
from matinee.index.dataset import Dataset, Floats, Rows, Times
from matinee.index.errors import InvalidRequestError, NotFoundError, quoted
from matinee.index.viewer import VISIT_GAP, Profile, Viewer


class Rating(NamedTuple):
    movie_id: str
    value: float | None = None  # None: watched, not rated
    time: float | None = None  # None: now


def recorded(dataset: Dataset, row: int | None) -> Viewer:
    """A user as the data has them, or with no row a stranger."""
    users, ratings = dataset.users, dataset.ratings
    span, profile = slice(0), Profile()
    if row is not None:
        span = ratings.span(row)
        profile = Profile(users.genders[row], users.ages.item(row), users.occupations[row])
    values = ratings.values[span]
    return Viewer(
        ratings.movies[span], values, dataset.scale.stars(values), ratings.times[span], profile, row
    )


def everyone(dataset: Dataset) -> Iterator[Viewer]:
    return (recorded(dataset, row) for row in range(len(dataset.users.ids)))


class Audience:
    def __init__(self, dataset: Dataset, catalog: Catalog) -> None:
        self.dataset = dataset
        self.catalog = catalog
        self.rows = {user_id: row for row, user_id in enumerate(dataset.users.ids)}

    def known(self, user_id: str) -> Viewer:
        if user_id not in self.rows:
            raise NotFoundError(f"unknown user {quoted(user_id)}")
        return self.viewer(user_id)

    def resting(self, user_id: str, now: float) -> int | None:
        """The user's row, if they have ratings, are as they were at the build, and are away."""
        row = self.rows.get(user_id)
        if row is not None:
            ratings = self.dataset.ratings
            end = ratings.starts.item(row + 1)
            if end > ratings.starts.item(row) and not _visiting(ratings.times.item(end - 1), now):
                return row
        return None

    def viewer(
        self,
        user_id: str,
        now: float = math.inf,
        history: Sequence[Rating] = (),
        profile: Profile | None = None,
    ) -> Viewer:
        """The user, who may be unknown, with `history` added and `profile` laid over their own."""
        viewer = recorded(self.dataset, self.rows.get(user_id))
        if added := self._checked(history, now):
            movies, values, times = _extended(viewer.movies, viewer.values, viewer.times, added)
            stars = self.dataset.scale.stars(values)
            viewer = Viewer(
                movies, values, stars, times, viewer.profile, viewer.row, as_built=False
            )
        if profile:
            if profile.age < 0:
                raise InvalidRequestError(f"age {profile.age} is negative")
            merged = (new or old for new, old in zip(profile, viewer.profile, strict=True))
            viewer = viewer._replace(profile=Profile._make(merged))
        if len(viewer.times) and _visiting(viewer.times.item(-1), now):
            return viewer._replace(visiting=True)
        return viewer

    def _checked(self, history: Sequence[Rating], now: float) -> dict[int, tuple[float, float]]:
        """Each known movie's last value and time, in order."""
        scale, rows = self.dataset.scale, self.catalog.rows
        added: dict[int, tuple[float, float]] = {}
        for movie_id, value, time in history:
            if value is not None and not scale.low <= value <= scale.high:
                raise InvalidRequestError(
                    f"the rating {value:g} of movie {quoted(movie_id)} is off the scale, "
                    f"{scale.low:g} to {scale.high:g}"
                )
            if (row := rows.get(movie_id)) is not None:
                added.pop(row, None)
                added[row] = math.nan if value is None else value, now if time is None else time
        return added


def _visiting(last_time: float, now: float) -> bool:
    return now - last_time < VISIT_GAP


def _extended(
    movies: Rows, values: Floats, times: Times, added: dict[int, tuple[float, float]]
) -> tuple[Rows, Floats, Times]:
    kept = np.array([movie not in added for movie in movies.tolist()], bool)
    new_values, new_times = zip(*added.values(), strict=True)
    times = np.concatenate((times[kept], new_times))
    order = np.argsort(np.fmax(times, -np.inf), kind="stable")  # unknown times are the oldest
    return (
        np.concatenate((movies[kept], list(added)), dtype=np.int32)[order],
        np.concatenate((values[kept], new_values), dtype=np.float32)[order],
        times[order],
    )
