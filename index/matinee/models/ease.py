"""EASE (Steck 2019): item-to-item weights, summed over a user's history."""

from dataclasses import dataclass

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.core.user import UserContext
from matinee.index.sparse import SparseRows

MAX_HISTORY = 1000  # of a user's latest movies, whose weights are read
HALF_LIFE = 10  # in movies, of the sum over the recent ones

_DECAY = np.ones((MAX_HISTORY, 3), np.float32)
_DECAY[:, 1] = 0.5 ** (np.arange(MAX_HISTORY)[::-1] / HALF_LIFE)
_DECAY[_DECAY < 0.01] = 0


@dataclass(frozen=True)
class Ease:
    weights: SparseRows  # from a movie to those that it predicts

    @staticmethod
    def inputs(user: UserContext, confidence: Floats) -> tuple[Rows, Floats]:
        """The user's latest movies, and three weights for each: confidence, recency and stars."""
        stars = user.stars[-MAX_HISTORY:]
        amounts = _DECAY[MAX_HISTORY - len(stars) :] * confidence[-MAX_HISTORY:, None]
        if user.unordered:
            amounts[:, 1] = amounts[:, 0]
        # The mean is drawn towards 3 stars, so that a user's only rating still says something.
        amounts[:, 2] = stars - (stars.sum() + 3) / (len(stars) + 1)
        return user.movies[-MAX_HISTORY:], amounts
