"""Everything that a build makes and a version holds."""

from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np

from matinee.index.dataset import Dataset, Movies, Rows
from matinee.index.links import Links
from matinee.index.ranker import Rankers
from matinee.index.signals import Signals
from matinee.index.vectors import Vectors


class Figure(TypedDict):
    """One measurement, with its 95% confidence interval."""

    protocol: str
    strategy: str
    metric: str
    value: float
    low: float
    high: float
    sample_size: int


@dataclass(frozen=True)
class Model:
    dataset: Dataset
    rating_counts: Rows  # of each movie
    search_keys: list[str]
    signals: Signals
    rankers: Rankers
    user_likeness: Vectors  # unit vectors
    lists: Links  # the start of each user's default order, for when they come back
    quality: list[Figure]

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
