"""What each model has to say about any movie, for one user."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from matinee.core.aggregation import confidence
from matinee.core.arrays import Codes, Floats, Rows
from matinee.core.compiled import compiled
from matinee.core.user import UserContext
from matinee.index import sums
from matinee.index.sparse import EMPTY_ROW, Matrix
from matinee.index.sums import Sums
from matinee.index.tables import dots
from matinee.models import ease, transitions
from matinee.models.model import Model, MovieTables
from matinee.models.towers import UserVectors
from matinee.ranking import few_likes


class Signal(IntEnum):
    NEXT = 0  # the network's two heads
    LATER = 1
    RATING = 2  # the predicted stars
    USER_CF = 3  # from here, sums of sparse rows
    EASE = 4  # over the whole history
    EASE_RECENT = 5
    EASE_LIKED = 6  # by stars above or below the user's mean
    SHORT_TRANSITIONS = 7
    LONG_TRANSITIONS = 8
    POPULARITY = 9  # from here, the same for everyone
    MEAN_RATING = 10
    TREND = 11
    SLOW_TREND = 12


_SPARSE, _SHARED, _SIGNALS = Signal.USER_CF.value, Signal.POPULARITY.value, len(Signal)

type State = tuple[Floats, Floats, Floats, Sums]
"""A user, for compiled code: the `next` and `later` heads, their factors, and their sparse sums."""


class Signals(NamedTuple):
    """The work that depends on the user alone."""

    vectors: UserVectors
    factors: Floats
    theme: Floats  # of their few likes, or empty
    context: tuple[float, float]  # the log of their history's length, and how recent its end is
    state: State


def of_user(model: Model, user: UserContext) -> Signals:
    """The user must have a history."""
    (vectors, factors), theme = model.encode(user), few_likes.query(model, user)
    # Within a session, user-CF adds a fifth to the time and no quality.
    users, shares = EMPTY_ROW if user.in_session else model.user_cf.neighbors(user)
    history = user.movies, user.stars, user.evidence, user.unordered
    summed = _sums(
        *history, users.copy(), shares.copy(), len(model.item_stats.counts), *model.sparse_tables
    )
    # What is trending now says little about a session that ended long before the data did.
    context = math.log(len(user.movies)), model.item_stats.recency_of(user.times.item(-1))
    state = vectors.next, vectors.later, factors, summed
    return Signals(vectors, factors, theme, context, state)


@compiled(fastmath=True)
def values(state: State, tables: MovieTables, movies: Rows) -> Floats:
    """(signals, movies)"""
    (following, later, factors, summed), (vectors, rated, stats, _) = state, tables
    found = np.empty((_SIGNALS, len(movies)), np.float32)
    # A movie's vector ends in its log prior.
    found[Signal.NEXT.value] = dots(vectors, movies, np.append(following, np.float32(1)))
    found[Signal.LATER.value] = dots(vectors, movies, np.append(later, np.float32(1)))
    found[Signal.RATING.value] = dots(rated, movies, factors)
    for place in range(len(movies)):
        for column in range(stats.shape[1]):
            found[_SHARED + column, place] = stats[movies[place], column]
    sums.gather(summed, movies, found[_SPARSE:_SHARED])
    return found


@compiled()
def channel(signal: int) -> int:
    """Of the sums."""
    return signal - _SPARSE


@compiled(nogil=True)
def _sums(
    movies: Rows,
    stars: Floats,
    evidence: Codes,
    unordered: bool,
    neighbors: Rows,
    similarities: Floats,
    size: int,
    votes: Matrix,
    weights: Matrix,
    short: tuple[Matrix, float],
    long: tuple[Matrix, float],
) -> Sums:
    summed, sure = sums.zeros(size, _SHARED - _SPARSE), confidence(stars, evidence)
    sums.add(summed, channel(Signal.USER_CF.value), votes, neighbors, similarities.reshape(-1, 1))
    rows, amounts = ease.inputs(movies, stars, sure, unordered)
    sums.add(summed, channel(Signal.EASE.value), weights, rows, amounts)
    for number, (matrix, half_life) in enumerate((short, long)):
        rows, amounts = transitions.inputs(movies, sure, unordered, half_life)
        sums.add(summed, channel(Signal.SHORT_TRANSITIONS.value + number), matrix, rows, amounts)
    return summed
