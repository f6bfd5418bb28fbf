"""The small model that scores candidates from their features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matinee.core.arrays import Floats
from matinee.core.compiled import compiled
from matinee.core.user import UserContext
from matinee.models.layers import Dense

type Weights = tuple[Floats, Floats, Floats, Floats]
"""A `Ranker`, for compiled code."""


@dataclass(frozen=True)
class Ranker:
    """A weighted sum of the features, plus one hidden layer, which may be empty."""

    linear: Floats
    hidden: Dense
    output: Floats

    def __call__(self, features: Floats) -> Floats:
        """Of (movies, features)."""
        return rank(np.ascontiguousarray(features.T), self.arrays)

    @cached_property
    def arrays(self) -> Weights:
        hidden = self.hidden
        return self.linear.copy(), hidden.weight.T.copy(), hidden.bias.copy(), self.output.copy()


@dataclass(frozen=True)
class Rankers:
    """The last few movies predict the next within a session, and mislead a month later."""

    in_session: Ranker
    returning: Ranker

    def suited_to(self, user: UserContext) -> Ranker:
        return self.in_session if user.in_session else self.returning


@compiled(fastmath=True)
def rank(features: Floats, weights: Weights) -> Floats:
    """Of (features, movies). The features must be a multiple of four."""
    linear, hidden, biases, output = weights
    scores, unit = np.zeros(features.shape[1], np.float32), np.empty(features.shape[1], np.float32)
    _add_product(scores, linear, features)
    for number in range(len(hidden)):
        unit[:] = biases[number]
        _add_product(unit, hidden[number], features)
        weight = output[number]
        for movie in range(len(scores)):
            scores[movie] += weight * max(unit[movie], np.float32(0))
    return scores


@compiled(fastmath=True)
def _add_product(totals: Floats, weights: Floats, x: Floats) -> None:
    for k in range(0, len(weights), 4):
        a, b, c, d = weights[k], weights[k + 1], weights[k + 2], weights[k + 3]
        for i in range(len(totals)):
            totals[i] += (a * x[k, i] + b * x[k + 1, i]) + (c * x[k + 2, i] + d * x[k + 3, i])
