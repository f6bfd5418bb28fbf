"""Cutting a movie's item-to-item weights down to those that matter."""

import numpy as np

from matinee.core.arrays import Floats, Rows

KEPT = 200  # weights for each movie


def strongest(targets: Rows, weights: Floats) -> tuple[Rows, Floats]:
    keep = np.flatnonzero(weights)
    if len(keep) > KEPT:
        keep = np.sort(np.argpartition(-np.abs(weights), KEPT)[:KEPT])
    return targets[keep], weights[keep]
