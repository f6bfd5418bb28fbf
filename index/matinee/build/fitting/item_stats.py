"""Counting each movie's ratings and recent likes."""

import numpy as np

from matinee.core.arrays import Floats
from matinee.core.dataset import LIKED, Dataset
from matinee.models.item_stats import ItemStats

TREND_HALF_LIVES = (0.02, 0.10)  # as shares of all ratings, so that they suit data of any pace
PRIOR_RATINGS = 10  # average ones, that each movie's mean starts with


def fit_item_stats(dataset: Dataset) -> ItemStats:
    ratings, counts = dataset.ratings, dataset.rating_counts
    stars = dataset.scale.stars(ratings.values)
    times = np.fmax(ratings.times, -np.inf)
    age = 1 - np.searchsorted(np.sort(times), times, "right") / len(times)

    def total(weights: Floats) -> Floats:
        return np.bincount(ratings.movies, weights, len(counts)).astype(np.float32)

    mean = (total(stars) + PRIOR_RATINGS * stars.mean()) / (counts + PRIOR_RATINGS)
    trend, slow_trend = (
        np.log1p(total((stars >= LIKED) * 0.5 ** (age / half))) for half in TREND_HALF_LIVES
    )
    known = times[times > -np.inf]
    percentiles = (
        np.percentile(known, np.arange(100)) if len(known) and np.ptp(known) else known[:0]
    )
    return ItemStats(counts, mean.astype(np.float32), trend, slow_trend, percentiles)
