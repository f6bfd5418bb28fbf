"""Counting which movies follow which."""

import numpy as np

from matinee.build.fitting.pruning import strongest
from matinee.core.arrays import offsets
from matinee.core.dataset import Dataset
from matinee.index.sparse import EMPTY_ROW, SparseRows
from matinee.models.transitions import Transitions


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
        rows[movie] = strongest(targets, times * rarity[targets] * rarity[movie])
    return Transitions(SparseRows.of(rows), half_life)
