"""Which movies follow which, summed over a user's last few."""

import math
from dataclasses import dataclass

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.core.compiled import compiled
from matinee.index.sparse import SparseRows


@dataclass(frozen=True)
class Transitions:
    weights: SparseRows  # from a movie to those that come soon after it
    half_life: float  # in movies, of the sum


@compiled(fastmath=True)
def inputs(
    movies: Rows, confidence: Floats, unordered: bool, half_life: float
) -> tuple[Rows, Floats]:
    """A user's movies that still count, down to 1%, and a weight for each: (movies, 1)."""
    size = min(math.ceil(half_life * math.log2(100)), len(movies))
    amounts, decay, step = np.empty((size, 1), np.float32), 1.0, 0.5 ** (1 / half_life)
    if unordered:  # Each gets the mean.
        decay, step = (1 - step**size) / (1 - step) / size, 1.0
    for age in range(1, size + 1):
        amounts[-age, 0], decay = decay * confidence[-age], decay * step
    return movies[len(movies) - size :], amounts
