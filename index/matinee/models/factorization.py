"""Predicted ratings: Bayesian matrix factorization, with priors from the towers.

The towers say what a user or a movie is probably like. That is the mean of a Gaussian prior on
its factors, which its own ratings then move as far as they warrant. A build learns the priors and
the movies' factors; a user's are solved for when they are needed.
"""

import math
from dataclasses import dataclass

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats, Offsets, Rows
from matinee.core.compiled import compiled
from matinee.core.user import UserContext
from matinee.index.vectors import VectorIndex
from matinee.models.layers import Dense
from matinee.models.towers import UserVectors

_ONE, _STOPPED = np.ones(1, np.float32), np.uint8(Evidence.STOPPED)


def user_evidence(vectors: UserVectors, history: Floats) -> Floats:
    """What a user's prior is computed from. `history` has the vectors of all their movies."""
    pooled = history[:, : len(vectors.next)].sum(axis=0) / (len(history) + 1) ** 0.5
    return np.concatenate((pooled, vectors.rating, [math.log1p(len(history))]), dtype=np.float32)


@dataclass(frozen=True)
class Factorization:
    """A user's (factors, bias, 1) times a movie's (factors, 1, bias) is the predicted stars."""

    movies: VectorIndex
    typical: Floats  # the mean of the rated movies' factors
    user_prior: Dense
    prior_precision: Floats  # of a user's factors and bias, over the precision of one rating

    def fold_in(self, user: UserContext, evidence: Floats) -> Floats:
        """The user's (factors, bias, 1): what to search `movies` for."""
        prior = self.user_prior(evidence)[None]
        measured = user.evidence >= _STOPPED
        movies, stars = self.movies[user.movies[measured]], user.stars[measured]
        starts, rows = np.array([0, len(stars)]), np.arange(len(stars), dtype=np.int32)
        solved = posterior(
            starts, rows, stars, movies, prior, self.prior_precision.copy(), np.zeros_like(prior)
        )
        return np.concatenate((solved[0], _ONE))


def as_movies(factors: Floats) -> Floats:
    """From rows of (factors, bias) to rows of (factors, 1, bias)."""
    return np.insert(factors, -1, 1, axis=1)


@compiled(nogil=True, fastmath=True)
def posterior(
    starts: Offsets,
    others: Rows,
    stars: Floats,
    known: Floats,
    priors: Floats,
    precision: Floats,
    noise: Floats,
) -> Floats:
    """Each row's (factors, bias), given its ratings and the other side's (factors, 1, bias).

    With zero `noise` this is the posterior's mean. With normal noise of a rating's own spread it
    is a draw from the posterior.
    """
    size = len(precision)
    solved = np.empty_like(priors)
    gram = np.empty((size, size), np.float32)
    x, four = np.empty(size, np.float32), np.empty((4, size), np.float32)
    for row in range(len(priors)):
        for i in range(size):
            for j in range(size):
                gram[i, j] = precision[i] if i == j else 0
            x[i] = precision[i] * priors[row, i]
        # Four ratings to each pass over `gram`, whose loads and stores are most of the work.
        for first in range(starts[row], starts[row + 1], 4):
            for k in range(4):
                entry = min(first + k, starts[row + 1] - 1)
                other, real = known[others[entry]], np.float32(entry == first + k)
                residual = stars[entry] - other[size]
                for j in range(size):
                    four[k, j] = real * other[j]
                    x[j] += residual * four[k, j]
            for i in range(size):
                a, b, c, d = four[0, i], four[1, i], four[2, i], four[3, i]
                for j in range(size):
                    gram[i, j] += a * four[0, j] + b * four[1, j] + c * four[2, j] + d * four[3, j]
        # Cholesky's factor overwrites the lower triangle; then substitute forward and back.
        for i in range(size):
            for j in range(i + 1):
                rest = gram[i, j]
                for k in range(j):
                    rest -= gram[i, k] * gram[j, k]
                # Only rounding can take a pivot below the prior's precision.
                gram[i, j] = np.sqrt(max(rest, precision[i])) if i == j else rest / gram[j, j]
            for k in range(i):
                x[i] -= gram[i, k] * x[k]
            x[i] /= gram[i, i]
        for i in range(size - 1, -1, -1):
            x[i] += noise[row, i]
            for k in range(i + 1, size):
                x[i] -= gram[k, i] * x[k]
            x[i] /= gram[i, i]
        for i in range(size):
            solved[row, i] = x[i]
    return solved
