"""Fitting EASE: a ridge regression of each of the most rated movies on all the others."""

from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from matinee.build.evaluation.metrics import CUT, DISCOUNTS
from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.splits import Validation
from matinee.build.fitting.pruning import strongest
from matinee.core.arrays import Floats, Rows
from matinee.core.dataset import Dataset, Ratings
from matinee.index.sparse import EMPTY_ROW, SparseRows
from matinee.models.ease import Ease

MOVIES = 6000  # solving for these takes 150 MB and a few seconds
TUNING_MOVIES, TUNING_USERS = 2000, 2000
PENALTIES, DISCOUNT_POWERS = (30.0, 100.0, 300.0, 1000.0, 3000.0), (0.0, 0.1, 0.2)
GROWTH = 0.5


class EaseSettings(NamedTuple):
    penalty: float = 500.0
    growth: float = 0.0  # A movie's penalty grows with its count, to this power,
    discount: float = 0.0  # and the weights that lead to it shrink, to this one.


def fit_ease(dataset: Dataset, settings: EaseSettings) -> Ease:
    counts = dataset.rating_counts
    chosen = _most_rated(counts, MOVIES)
    table = _table(dataset.ratings, dataset.ratings.confidence, len(counts))[:, chosen]
    weights = _solve((table.T @ table).toarray(), counts[chosen], settings)
    rows, discounts = [EMPTY_ROW] * len(counts), _relative(counts.clip(1)) ** -settings.discount
    for movie, row in zip(chosen, weights, strict=True):
        targets, kept = strongest(chosen, row)
        rows[movie] = targets, kept * discounts[targets]
    return Ease(SparseRows.of(rows))


def tune_ease(dataset: Dataset, validation: Validation) -> EaseSettings:
    """With no times, there is no sequence to learn and the lists rest on EASE, so it is tuned."""
    ratings, size = dataset.ratings, len(dataset.movies.ids)
    users = [cut.user for cut in validation.for_fitting(Protocol.NEXT)[:TUNING_USERS]]
    chosen = _most_rated(dataset.rating_counts, TUNING_MOVIES)
    if not users or len(chosen) <= CUT or ratings.dated:
        return EaseSettings()
    train, held_out = (
        _table(ratings, ratings.confidence * part, size)[:, chosen]
        for part in (validation.train, ~validation.train)
    )
    gram, known, gains = (train.T @ train).toarray(), train[users], held_out[users].toarray()
    counts, seen, found = (train > 0).sum(axis=0).clip(1), known.toarray() > 0, {}
    for penalty in PENALTIES:
        trial = EaseSettings(penalty, GROWTH)
        scores = np.where(seen, -np.inf, known @ _solve(gram.copy(), counts, trial))
        for power in DISCOUNT_POWERS:
            best = np.argsort(-scores * _relative(counts) ** -power, axis=1)[:, :CUT]
            found[trial._replace(discount=power)] = np.sum(
                np.take_along_axis(gains, best, 1) @ DISCOUNTS
            )
    return max(found, key=found.__getitem__)


def _most_rated(counts: Rows, most: int) -> Rows:
    return np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))]


def _table(ratings: Ratings, weights: Floats, size: int) -> sparse.csr_array[np.float32]:
    shape = len(ratings.lengths), size
    return sparse.csr_array((weights.astype(np.float32), ratings.movies, ratings.starts), shape)


def _solve(gram: Floats, counts: Rows, settings: EaseSettings) -> Floats:
    """Overwrites `gram`."""
    gram[np.diag_indices_from(gram)] += settings.penalty * _relative(counts) ** settings.growth
    weights: Floats = linalg.inv(gram, overwrite_a=True, check_finite=False)
    weights /= -weights.diagonal().copy()
    np.fill_diagonal(weights, 0)
    return weights


def _relative(counts: Rows) -> Floats:
    """Beside that of the movie of a typical rating."""
    return np.asarray(counts / np.average(counts, weights=counts), np.float32)
