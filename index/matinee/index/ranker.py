"""The small model that orders the candidates."""

from dataclasses import dataclass

import numba
import numpy as np

from matinee.index.dataset import Floats
from matinee.index.signals import Candidates, Signal
from matinee.index.towers import Dense

FEATURES = 2 * len(Signal) + 2


def features(candidates: Candidates) -> Floats:
    """(movies, FEATURES): each signal standardised within the request, then raw, then context."""
    values = candidates.values
    return _features(values, candidates.unseen or values.shape[1], candidates.context).T


@numba.njit(cache=True, error_model="numpy")
def _features(values: Floats, unseen: int, context: Floats) -> Floats:
    signals, movies = values.shape
    table = np.empty((2 * signals + len(context), movies), np.float32)
    for signal in range(signals):
        own, total, squares = values[signal], 0.0, 0.0
        for value in own[:unseen]:
            total, squares = total + value, squares + np.float64(value) ** 2
        mean = total / unseen
        scale = 1 / (np.sqrt(max(squares / unseen - mean**2, 0)) + 1e-4)
        for movie in range(movies):
            table[signal, movie] = (own[movie] - mean) * scale
            table[signals + signal, movie] = own[movie]
    for place, value in enumerate(context):
        for movie in range(movies):
            table[2 * signals + place, movie] = value
    return table


@dataclass(frozen=True)
class Ranker:
    """A weighted sum of the features, plus one hidden layer, which may be empty."""

    linear: Floats
    hidden: Dense
    output: Floats

    def __call__(self, features: Floats) -> Floats:
        return features @ self.linear + np.maximum(self.hidden(features), 0) @ self.output


def blend(weights: dict[Signal, float]) -> Ranker:
    """A fixed sum of standardised signals: where a fit starts, and what stands in for one."""
    linear = np.zeros(FEATURES, np.float32)
    linear[list(weights)] = list(weights.values())
    nothing = np.zeros(0, np.float32)
    return Ranker(linear, Dense(nothing.reshape(FEATURES, 0), nothing), nothing)


@dataclass(frozen=True)
class Rankers:
    """The last few movies predict the next within a visit, and mislead a month later."""

    visiting: Ranker
    returning: Ranker
