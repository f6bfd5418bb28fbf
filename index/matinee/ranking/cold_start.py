"""Scoring the movies that had no ratings at the build, of which the rankers have seen none."""

import numpy as np

from matinee.core.aggregation import confidence
from matinee.core.arrays import Floats, Rows
from matinee.core.user import UserContext
from matinee.models.model import Model
from matinee.ranking.signals import Signal, State, values

# Chosen on held-out movies of two data sets.
WEIGHTS = {Signal.LATER: 0.1, Signal.RATING: 0.25}
SOFTNESS = 0.1  # below this share of the candidates' audience, the log gives way to a line


def log_odds(
    model: Model, user: UserContext, state: State, candidates: Rows, movies: Rows
) -> Floats:
    """Of the user liking each movie, against a typical one of their candidates."""
    both, size = np.concatenate((candidates, movies)), len(candidates)
    found = values(state, model.movie_tables, both)
    usual, own = found[:, :size].mean(axis=1), found[:, size:]
    # The stars that those who watch what this user does give each movie, with 0 for unseen.
    taste = (user.stars * confidence(user.stars, user.evidence)) @ model.audiences[user.movies]
    audience = model.audiences.scores(taste, both)
    share = audience[size:] / max(float(np.abs(audience[:size]).mean()), 1e-6) / SOFTNESS
    odds = np.log(SOFTNESS * (1 + share.clip(0))) + share.clip(max=0) + model.content.log_share
    for signal, weight in WEIGHTS.items():
        odds += weight * (own[signal] - usual[signal])
    return np.asarray(odds, np.float32)
