"""Counting each movie's ratings and recent likes."""

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats, Mask
from matinee.core.dataset import Dataset
from matinee.models.item_stats import ItemStats

TREND_HALF_LIVES = (0.02, 0.10)  # as shares of all ratings, so that they suit data of any pace
PRIOR_RATINGS = 10  # average ones, that each movie's mean starts with


def fit_item_stats(dataset: Dataset) -> ItemStats:
    ratings, stars, size = dataset.ratings, dataset.ratings.stars, len(dataset.movies.ids)
    times = np.fmax(ratings.times, -np.inf)
    age = 1 - np.searchsorted(np.sort(times), times, "right") / len(times)

    def total(weights: Floats | Mask) -> Floats:
        return np.bincount(ratings.movies, weights, size).astype(np.float32)

    # A title that many click on and nobody watches is not popular.
    counts = total(ratings.liked | (ratings.evidence >= Evidence.WATCHED)).astype(np.int32)
    mean = (total(stars) + PRIOR_RATINGS * stars.mean()) / (dataset.rating_counts + PRIOR_RATINGS)
    trend, slow_trend = (
        np.log1p(total(ratings.liked * 0.5 ** (age / half))) for half in TREND_HALF_LIVES
    )
    known = times[times > -np.inf]
    percentiles = (
        np.percentile(known, np.arange(100)) if len(known) and np.ptp(known) else known[:0]
    )
    return ItemStats.of(counts, mean.astype(np.float32), trend, slow_trend, percentiles)
