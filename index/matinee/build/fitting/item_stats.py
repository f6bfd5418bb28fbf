"""Counting each movie's ratings."""

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.dataset import Dataset
from matinee.models.item_stats import ItemStats
from matinee.models.trends import Pace, Trends, votes_of

PRIOR_RATINGS = 10  # average ones, that each movie's mean starts with
TRUSTED_RATINGS = 30  # or on small data, the most rated quarter of the movies


def fit_item_stats(dataset: Dataset, trends: Trends) -> ItemStats:
    ratings, stars, size = dataset.ratings, dataset.ratings.stars, len(dataset.movies.ids)

    def total(weights: Floats | Mask) -> Floats:
        return np.bincount(ratings.movies, weights, size).astype(np.float32)

    # A title that many click on and nobody watches is not popular.
    seen = ratings.liked | (ratings.evidence >= Evidence.WATCHED)
    liked, _, trust = votes_of(ratings)
    counts, viewers, likes = total(seen).astype(np.int32), total(seen * trust), total(liked * trust)
    mean = (total(stars) + PRIOR_RATINGS * stars.mean()) / (dataset.rating_counts + PRIOR_RATINGS)
    recent = np.log1p(trends.counts[Pace.FAST :])
    known = ratings.times[~np.isnan(ratings.times)]
    return ItemStats(
        counts,
        np.column_stack((np.log1p(viewers), mean, *recent)).astype(np.float32),
        np.column_stack((viewers, likes)),
        _descending(counts),
        _descending(recent.sum(axis=0)),
        counts >= min(TRUSTED_RATINGS, float(np.quantile(counts[counts > 0], 0.75))),
        float(mean.mean()),
        float((likes.sum() + 1) / (viewers.sum() + 2)),
        np.percentile(known, np.arange(100)) if len(known) and np.ptp(known) else known[:0],
    )


def _descending(scores: Floats | Rows) -> Rows:
    return np.argsort(-scores, kind="stable").astype(np.int32)
