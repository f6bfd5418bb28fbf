"""Cutting a movie's item-to-item weights down to those that matter."""

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.core.compiled import compiled
from matinee.index.top_k import top_k

KEPT = 200  # weights for each movie


@compiled(nogil=True)
def strongest(weights: Floats) -> Rows:
    """The places of the weights to keep, ascending."""
    places = np.flatnonzero(weights).astype(np.int32)
    if len(places) > KEPT:
        places = np.sort(top_k(places, np.abs(weights[places]), KEPT)[0])
    return places
