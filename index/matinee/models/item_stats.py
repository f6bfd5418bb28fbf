"""What is known of each movie whoever is asking: how popular, well rated and trending it is."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows, Times, appended

TRUSTED_RATINGS = 30


@dataclass(frozen=True)
class ItemStats:
    counts: Rows  # of ratings
    table: Floats  # (movies, 4): see `of`
    by_count: Rows
    by_trend: Rows
    by_both_trends: Rows
    trusted: Mask  # the movies with TRUSTED_RATINGS, or on small data the most rated quarter
    usual_stars: float
    time_percentiles: Times  # of all ratings; empty if they have no times

    @classmethod
    def of(
        cls, counts: Rows, mean_stars: Floats, trend: Floats, slow_trend: Floats, times: Times
    ) -> Self:
        """A trend is log(1 + recent likes)."""
        table = np.column_stack((np.log1p(counts), mean_stars, trend, slow_trend))
        orders = _descending(counts), _descending(trend), _descending(trend + slow_trend)
        trusted = counts >= min(TRUSTED_RATINGS, float(np.quantile(counts[counts > 0], 0.75)))
        return cls(
            counts, table.astype(np.float32), *orders, trusted, mean_stars.mean().item(), times
        )

    @property
    def mean_stars(self) -> Floats:
        """Drawn towards the mean of all."""
        return self.table[:, 1]

    @property
    def trend(self) -> Floats:
        return self.table[:, 2]

    def recency(self, time: float) -> float:
        """1 for a time after the data's end, halving with each tenth of the ratings since."""
        place = int(self.time_percentiles.searchsorted(time, "right"))  # NaN sorts last
        return float(0.5 ** ((len(self.time_percentiles) - place) / 10))

    def extended(self, size: int) -> "ItemStats":
        """For `size` movies, of which the new ones have no ratings."""
        new = np.arange(len(self.counts), size)
        return replace(
            self,
            counts=appended(self.counts, np.zeros(len(new))),
            table=appended(self.table, [[0, self.usual_stars, 0, 0]] * len(new)),
            by_count=appended(self.by_count, new),
            by_trend=appended(self.by_trend, new),
            by_both_trends=appended(self.by_both_trends, new),
            trusted=appended(self.trusted, np.zeros(len(new))),
        )


def first_allowed(order: Rows, allowed: Mask, count: int) -> Rows:
    """The first `count` allowed movies of an order, reading little more of it than they need."""
    for depth in (4 * count, 100 * count, len(order)):
        movies = order[:depth][allowed.take(order[:depth])]
        if len(movies) >= count:
            break
    return movies[:count]


def _descending(scores: Floats | Rows) -> Rows:
    return np.argsort(-scores, kind="stable").astype(np.int32)
