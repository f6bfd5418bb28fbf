"""Each strategy's order of all movies for one viewer. Filters only ever remove from an order."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeAlias

import numba
import numpy as np

from matinee.index.catalog import without
from matinee.index.dataset import Floats, Mask, Rows
from matinee.index.links import Tally, best
from matinee.index.model import Model
from matinee.index.ranker import features
from matinee.index.signals import Candidates, Signal, Signals, search_for
from matinee.index.viewer import Viewer


class Strategy(IntEnum):
    DEFAULT = 0
    NEURAL = 1
    USER_CF = 2
    POPULAR = 3
    TRENDING = 4

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")


Order: TypeAlias = Callable[[Mask, int], tuple[Rows, Floats]]
"""Gives the best `count` allowed movies, best first, and their scores."""

# NumPy and FAISS let go of the GIL dozens of times a call. Threads that took turns at each would
# pay for every switch, and evict each other's caches.
_TURN = threading.Lock()

DISLIKED = 2.5  # stars, and below
DISLIKE_WEIGHT, HATE_WEIGHT = 2.0, 10.0  # for each star under three, and for each under two
_RECALLED = 100  # of the latest movies, whose dislikes count
ALIKE = 0.3  # the cosine from which two movies bear on each other
FAVORITE_GENRE_BONUS = 3.0  # in log odds


@dataclass(frozen=True)
class Ranking:
    """The default order: the ranker's candidates, then the rest as the network has them."""

    signals: Signals
    candidates: Candidates
    scores: Floats

    def __call__(self, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        movies, unseen = self.candidates.movies, self.candidates.unseen
        keep = allowed[movies]
        chosen, scores = best(movies[keep], self.scores[keep], count)
        floor = self.scores[: unseen or None].min()
        if len(chosen) >= count and scores[count - 1] >= floor:
            return chosen, scores
        query, retrieval = self.candidates.query, self.signals.retrieval
        rest, cheap = retrieval.search(query, without(allowed, movies), count)
        below = np.logaddexp(0, retrieval.scores(query, movies[: unseen or None]).max() - cheap)
        chosen, scores = np.concatenate((chosen, rest)), np.concatenate((scores, floor - below))
        order = np.argsort(-scores, kind="stable")[:count]
        return chosen[order], scores[order]


def default(model: Model, viewer: Viewer, *, with_seen: bool = False) -> Ranking:
    """For a viewer with a history. Seen movies are ranked too if `with_seen`, and move no other."""
    ranker = model.rankers.visiting if viewer.visiting else model.rankers.returning
    with _TURN:
        candidates = model.signals.candidates(viewer, with_seen=with_seen)
        scores = ranker(features(candidates)) - _aversion(model.signals, viewer, candidates.movies)
    return Ranking(model.signals, candidates, scores)


def _aversion(signals: Signals, viewer: Viewer, movies: Rows) -> Floats | float:
    """How far the viewer's ratings of the movies like each of these fall short of indifference.

    No ranker learns this: in a log, those who hated a film still go on to rate its sequel.
    """
    stars, history = viewer.stars[-_RECALLED:], viewer.movies[-_RECALLED:]
    if stars.min() > DISLIKED:
        return 0.0
    return _penalties(signals.likeness[movies] @ signals.likeness[history].T, stars.copy())


@numba.njit(cache=True, fastmath=True)
def _penalties(cosines: Floats, stars: Floats) -> Floats:
    penalties, f = np.empty(len(cosines), np.float32), np.float32
    for movie, own in enumerate(cosines):
        shortfall, weight = f(0), f(0.05)
        for place in range(len(stars)):
            bearing = max(own[place] - f(ALIKE), f(0)) ** 2
            shortfall, weight = shortfall + bearing * (f(3) - stars[place]), weight + bearing
        short = float(shortfall / weight)
        penalties[movie] = DISLIKE_WEIGHT * max(short, 0) + HATE_WEIGHT * max(short - 1, 0)
    return penalties


def neural(model: Model, viewer: Viewer, favorites: Mask | None = None) -> Order:
    """The network alone, with a bonus for the movies in `favorites`."""
    retrieval = model.signals.retrieval
    query = search_for(model.signals.read(viewer), visiting=viewer.visiting)
    if favorites is None:
        return lambda allowed, count: retrieval.search(query, allowed, count)

    def order(allowed: Mask, count: int) -> tuple[Rows, Floats]:
        inside, high = retrieval.search(query, allowed & favorites, count)
        outside, low = retrieval.search(query, allowed & ~favorites, count)
        return best(
            np.concatenate((inside, outside)),
            np.concatenate((high + FAVORITE_GENRE_BONUS, low)),
            count,
        )

    return order


def user_cf(model: Model, viewer: Viewer) -> Order:
    """The neighbours' votes. Movies with none follow by popularity, scoring below 0."""
    neighbors, tally = model.signals.neighbors, Tally(len(model.rating_counts), 1)
    users, similarities = neighbors.around(viewer)
    tally.add(0, neighbors.votes, users, similarities[:, None])

    def order(allowed: Mask, count: int) -> tuple[Rows, Floats]:
        voted, votes = tally.best(0, allowed, count)
        rest, ratings = popular(model)(without(allowed, voted), count - len(voted))
        return np.concatenate((voted, rest)), np.concatenate((votes, -1 / (1 + ratings)))

    return order


def popular(model: Model) -> Order:
    """Scores are numbers of ratings."""
    return _chart(model.charts[0], model.rating_counts)


def trending(model: Model) -> Order:
    return _chart(model.charts[1], model.signals.common(Signal.TRENDING))


def _chart(chart: Rows, scores: Floats | Rows) -> Order:
    def order(allowed: Mask, count: int) -> tuple[Rows, Floats]:
        for depth in (4 * count, 100 * count, len(chart)):
            movies = chart[:depth][allowed.take(chart[:depth])]
            if len(movies) >= count:
                break
        return movies[:count], scores.take(movies[:count]).astype(np.float32)

    return order
