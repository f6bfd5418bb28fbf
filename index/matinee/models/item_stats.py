"""What is known of each movie whoever is asking: how popular, well rated and trending it is."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows, Times

TRUSTED_RATINGS = 30


@dataclass(frozen=True)
class ItemStats:
    counts: Rows  # of ratings
    mean_stars: Floats  # drawn towards the mean of all
    trend: Floats  # log(1 + recent likes)
    slow_trend: Floats  # the same, with a longer half-life
    time_percentiles: Times  # of all ratings; empty if they have no times

    @cached_property
    def table(self) -> Floats:
        """(4, movies): the log of the count, the mean, and the two trends."""
        return np.array(
            [np.log1p(self.counts), self.mean_stars, self.trend, self.slow_trend], np.float32
        )

    @cached_property
    def by_count(self) -> Rows:
        return _descending(self.counts)

    @cached_property
    def by_trend(self) -> Rows:
        return _descending(self.trend)

    @cached_property
    def by_both_trends(self) -> Rows:
        return _descending(self.trend + self.slow_trend)

    @cached_property
    def trusted(self) -> Mask:
        """The movies with TRUSTED_RATINGS, or on small data the most rated quarter."""
        counts = self.counts
        return counts >= min(TRUSTED_RATINGS, float(np.quantile(counts[counts > 0], 0.75)))

    def recency(self, time: float) -> float:
        """1 for a time after the data's end, halving with each tenth of the ratings since."""
        place = int(self.time_percentiles.searchsorted(time, "right"))  # NaN sorts last
        return float(0.5 ** ((len(self.time_percentiles) - place) / 10))

    def extended(self, size: int) -> "ItemStats":
        """For `size` movies, of which the new ones have no ratings."""
        padding = 0, size - len(self.counts)
        return replace(
            self,
            counts=np.pad(self.counts, padding),
            mean_stars=np.pad(self.mean_stars, padding, constant_values=self.mean_stars.mean()),
            trend=np.pad(self.trend, padding),
            slow_trend=np.pad(self.slow_trend, padding),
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
