"""Scoring the movies that had no ratings at the build, of which the rankers have seen none."""

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.ranking.signals import Signal, Signals

# Chosen on held-out movies of two data sets.
WEIGHTS = {Signal.LATER: 0.1, Signal.RATING: 0.25}
SOFTNESS = 0.1  # below this share of the candidates' audience, the log gives way to a line


def log_odds(signals: Signals, candidates: Rows, movies: Rows) -> Floats:
    """Of the user liking each movie, against a typical one of their candidates."""
    model, both = signals.model, np.concatenate((candidates, movies))
    values = signals.of(both)
    usual, own = values[:, : len(candidates)].mean(axis=1), values[:, len(candidates) :]
    typical = max(float(np.abs(signals.audience(candidates)).mean()), 1e-6)
    share = signals.audience(movies) / typical / SOFTNESS
    odds = np.log(SOFTNESS * (1 + share.clip(0))) + share.clip(max=0) + model.content.log_share
    for signal, weight in WEIGHTS.items():
        odds += weight * (own[signal] - usual[signal])
    return np.asarray(odds, np.float32)
