"""The clean tables that a build reads and a version keeps.

Ids are strings. Everything else names a user or a movie by its row in these tables.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from matinee.core import aggregation
from matinee.core.aggregation import Evidence
from matinee.core.arrays import Codes, Floats, Mask, Offsets, Rows, Times, offsets, owners
from matinee.core.arrivals import Arrival
from matinee.core.events import RECORD, Kind, Records
from matinee.core.movies import Movies
from matinee.core.scale import LIKED, Scale

LIKED_SHARE = 0.01  # of the data, that counts as liked even where it is all clicks
MIN_RATED = 0.02  # of the user and movie pairs


@dataclass(frozen=True)
class Users:
    ids: list[str]
    genders: list[str]  # "" where unknown
    ages: Rows  # 0 where unknown
    occupations: list[str]  # "" where unknown
    genres: list[Sequence[str]]  # their favourites


@dataclass(frozen=True)
class Events:
    """Those that can still matter. User `u` owns `starts[u]:starts[u + 1]`, oldest first."""

    starts: Offsets = field(default_factory=lambda: np.zeros(1, np.int64))
    records: Records = field(default_factory=lambda: np.zeros(0, RECORD))

    def __len__(self) -> int:
        return len(self.records)

    def of(self, user: int) -> Records:
        return self.records[self.starts[user] : self.starts[user + 1]]

    def combined(self, user_count: int, users: Rows, new: Records, *, in_order: bool) -> Events:
        """With more events, each of one of `users`, who may be new. See `aggregation.combine`."""
        starts = np.pad(self.starts, (0, user_count + 1 - len(self.starts)), "edge")
        new, held = new[np.argsort(users, kind="stable")], np.require(self.records, None, "W")
        return Events(*aggregation.combine(starts, held, offsets(users, user_count), new, in_order))

    def where(self, keep: Mask) -> Events:
        return Events(np.concatenate(([0], keep.cumsum()))[self.starts], self.records[keep])


@dataclass(frozen=True)
class Ratings:
    """What the models learn: an entry for each user and movie, given or inferred from events.

    User `u` owns the entries `starts[u]:starts[u + 1]`, oldest first.
    """

    starts: Offsets
    movies: Rows
    values: Floats  # on the data's own scale; NaN where the user gave none
    stars: Floats
    evidence: Codes
    times: Times  # seconds since the epoch; NaN where unknown

    @classmethod
    def of(cls, events: Events, scale: Scale) -> Self:
        starts, records = events.starts.copy(), np.require(events.records, None, "W")
        return cls(*aggregation.summarize(starts, records, float(scale.low), float(scale.high)))

    def __len__(self) -> int:
        return len(self.movies)

    @property
    def lengths(self) -> Offsets:
        """How many ratings each user has."""
        return np.diff(self.starts)

    @cached_property
    def users(self) -> Rows:
        """The user of each rating."""
        return owners(self.starts)

    @property
    def places(self) -> Offsets:
        """How many of its user's ratings come before each rating."""
        return np.arange(len(self)) - self.starts[self.users]

    @cached_property
    def liked_from(self) -> float:
        """LIKED stars. Where nearly none has them, as in a log of clicks, the best."""
        best = np.quantile(self.stars, 1 - LIKED_SHARE, method="lower") if len(self) else LIKED
        return float(np.clip(best, aggregation.INDIFFERENT, LIKED))

    @cached_property
    def liked(self) -> Mask:
        liked: Mask = self.stars >= np.float32(self.liked_from)
        return liked

    @property
    def chosen(self) -> Mask:
        """Those worth guessing as a user's next movie: any that was rated, and the liked."""
        chosen: Mask = self.liked | (self.evidence == Evidence.RATED)
        return chosen

    @property
    def confidence(self) -> Floats:
        return aggregation.confidence(self.stars.copy(), self.evidence.copy())

    @property
    def dated(self) -> bool:
        """Whether most have times, so that there are sequences to learn."""
        return bool(_undated(self.times).mean() <= 0.5)

    def span(self, user: int) -> slice:
        return slice(*self.starts[user : user + 2].tolist())

    def where(self, keep: Mask) -> Ratings:
        return self._take(offsets(self.users[keep], len(self.starts) - 1), keep)

    def shuffled(self, random: np.random.Generator) -> Ratings:
        """With each user's undated ones in a new order."""
        order = _shuffled(self.starts, self.times, random)
        return self if order is None else self._take(self.starts, order)

    def _take(self, starts: Offsets, some: Mask | Rows) -> Ratings:
        values, stars, evidence = self.values[some], self.stars[some], self.evidence[some]
        return Ratings(starts, self.movies[some], values, stars, evidence, self.times[some])


@dataclass(frozen=True)
class Dataset:
    """Movies and users with no events are welcome: they are placed by their other features."""

    name: str
    movies: Movies
    users: Users
    events: Events
    ratings: Ratings  # which follow from the events and the scale
    scale: Scale
    simulated: bool = False
    withdrawn: list[str] = field(default_factory=list)  # learned from, but not available
    unlisted: list[str] | None = None  # the same, as the movie table lacks them; None with no table
    arrivals: dict[str, Arrival] = field(default_factory=dict)  # of movies since the first build

    @classmethod
    def of(cls, name: str, movies: Movies, users: Users, events: Events, scale: Scale) -> Self:
        return cls(name, movies, users, events, Ratings.of(events, scale), scale)

    @cached_property
    def rating_counts(self) -> Rows:
        """How many ratings each movie has."""
        return np.bincount(self.ratings.movies, minlength=len(self.movies.ids)).astype(np.int32)

    @cached_property
    def has_ratings(self) -> bool:
        """Whether there are enough ratings, and they differ, for predicted ones to be shown."""
        values = self.ratings.values
        return _differ(values) and bool(np.isnan(values).mean() <= 1 - MIN_RATED)

    @cached_property
    def stars_differ(self) -> bool:
        """If not, predicted stars are all the same, and cannot pick a favourite."""
        return _differ(self.ratings.stars[self.ratings.evidence >= Evidence.STOPPED])

    def with_events(self, events: Events) -> Self:
        return replace(self, events=events, ratings=Ratings.of(events, self.scale))

    def shuffled(self, random: np.random.Generator) -> Self:
        """With no times, a file's order may be that of the movies' ids, and so mislead."""
        starts, records = self.events.starts, self.events.records
        order = _shuffled(starts, records["time"], random)
        return self if order is None else self.with_events(Events(starts, records[order]))

    def where(self, keep: Mask) -> Self:
        """The same movies, users and scale, with only the events behind some of the ratings."""
        ratings, events, width = self.ratings, self.events, np.int64(len(self.movies.ids))
        dropped = ratings.users[~keep] * width + ratings.movies[~keep]
        pairs = owners(events.starts) * width + events.records["movie"]
        return self.with_events(events.where(np.isin(pairs, dropped, invert=True)))


def _differ(values: Floats) -> bool:
    return bool(len(values) and np.fmin.reduce(values) < np.fmax.reduce(values))


def _undated(times: Times) -> Mask:
    """One time for all, such as that of an export, is no time."""
    undated: Mask = np.isnan(times) | (times == times[:1]).all()
    return undated


def _shuffled(starts: Offsets, times: Times, random: np.random.Generator) -> Rows | None:
    if not (undated := _undated(times)).any():
        return None
    places = np.where(undated, -random.random(len(times)), np.arange(len(times)) + 1)
    return np.lexsort((places, owners(starts)))


def rating_records(movies: Rows, values: Floats, times: Times) -> Records:
    """Ratings as events. One that is NaN is a play."""
    kinds = np.where(np.isnan(values), Kind.PLAY, Kind.RATE)
    return np.asarray(np.rec.fromarrays([movies, kinds, values, times], RECORD)).view(RECORD)
