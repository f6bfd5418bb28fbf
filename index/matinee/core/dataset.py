"""The clean tables that a build reads and a version keeps.

Ids are strings. Everything else names a user or a movie by its row in these tables.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from matinee.core.arrays import Floats, Mask, Offsets, Rows, Times, offsets
from matinee.core.errors import InvalidRequestError, quoted
from matinee.core.events import Rating

LIKED = 4.0
"""Stars from which a movie counts as liked. One watched but not rated is given as many."""


@dataclass(frozen=True)
class Movies:
    ids: list[str]
    titles: list[str]
    years: Rows  # 0 where unknown
    genres: list[list[str]]


@dataclass(frozen=True)
class Users:
    ids: list[str]
    genders: list[str]  # "" where unknown
    ages: Rows  # 0 where unknown
    occupations: list[str]  # "" where unknown


@dataclass(frozen=True)
class Ratings:
    """Each user's ratings, oldest first: user `u` owns the entries `starts[u]:starts[u + 1]`.

    A user and a movie meet at most once.
    """

    starts: Offsets
    movies: Rows
    values: Floats  # on the data's own scale; NaN for watched, not rated
    times: Times  # seconds since the epoch; NaN where unknown

    @classmethod
    def collect(
        cls, user_count: int, users: Rows, movies: Rows, values: Floats, times: Times
    ) -> Self:
        """Sort ratings given in file order, which breaks ties in time. The last repeat wins."""
        order = np.lexsort((np.nan_to_num(times, nan=-np.inf), users))
        pairs = (users[order].astype(np.int64) << 32) | movies[order]
        _, from_end = np.unique(pairs[::-1], return_index=True)
        order = order[np.sort(len(order) - 1 - from_end)]
        return cls(offsets(users[order], user_count), movies[order], values[order], times[order])

    def __len__(self) -> int:
        return len(self.movies)

    @property
    def lengths(self) -> Offsets:
        """How many ratings each user has."""
        return np.diff(self.starts)

    @cached_property
    def users(self) -> Rows:
        """The user of each rating."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), self.lengths)

    @property
    def places(self) -> Offsets:
        """How many of its user's ratings come before each rating."""
        return np.arange(len(self)) - self.starts[self.users]

    def span(self, user: int) -> slice:
        return slice(*self.starts[user : user + 2].tolist())

    def where(self, keep: Mask) -> "Ratings":
        starts = offsets(self.users[keep], len(self.starts) - 1)
        return Ratings(starts, self.movies[keep], self.values[keep], self.times[keep])


@dataclass(frozen=True)
class Scale:
    """The range of the data's ratings. The models work in stars, from 1 to 5."""

    low: float
    high: float

    @classmethod
    def of(cls, values: Floats) -> Self:
        """The range that `values` span, or 1 to 5 if nothing was rated.

        No usual scale starts above 1, so such values are the top of one: 4s and 5s are all likes.
        """
        rated = values[~np.isnan(values)]
        low, high = (float(rated.min()), float(rated.max())) if len(rated) else (1.0, 5.0)
        return (
            cls(1.0, next((top for top in (5.0, 10.0, 100.0) if high <= top), high))
            if low > 1
            else cls(low, high)
        )

    def stars(self, values: Floats) -> Floats:
        if self.low == self.high:
            return np.full_like(values, LIKED)
        stars = 1 + (values - self.low) * 4 / (self.high - self.low)
        return np.where(np.isnan(stars), LIKED, stars)

    def convert(self, value: float, other: "Scale") -> float:
        """A rating that was given on the `other` scale."""
        return value if other == self else self.values(other.stars(np.array([value]))).item()

    def check(self, name: str, ratings: Sequence[Rating]) -> None:
        for place, (movie_id, value, _) in enumerate(ratings):
            if value is not None and not self.low <= value <= self.high:
                raise InvalidRequestError(
                    f"{name}[{place}]: the rating {value:g} of movie {quoted(movie_id)} is off "
                    f"the scale, {self.low:g} to {self.high:g}"
                )

    def values(self, stars: Floats) -> Floats:
        values: Floats = self.low + (stars.clip(1, 5) - 1) * ((self.high - self.low) / 4)
        return values


@dataclass(frozen=True)
class Dataset:
    """Movies and users with no ratings are welcome: they are placed by their other features."""

    name: str
    movies: Movies
    users: Users
    ratings: Ratings
    scale: Scale
    simulated: bool = False
    withdrawn: list[str] = field(
        default_factory=list
    )  # movies that are learned from, not available

    @cached_property
    def rating_counts(self) -> Rows:
        """How many ratings each movie has."""
        return np.bincount(self.ratings.movies, minlength=len(self.movies.ids)).astype(np.int32)

    def where(self, keep: Mask) -> Self:
        """The same movies, users and scale, with only some of the ratings."""
        return replace(self, ratings=self.ratings.where(keep))
