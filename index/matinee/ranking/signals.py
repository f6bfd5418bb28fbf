"""What each model has to say about any movie, for one user."""

from enum import IntEnum
from functools import cached_property

import numpy as np

from matinee.core.aggregation import confidence
from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.user import UserContext
from matinee.index.sparse import Accumulator
from matinee.models.ease import Ease
from matinee.models.model import Model
from matinee.models.towers import with_prior
from matinee.models.transitions import Transitions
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


_SPARSE = Signal.POPULARITY - Signal.USER_CF


class Signals:
    """The work that depends on the user alone, done once. The user must have a history."""

    def __init__(self, model: Model, user: UserContext) -> None:
        self.model, self.user = model, user
        self.vectors, self.factors = model.encode(user)
        self.theme = few_likes.query(model, user)
        self._confidence = confidence(user.stars, user.evidence)
        self._sums = Accumulator(len(model.item_stats.counts), _SPARSE)
        # Within a session, user-CF adds a fifth to the time and no quality.
        if not user.in_session:
            users, similarities = model.user_cf.neighbors(user)
            self._sums.add(0, model.user_cf.votes, users, similarities[:, None])
        for first, source in self._item_to_item():
            self._sums.add(
                first - Signal.USER_CF, source.weights, *source.inputs(user, self._confidence)
            )

    def of(self, movies: Rows) -> Floats:
        """(signals, movies)"""
        model, values = self.model, np.empty((len(Signal), len(movies)), np.float32)
        vectors = model.movie_vectors[movies]
        values[Signal.NEXT] = vectors @ with_prior(self.vectors.next)
        values[Signal.LATER] = vectors @ with_prior(self.vectors.later)
        values[Signal.RATING] = model.factorization.movies[movies] @ self.factors
        values[Signal.USER_CF : Signal.POPULARITY] = self._sums[movies]
        values[Signal.POPULARITY :] = model.item_stats.table.take(movies, axis=0).T
        return values

    def audience(self, movies: Rows) -> Floats:
        """The stars that those who watch what this user does give each movie, with 0 for unseen."""
        return self.model.audiences.scores(self._audience, movies)

    @cached_property
    def _audience(self) -> Floats:
        return (self.user.stars * self._confidence) @ self.model.audiences[self.user.movies]

    def top_k(self, signal: Signal, allowed: Mask, count: int) -> Rows:
        """The allowed movies with the highest values above 0, of a signal from sparse rows."""
        return self._sums.top_k(signal - Signal.USER_CF, allowed, count)[0]

    def _item_to_item(self) -> tuple[tuple[Signal, Ease | Transitions], ...]:
        """Each model, with the first of its signals."""
        return (
            (Signal.EASE, self.model.ease),
            (Signal.SHORT_TRANSITIONS, self.model.short_transitions),
            (Signal.LONG_TRANSITIONS, self.model.long_transitions),
        )
