"""Lowering the movies that are like those which the viewer disliked.

No ranker learns this: in a log, those who hated a film still go on to rate its sequel.
"""

import numba
import numpy as np

from matinee.index.dataset import Floats, Rows
from matinee.index.vectors import Vectors
from matinee.index.viewer import Viewer

DISLIKED = 2.5  # stars, and below
DISLIKE_WEIGHT, HATE_WEIGHT = 2.0, 10.0  # for each star under three, and for each under two
_RECALLED = 100  # of the latest movies, whose dislikes count
ALIKE = 0.3  # the cosine from which two movies bear on each other


def aversion(likeness: Vectors, viewer: Viewer, movies: Rows) -> Floats | float:
    """How far the viewer's ratings of the movies like each of these fall short of indifference."""
    stars, history = viewer.stars[-_RECALLED:], viewer.movies[-_RECALLED:]
    if stars.min() > DISLIKED:
        return 0.0
    return _penalties(likeness[movies] @ likeness[history].T, stars.copy())


@numba.njit(cache=True, fastmath=True)
def _penalties(cosines: Floats, stars: Floats) -> Floats:
    penalties, f = np.empty(len(cosines), np.float32), np.float32
    for movie, own in enumerate(cosines):
        shortfall, weight = f(0), f(0.05)
        for place in range(len(stars)):
            bearing = max(own[place] - f(ALIKE), f(0)) ** 2
            shortfall, weight = shortfall + bearing * (f(3) - stars[place]), weight + bearing
        short = float(shortfall / weight)
        penalties[movie] = DISLIKE_WEIGHT * max(short, 0) + HATE_WEIGHT * max(short - 1, 0)
    return penalties
