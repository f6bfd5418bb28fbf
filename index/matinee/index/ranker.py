"""The small model that orders the candidates."""

from dataclasses import dataclass

import numpy as np

from matinee.index.dataset import Floats
from matinee.index.signals import Candidates, Signal
from matinee.index.towers import Dense

FEATURES = 2 * len(Signal) + 2


def features(candidates: Candidates) -> Floats:
    """(movies, FEATURES): each signal standardised within the request, then raw, then context."""
    values = candidates.values
    unseen = values[:, : candidates.unseen or None]
    standard = (values - unseen.mean(axis=1, keepdims=True)) / (
        unseen.std(axis=1, keepdims=True) + np.float32(1e-4)
    )
    context = candidates.context[:, None].repeat(values.shape[1], axis=1)
    return np.vstack((standard, values, context)).T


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
