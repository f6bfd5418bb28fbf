"""Lowering the movies that are like those which the user disliked.

No ranker learns this: in a log, those who hated a film still go on to rate its sequel.
"""

import numpy as np

from matinee.core.arrays import Floats, Mask, Offsets, Rows
from matinee.core.compiled import compiled
from matinee.core.scale import DISLIKED
from matinee.core.user import UserContext
from matinee.index.vectors import VectorIndex
from matinee.models.model import Model

DISLIKE_WEIGHT, HATE_WEIGHT = 2.0, 10.0  # for each star under three, and for each under two
MAX_HISTORY = 100  # of the latest movies, whose dislikes count
MIN_COSINE = 0.3  # the cosine from which two movies bear on each other


def penalties(embeddings: VectorIndex, user: UserContext, movies: Rows) -> Floats:
    """How far the user's ratings of the movies like each of these fall short of indifference."""
    stars, history = user.stars[-MAX_HISTORY:], user.movies[-MAX_HISTORY:]
    if stars.min() > DISLIKED:
        return np.zeros(len(movies), np.float32)
    return _penalties(embeddings[movies] @ embeddings[history].T, stars)


def hated(model: Model, user: UserContext, factors: Floats, movies: Rows) -> Mask:
    """Those that the user disliked, that are like such movies, or that they would rate as low."""
    found = penalties(model.item_embeddings, user, movies) >= DISLIKE_WEIGHT * (3 - DISLIKED)
    if len(disliked := user.movies[user.stars <= DISLIKED]):
        found |= (movies[:, None] == disliked).any(axis=1)
    if model.dataset.stars_differ:
        # Someone who rates everything low still has a better half.
        limit = min(DISLIKED, float(model.factorization.typical @ factors))
        found |= model.factorization.movies.scores(factors, movies) < limit
    return found


@compiled(fastmath=True)
def _penalties(cosines: Floats, stars: Floats) -> Floats:
    penalties, f = np.empty(len(cosines), np.float32), np.float32
    for movie, own in enumerate(cosines):
        shortfall, weight = f(0), f(0.05)
        for place in range(len(stars)):
            closeness = max(own[place] - f(MIN_COSINE), f(0)) ** 2
            shortfall, weight = shortfall + closeness * (f(3) - stars[place]), weight + closeness
        short = float(shortfall / weight)
        penalties[movie] = DISLIKE_WEIGHT * max(short, 0) + HATE_WEIGHT * max(short - 1, 0)
    return penalties


@compiled(fastmath=True)
def penalty(movie: int, history: Rows, stars: Floats, built: Floats, added: Floats) -> float:
    """For one movie, from compiled code. `built` and `added` make up the embeddings."""
    history, stars = history[-MAX_HISTORY:], stars[-MAX_HISTORY:]
    if stars.min() > DISLIKED:
        return 0.0
    cosines = np.zeros((1, len(history)), np.float32)
    own = built[movie].copy() if movie < len(built) else added[movie - len(built)].copy()
    for place, other in enumerate(history):
        if other < len(built):
            cosines[0, place] = _dot(own, built[other])
        elif other < len(built) + len(added):
            cosines[0, place] = _dot(own, added[other - len(built)])
    return float(_penalties(cosines, stars)[0])


@compiled(nogil=True)
def of_users(cosines: Floats, users: Rows, starts: Offsets, movies: Rows, stars: Floats) -> Floats:
    """For one movie, given its cosine with every other, and the fields of `Ratings`."""
    found = np.empty(len(users), np.float32)
    for place, user in enumerate(users):
        own = slice(max(starts[user], starts[user + 1] - MAX_HISTORY), starts[user + 1])
        found[place] = _penalties(cosines[movies[own]].reshape(1, -1), stars[own].copy())[0]
    return found


@compiled(fastmath=True)
def _dot(one: Floats, other: Floats) -> np.float32:
    total = np.float32(0)
    for column in range(len(one)):
        total += one[column] * other[column]
    return total
