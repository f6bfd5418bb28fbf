"""Predicted ratings: Bayesian matrix factorization, with priors from the towers.

The towers, and who chose what, say what a user or a movie is probably like. That is the mean of a
Gaussian prior on its factors, which its own ratings then move as far as they warrant. A build
learns the priors and the movies' factors; a user's are solved for when they are needed.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Codes, Floats, Rows, read_only
from matinee.core.compiled import compiled
from matinee.core.user import UserContext
from matinee.index.vectors import VectorIndex
from matinee.models.gaussian import posterior

MEMORISED = 10  # ratings. With no more, what a tower says of a user or a movie only repeats them.

_STOPPED = np.uint8(Evidence.STOPPED)


@compiled()
def credit(count: int) -> float:
    """How far the towers' view of one with so many ratings is evidence beside those ratings."""
    return 1 - MEMORISED / max(count, MEMORISED)


@compiled()
def user_evidence(head: Floats, count: int) -> Floats:
    """From the user tower's rating head, and how many movies the user has."""
    evidence = np.empty(2 + len(head), np.float32)
    evidence[0], evidence[1] = np.log1p(count), credit(count)
    for i in range(len(head)):
        evidence[2 + i] = evidence[1] * head[i]
    return evidence


@dataclass(frozen=True)
class Factorization:
    """A user's (factors, bias, 1) times a movie's (factors, 1, bias) is the predicted stars."""

    movies: VectorIndex
    typical: Floats  # the mean of the rated movies' factors
    trust: Floats  # the weight of a rating of each movie: less if it divides people, or is obscure
    # The mean of the prior on a user's factors and bias is the sum of three parts:
    by_history: Floats  # a row for each of their movies, over the root of one more than their count
    by_traits: Floats  # (3, values, size): a row for their gender, their age and their occupation
    by_evidence: Floats  # `user_evidence` times this
    prior_precision: Floats  # over the precision of one rating

    def fold_in(self, user: UserContext, traits: tuple[int, int, int], head: Floats) -> Floats:
        """The user's (factors, bias, 1): what to search `movies` for."""
        return _fold_in(user.movies, user.stars, user.evidence, head, *traits, *self._tables)

    @cached_property
    def _tables(self) -> tuple[Floats, ...]:
        priors = self.by_history, self.by_traits, self.by_evidence, self.prior_precision
        return *self.movies.arrays, *map(read_only, (self.trust, *priors))


def as_movies(factors: Floats) -> Floats:
    """From rows of (factors, bias) to rows of (factors, 1, bias)."""
    return np.insert(factors, -1, 1, axis=1)


@compiled(nogil=True, fastmath=True)
def _fold_in(
    movies: Rows,
    stars: Floats,
    kinds: Codes,
    head: Floats,
    gender: int,
    age: int,
    occupation: int,
    built: Floats,
    added: Floats,
    trust: Floats,
    by_history: Floats,
    by_traits: Floats,
    by_evidence: Floats,
    precision: Floats,
) -> Floats:
    size, count = len(precision), 0
    factors, share = np.ones(size + 1, np.float32), np.float32((len(movies) + 1) ** -0.5)
    for j in range(size):
        factors[j] = by_traits[0, gender, j] + by_traits[1, age, j] + by_traits[2, occupation, j]
    for i, amount in enumerate(user_evidence(head, len(movies))):
        for j in range(size):
            factors[j] += amount * by_evidence[i, j]
    known = np.empty((len(movies), size + 1), np.float32)
    weights, given = np.empty(len(movies), np.float32), np.empty(len(movies), np.float32)
    for place in range(len(movies)):
        movie = np.uint32(movies[place])
        if movie < len(built):
            weights[count] = trust[movie]
            for j in range(size):
                factors[j] += share * by_history[movie, j]
            for j in range(size + 1):
                known[count, j] = built[movie, j]
        else:
            weights[count] = 1
            for j in range(size + 1):
                known[count, j] = added[movie - len(built), j]
        given[count] = stars[place]
        count += kinds[place] >= _STOPPED
    rows = np.arange(count, dtype=np.int32)
    posterior(known, weights, rows, given[:count], precision, factors[:size], factors[:0])
    return factors
