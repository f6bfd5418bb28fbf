"""Cutting a movie's item-to-item weights down to those that matter."""

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.core.compiled import compiled
from matinee.index.top_k import top_k

KEPT = 200  # weights for each movie


@compiled(nogil=True)
def strongest(movies: Rows, weights: Floats) -> Rows:
    """The `movies` whose `weights`, which are by movie, are worth keeping."""
    sizes = np.empty(len(movies), np.float32)
    for place, movie in enumerate(movies):
        sizes[place] = abs(weights[movie])
    kept, sizes = top_k(movies, sizes, KEPT)
    count = len(kept)
    while count and not sizes[count - 1]:
        count -= 1
    return kept[:count]
