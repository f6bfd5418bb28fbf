"""The person a call is about, as the models see them."""

from typing import NamedTuple

import numpy as np

from matinee.index.dataset import Floats, Mask, Rows, Times

VISIT_GAP = 3600.0
"""Seconds of silence that end a visit."""


class Profile(NamedTuple):
    gender: str = ""
    age: int = 0
    occupation: str = ""
    genres: tuple[str, ...] = ()


class Viewer(NamedTuple):
    movies: Rows  # oldest first, no repeats
    values: Floats  # as given; NaN for watched, not rated
    stars: Floats
    times: Times
    profile: Profile
    row: int | None  # in the version's users
    erased: Rows = np.zeros(0, np.int32)  # users who may not be their neighbours
    as_built: bool = True  # their ratings are those of the build
    visiting: bool = False  # in the middle of a visit, rather than coming back

    def first(self, count: int) -> "Viewer":
        """As they were after their first `count` ratings."""
        return self._replace(
            movies=self.movies[:count],
            values=self.values[:count],
            stars=self.stars[:count],
            times=self.times[:count],
            as_built=False,
        )

    def unseen(self, movie_count: int) -> Mask:
        mask = np.ones(movie_count, bool)
        mask[self.movies] = False
        return mask
