"""The rankers' inputs: each signal standardised, each signal raw, and two facts about the user."""

import numpy as np

from matinee.core.arrays import Floats
from matinee.core.compiled import compiled
from matinee.models.layers import Dense
from matinee.models.ranker import Ranker
from matinee.ranking.signals import Signal

FEATURES = 2 * len(Signal) + 2


def blend(weights: dict[Signal, float], *, raw: bool = False) -> Ranker:
    """A fixed sum of signals, standardised unless `raw`: where a fit starts."""
    linear = np.zeros(FEATURES, np.float32)
    linear[[signal + raw * len(Signal) for signal in weights]] = list(weights.values())
    nothing = np.zeros(0, np.float32)
    return Ranker(linear, Dense(nothing.reshape(FEATURES, 0), nothing), nothing)


@compiled(fastmath=True, error_model="numpy")
def moments_of(values: Floats) -> Floats:
    """(signals, 2): the mean of each, and 1 over its standard deviation."""
    moments = np.empty((len(values), 2), np.float32)
    for signal, own in enumerate(values):
        total, squares = 0.0, 0.0
        for place in range(len(own)):
            total, squares = total + own[place], squares + np.float64(own[place]) ** 2
        mean = total / len(own)
        deviation = np.sqrt(max(squares / len(own) - mean**2, 0))
        moments[signal] = mean, 1 / (deviation + 1e-4)
    return moments


@compiled()
def table_of(values: Floats, moments: Floats, context: tuple[float, float]) -> Floats:
    """(FEATURES, movies). The `moments` are of the user's candidates, whatever the movies are.

    So a movie's features, and with them its score, do not depend on what else is ranked.
    """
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
