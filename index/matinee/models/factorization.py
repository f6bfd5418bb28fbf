"""Predicted ratings: Bayesian matrix factorization, with priors from who chose what.

A user's movies and profile say what they are probably like. That is the mean of a Gaussian prior on
their factors, which their ratings then move as far as they warrant. A build learns the priors and
the movies' factors; a user's are solved for when they are needed.

The user tower's rating head has read those same ratings. In the prior it would count them twice, so
it is averaged with the result.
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
from matinee.models.layers import Dense

TOWER_SHARE, TOWER_HALVED = 0.4, 10  # its share of the average, and the ratings that halve that

_STOPPED = np.uint8(Evidence.STOPPED)


@dataclass(frozen=True)
class Factorization:
    """A user's (factors, bias, 1) times a movie's (factors, 1, bias) is the predicted stars."""

    movies: VectorIndex
    typical: Floats  # the mean of the rated movies' factors
    trust: Floats  # the weight of a rating of each movie: less if it divides people, or is obscure
    # The mean of the prior on a user's factors and bias is the sum of three parts:
    by_history: Floats  # a row for each of their movies, over the root of one more than their count
    by_traits: Floats  # (3, values, size): a row for their gender, their age and their occupation
    by_length: Floats  # times the log of one more than their count
    prior_precision: Floats  # over the precision of one rating
    by_head: Dense  # from the rating head to the factors and bias that it stands for

    def fold_in(self, user: UserContext, traits: tuple[int, int, int], head: Floats) -> Floats:
        """The user's (factors, bias, 1): what to search `movies` for."""
        return _fold_in(user.movies, user.stars, user.evidence, head, *traits, *self._tables)

    @cached_property
    def _tables(self) -> tuple[Floats, ...]:
        prior = self.by_history, self.by_traits, self.by_length, self.prior_precision
        others = self.trust, *prior, self.by_head.weight, self.by_head.bias
        return *self.movies.arrays, *map(read_only, others)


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
    by_length: Floats,
    precision: Floats,
    head_weight: Floats,
    head_bias: Floats,
) -> Floats:
    size, count = len(precision), 0
    factors, share = np.ones(size + 1, np.float32), np.float32((len(movies) + 1) ** -0.5)
    length = np.float32(np.log1p(len(movies)))
    for j in range(size):
        factors[j] = by_traits[0, gender, j] + by_traits[1, age, j] + by_traits[2, occupation, j]
        factors[j] += length * by_length[j]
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
    share = np.float32(TOWER_SHARE / (1 + count / TOWER_HALVED))
    for j in range(size):
        factors[j] += share * (head_bias[j] - factors[j])
    for i in range(len(head)):
        amount = share * head[i]
        for j in range(size):
            factors[j] += amount * head_weight[i, j]
    return factors
