"""Everything that a build makes and a version holds."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from matinee.index.dataset import Dataset, Floats, Mask, Movies, Rows
from matinee.index.links import Links
from matinee.index.ranker import Rankers
from matinee.index.records import Epoch, Figure
from matinee.index.signals import Signal, Signals
from matinee.index.vectors import Vectors

TRUSTED_RATINGS = 30


class Charts(NamedTuple):
    """Every movie, best first."""

    popular: Rows
    trending: Rows


@dataclass(frozen=True)
class Stored:
    """The start of what the live path would answer. A row may be empty."""

    lists: Links  # each user's default order, for when they come back
    favorites: Links  # each user's favourite, then their unseen favourite, with the ratings
    alike: Links  # each movie's neighbours


@dataclass(frozen=True)
class Model:
    dataset: Dataset
    rating_counts: Rows  # of each movie
    search_keys: list[str]
    signals: Signals
    rankers: Rankers
    quality: list[Figure] = field(default_factory=list)
    training: list[Epoch] = field(default_factory=list)
    user_likeness: Vectors = field(default_factory=lambda: Vectors.of(np.zeros((0, 1), np.float32)))
    stored: Stored = field(default_factory=lambda: Stored(*[Links.of([])] * 3))

    @cached_property
    def charts(self) -> Charts:
        scores = self.rating_counts, self.signals.common(Signal.TRENDING)
        return Charts(*(np.argsort(-each, kind="stable").astype(np.int32) for each in scores))

    @cached_property
    def trusted(self) -> Mask:
        """The movies with TRUSTED_RATINGS, or on small data the most rated quarter."""
        counts = self.rating_counts
        return counts >= min(TRUSTED_RATINGS, float(np.quantile(counts[counts > 0], 0.75)))

    @cached_property
    def ratings_differ(self) -> bool:
        """If not, predicted ratings are all the same, and cannot pick a favourite."""
        values = self.dataset.ratings.values
        return bool(np.fmin.reduce(values) < np.fmax.reduce(values))

    @cached_property
    def typical_factors(self) -> Floats:
        """The mean of the rated movies' factors."""
        return np.asarray(
            self.signals.taste.movies[np.flatnonzero(self.rating_counts)].mean(axis=0)
        )

    @property
    def recalls(self) -> dict[str, float]:
        """Of each search that is approximate."""
        signals = self.signals
        indexes = {
            "candidates": signals.retrieval,
            "similar movies": signals.likeness,
            "similar users": self.user_likeness,
        }
        found = {name: index.recall for name, index in indexes.items() if index.probes}
        if signals.neighbors.reach < len(self.dataset.users.ids):
            found["user-cf"] = signals.neighbors.recall
        return found

    def with_catalog(self, movies: Movies) -> "Model":
        """Give vectors to the movies past those of the build."""
        built = len(self.dataset.movies.ids)
        added = Movies(
            movies.ids[built:], movies.titles[built:], movies.years[built:], movies.genres[built:]
        )
        if not added.ids:
            return self
        counts = np.pad(self.rating_counts[:built], (0, len(added.ids)))
        return replace(self, rating_counts=counts, signals=self.signals.with_added(added))
