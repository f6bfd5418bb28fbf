"""EASE (Steck 2019): item-to-item weights, summed over a user's history."""

from dataclasses import dataclass

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.core.compiled import compiled
from matinee.index.sparse import SparseRows

MAX_HISTORY = 1000  # of a user's latest movies, whose weights are read
HALF_LIFE = 10  # in movies, of the sum over the recent ones
MIN_WEIGHT = 0.01  # from which a movie counts as recent at all


@dataclass(frozen=True)
class Ease:
    weights: SparseRows  # from a movie to those that it predicts


@compiled(fastmath=True)
def inputs(movies: Rows, stars: Floats, confidence: Floats, unordered: bool) -> tuple[Rows, Floats]:
    """A user's latest movies, and three weights for each: confidence, recency and stars."""
    movies, stars, confidence = (
        movies[-MAX_HISTORY:],
        stars[-MAX_HISTORY:],
        confidence[-MAX_HISTORY:],
    )
    # The mean is drawn towards 3 stars, so that a user's only rating still says something.
    mean, recency = (stars.sum() + 3) / (len(stars) + 1), 1.0
    amounts = np.empty((len(stars), 3), np.float32)
    for place in range(len(stars) - 1, -1, -1):
        amounts[place, 0], amounts[place, 2] = confidence[place], stars[place] - mean
        amounts[place, 1] = confidence[place] * recency * (recency >= MIN_WEIGHT)
        recency *= 1 if unordered else 0.5 ** (1 / HALF_LIFE)
    return movies, amounts
