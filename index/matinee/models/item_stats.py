"""What is known of each movie whoever is asking: how popular, well rated and trending it is."""

from dataclasses import dataclass, replace

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows, Times, appended, freeze


@dataclass(frozen=True)
class ItemStats:
    counts: Rows  # of ratings
    table: Floats  # (movies, 4): the logs of the viewers; mean stars; the logs of the two trends
    reception: Floats  # (movies, 2): viewers and likes. There and above, accounts weigh by trust.
    by_count: Rows
    by_trends: Rows
    trusted: Mask  # the movies with enough ratings to go by
    usual_stars: float
    usual_liking: float  # likes for each viewer
    time_percentiles: Times  # of all ratings; empty if they have no times

    def __post_init__(self) -> None:
        freeze(self.table, self.by_trends)

    @property
    def mean_stars(self) -> Floats:
        """Drawn towards the mean of all."""
        return self.table[:, 1]

    def recency(self, times: Times) -> Times:
        """1 for a time after the data's end, halving with each tenth of the ratings since."""
        places = self.time_percentiles.searchsorted(times, "right")  # NaN sorts last
        return 0.5 ** ((len(self.time_percentiles) - places) / 10)

    def recency_of(self, time: float) -> float:
        """The same for one time, which is usually past the end."""
        ends = self.time_percentiles
        return (
            1.0 if not len(ends) or time >= ends.item(-1) else self.recency(np.array(time)).item()
        )

    def extended(self, size: int) -> ItemStats:
        """For `size` movies, of which the new ones have no ratings."""
        new = np.arange(len(self.counts), size)
        return replace(
            self,
            counts=appended(self.counts, np.zeros(len(new))),
            table=appended(self.table, [[0, self.usual_stars, 0, 0]] * len(new)),
            by_count=appended(self.by_count, new),
            by_trends=appended(self.by_trends, new),
            reception=appended(self.reception, np.zeros((len(new), 2))),
            trusted=appended(self.trusted, np.zeros(len(new))),
        )


def first_allowed(order: Rows, allowed: Mask, count: int) -> Rows:
    """The first `count` allowed movies of an order, reading little more of it than they need."""
    for depth in (4 * count, 100 * count, len(order)):
        movies = order[:depth][allowed.take(order[:depth])]
        if len(movies) >= count:
            break
    return movies[:count]
