"""Lowering the movies that are like those which the user disliked.

No ranker learns this: in a log, those who hated a film still go on to rate its sequel.
"""

import numpy as np

from matinee.core.arrays import Floats, Mask, Offsets, Rows
from matinee.core.compiled import compiled
from matinee.core.scale import DISLIKED
from matinee.core.user import MAX_NAMED, UserContext
from matinee.index import tables
from matinee.index.tables import Table
from matinee.index.top_k import top_k
from matinee.models.model import Model

DISLIKE_WEIGHT, HATE_WEIGHT = 1.5, 10.5  # for each star under three, and for each under two
RECENT_WEIGHT, RECENT_HALF_LIFE = 5.0, 1.5  # for each star under DISLIKED; and in movies
MAX_HISTORY = 100  # of the latest movies, whose dislikes count
MIN_COSINE = 0.3  # the cosine from which two movies bear on each other


def hated(model: Model, user: UserContext, factors: Floats, movies: Rows) -> Mask:
    """Those that the user disliked, that are like such movies, or that they would rate as low."""
    _, rated, _, embeddings = model.movie_tables
    # Someone who rates everything low still has a better half.
    typical = float(model.factorization.typical @ factors)
    limit = min(DISLIKED, typical) if model.dataset.stars_differ else -np.inf
    return _hated(embeddings, rated, user.movies, user.stars, factors, limit, movies)


@compiled()
def _hated(
    embeddings: Table,
    rated: Table,
    history: Rows,
    stars: Floats,
    factors: Floats,
    limit: float,
    movies: Rows,
) -> Mask:
    found: Mask = penalties(embeddings, history, stars, movies) >= DISLIKE_WEIGHT * (3 - DISLIKED)
    predicted, disliked = tables.dots(rated, movies, factors), history[stars <= DISLIKED]
    for place, movie in enumerate(movies):
        found[place] |= predicted[place] < limit or movie in disliked
    return found


@compiled(fastmath=True)
def penalties(embeddings: Table, history: Rows, stars: Floats, movies: Rows) -> Floats:
    """How far the user's ratings of the movies like each of these fall short of indifference.

    The last few dislikes also count by themselves, since the network predicts more of the same.
    """
    found = np.zeros(len(movies), np.float32)
    history, stars = history[-MAX_HISTORY:], stars[-MAX_HISTORY:]
    if not len(stars) or stars.min() > DISLIKED:
        return found
    # With the disliked first and then the best loved, most movies are soon seen to have none.
    order = np.argsort(np.where(stars < 3, stars, 8 - stars))
    order = np.append(order, np.full(-len(order) % 4, order[-1]))
    rated, gaps = tables.take(embeddings, history[order]), np.float32(3) - stars[order]
    rated[len(stars) :] = 0
    asked, recent = tables.take(embeddings, movies), np.zeros(len(order), np.float32)
    for k, entry in enumerate(order[: np.count_nonzero(stars < DISLIKED)]):
        age = len(stars) - 1 - entry if len(stars) > MAX_NAMED else 0  # A few may have no order.
        recent[k] = RECENT_WEIGHT * (DISLIKED - stars[entry]) * 0.5 ** (age / RECENT_HALF_LIFE)
    for place in range(len(movies)):
        shortfall = weight = lately = np.float32(0)
        for k in range(0, len(order), 4):
            if gaps[k] <= 0 and shortfall <= 0:
                break
            a = b = c = d = np.float32(0)
            for i in range(asked.shape[1]):
                a += asked[place, i] * rated[k, i]
                b += asked[place, i] * rated[k + 1, i]
                c += asked[place, i] * rated[k + 2, i]
                d += asked[place, i] * rated[k + 3, i]
            a, b, c, d = _closeness(a), _closeness(b), _closeness(c), _closeness(d)
            shortfall += a * gaps[k] + b * gaps[k + 1] + c * gaps[k + 2] + d * gaps[k + 3]
            lately += a * recent[k] + b * recent[k + 1] + c * recent[k + 2] + d * recent[k + 3]
            weight += a + b + c + d
        found[place] = _penalty(shortfall, weight) + lately
    return found


@compiled(nogil=True)
def best(
    embeddings: Table, history: Rows, stars: Floats, movies: Rows, scores: Floats, count: int
) -> tuple[Rows, Floats]:
    """`top_k` after the penalties, which are worked out only for those that could be in it."""
    depth = count + count // 2 + 8
    while True:
        leaders, high = top_k(movies, scores, depth)
        found = top_k(leaders, high - penalties(embeddings, history, stars, leaders), count)
        if depth >= len(movies) or not count or found[1][-1] > high[-1]:
            return found
        depth *= 4


@compiled(fastmath=True)
def penalty(movie: int, history: Rows, stars: Floats, embeddings: Table) -> float:
    return float(penalties(embeddings, history, stars, np.full(1, movie, np.int32))[0])


@compiled(nogil=True)
def of_users(cosines: Floats, users: Rows, starts: Offsets, movies: Rows, stars: Floats) -> Floats:
    """For one movie, given its cosine with every other, and the fields of `Ratings`."""
    found = np.empty(len(users), np.float32)
    for place, user in enumerate(users):
        shortfall = weight = np.float32(0)
        for entry in range(max(starts[user], starts[user + 1] - MAX_HISTORY), starts[user + 1]):
            closeness = _closeness(cosines[movies[entry]])
            shortfall, weight = shortfall + closeness * (3 - stars[entry]), weight + closeness
        found[place] = _penalty(shortfall, weight)
    return found


@compiled(fastmath=True)
def _closeness(cosine: np.float32) -> np.float32:
    excess: np.float32 = max(cosine - np.float32(MIN_COSINE), np.float32(0))
    return excess * excess


@compiled(fastmath=True)
def _penalty(shortfall: np.float32, weight: np.float32) -> float:
    short = float(shortfall) / (float(weight) + 0.05)
    return DISLIKE_WEIGHT * max(short, 0.0) + HATE_WEIGHT * max(short - 1, 0.0)
