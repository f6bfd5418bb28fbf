"""Fitting the item-to-item models: EASE, and transitions."""

import numpy as np
from scipy import linalg, sparse

from matinee.core.arrays import Floats, Rows, offsets
from matinee.core.dataset import Dataset
from matinee.index.sparse import EMPTY_ROW, SparseRows
from matinee.models.ease import Ease
from matinee.models.transitions import Transitions

EASE_MOVIES = 6000  # solving for these takes 150 MB and a few seconds
EASE_PENALTY = 500.0
KEPT = 200  # weights for each movie


def fit_ease(dataset: Dataset) -> Ease:
    """A ridge regression of each of the most rated movies on all the others."""
    ratings, counts = dataset.ratings, dataset.rating_counts
    chosen = np.argsort(-counts, kind="stable")[: min(EASE_MOVIES, np.count_nonzero(counts))]
    shape = len(ratings.lengths), len(counts)
    ones = np.ones(len(ratings), np.float32)
    seen = sparse.csr_array((ones, ratings.movies, ratings.starts), shape)[:, chosen]
    gram = (seen.T @ seen).toarray()
    gram[np.diag_indices_from(gram)] += EASE_PENALTY
    weights = linalg.inv(gram, overwrite_a=True, check_finite=False)
    weights /= -weights.diagonal().copy()
    np.fill_diagonal(weights, 0)
    rows = [EMPTY_ROW] * len(counts)
    for movie, row in zip(chosen, weights, strict=True):
        rows[movie] = _strongest(chosen, row)
    return Ease(SparseRows.of(rows))


def fit_transitions(dataset: Dataset, within: int, half_life: float) -> Transitions:
    """How often B comes at most `within` movies after A, discounted by how common each is."""
    ratings, counts = dataset.ratings, dataset.rating_counts
    entries, starts = (
        np.argsort(ratings.movies, kind="stable"),
        offsets(ratings.movies, len(counts)),
    )
    ends, lags = ratings.starts[1:], np.arange(1, within + 1)
    rarity = (counts + 10.0) ** -0.5
    rows = [EMPTY_ROW] * len(counts)
    for movie in np.flatnonzero(counts):
        own = entries[starts[movie] : starts[movie + 1], None]
        after = own + lags
        targets, times = np.unique(
            ratings.movies[after[after < ends[ratings.users[own]]]], return_counts=True
        )
        rows[movie] = _strongest(targets, times * rarity[targets] * rarity[movie])
    return Transitions(SparseRows.of(rows), half_life)


def _strongest(targets: Rows, weights: Floats) -> tuple[Rows, Floats]:
    keep = np.flatnonzero(weights)
    if len(keep) > KEPT:
        keep = np.sort(np.argpartition(-np.abs(weights), KEPT)[:KEPT])
    return targets[keep], weights[keep]
