"""The rankers' inputs: each signal standardised, each signal raw, and two facts about the user."""

import math

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.core.compiled import compiled
from matinee.models.layers import Dense
from matinee.models.ranker import Ranker
from matinee.ranking.signals import Signal, Signals

FEATURES = 2 * len(Signal) + 2


class Features:
    """For one user. Signals are standardised over the `reference` movies, whichever are asked for.

    So a movie's features, and with them its score, do not depend on what else is ranked.
    """

    def __init__(self, signals: Signals, reference: Rows) -> None:
        user, values = signals.user, signals.of(reference)
        # What is trending now says little about a session that ended long before the data did.
        recency = signals.model.item_stats.recency(user.times[-1])
        self._context = np.array([math.log(len(user.movies)), recency], np.float32)
        self._signals, self._moments = signals, _moments(values)
        self._reference, self._of_reference = (
            reference,
            _table(values, self._moments, self._context).T,
        )

    def of(self, movies: Rows) -> Floats:
        """(movies, FEATURES)"""
        if movies is self._reference:
            return self._of_reference
        return _table(self._signals.of(movies), self._moments, self._context).T


def blend(weights: dict[Signal, float], *, raw: bool = False) -> Ranker:
    """A fixed sum of signals, standardised unless `raw`: where a fit starts."""
    linear = np.zeros(FEATURES, np.float32)
    linear[[signal + raw * len(Signal) for signal in weights]] = list(weights.values())
    nothing = np.zeros(0, np.float32)
    return Ranker(linear, Dense(nothing.reshape(FEATURES, 0), nothing), nothing)


@compiled(error_model="numpy")
def _moments(values: Floats) -> Floats:
    """(signals, 2): the mean of each, and 1 over its standard deviation."""
    moments = np.empty((len(values), 2))
    for signal, own in enumerate(values):
        total, squares = 0.0, 0.0
        for value in own:
            total, squares = total + value, squares + np.float64(value) ** 2
        mean = total / len(own)
        deviation = np.sqrt(max(squares / len(own) - mean**2, 0))
        moments[signal] = mean, 1 / (deviation + 1e-4)
    return moments


@compiled()
def _table(values: Floats, moments: Floats, context: Floats) -> Floats:
    signals, movies = values.shape
    table = np.empty((2 * signals + len(context), movies), np.float32)
    for signal in range(signals):
        own, mean, scale = values[signal], moments[signal, 0], moments[signal, 1]
        for movie in range(movies):
            table[signal, movie] = (own[movie] - mean) * scale
            table[signals + signal, movie] = own[movie]
    for place, value in enumerate(context):
        for movie in range(movies):
            table[2 * signals + place, movie] = value
    return table
