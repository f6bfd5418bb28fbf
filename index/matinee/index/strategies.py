"""Each strategy's order of all movies for one viewer. Filters only ever remove from an order."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from functools import partial
from typing import TypeAlias

import numpy as np

from matinee.index.catalog import without
from matinee.index.dataset import Floats, Mask, Rows
from matinee.index.dislikes import aversion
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

    @property
    def personal(self) -> bool:
        return self not in (Strategy.POPULAR, Strategy.TRENDING)


Order: TypeAlias = Callable[[Mask, int], tuple[Rows, Floats]]
"""Gives the best `count` allowed movies, best first, and their scores."""

# NumPy and FAISS let go of the GIL dozens of times a call. Threads that took turns at each would
# pay for every switch, and evict each other's caches.
_TURN = threading.Lock()

FAVORITE_GENRE_BONUS = 3.0  # in log odds


@dataclass(frozen=True)
class Ranking:
    """The default order: the ranker's candidates, then the rest as the network has them."""

    signals: Signals
    candidates: Candidates
    scores: Floats

    def __call__(self, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        movies, usual = self.candidates.movies, self.candidates.usual
        keep = allowed[movies]
        chosen, scores = best(movies[keep], self.scores[keep], count)
        floor = self.scores[usual].min()
        if len(chosen) >= count and scores[count - 1] >= floor:
            return chosen, scores
        query, retrieval = self.candidates.query, self.signals.retrieval
        rest, cheap = retrieval.search(query, without(allowed, movies), count)
        below = np.logaddexp(0, retrieval.scores(query, movies[usual]).max() - cheap)
        chosen, scores = np.concatenate((chosen, rest)), np.concatenate((scores, floor - below))
        order = np.argsort(-scores, kind="stable")[:count]
        return chosen[order], scores[order]


def default(model: Model, viewer: Viewer, *, with_seen: bool = False) -> Ranking:
    """For a viewer with a history. Seen movies are ranked too if `with_seen`, and move no other."""
    ranker = model.rankers.visiting if viewer.visiting else model.rankers.returning
    with _TURN:
        candidates = model.signals.candidates(viewer, with_seen=with_seen)
        penalties = aversion(model.signals.likeness, viewer, candidates.movies)
        scores = ranker(features(candidates)) - penalties
    return Ranking(model.signals, candidates, scores)


def neural(model: Model, viewer: Viewer, favorites: Mask | None = None) -> Order:
    """The network alone, with a bonus for the movies in `favorites`."""
    retrieval = model.signals.retrieval
    query = search_for(model.signals.read(viewer), visiting=viewer.visiting)
    if favorites is None:
        return partial(retrieval.search, query)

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
    return _chart(model.charts.popular, model.rating_counts)


def trending(model: Model) -> Order:
    return _chart(model.charts.trending, model.signals.common(Signal.TRENDING))


def _chart(chart: Rows, scores: Floats | Rows) -> Order:
    def order(allowed: Mask, count: int) -> tuple[Rows, Floats]:
        for depth in (4 * count, 100 * count, len(chart)):
            movies = chart[:depth][allowed.take(chart[:depth])]
            if len(movies) >= count:
                break
        return movies[:count], scores.take(movies[:count]).astype(np.float32)

    return order
