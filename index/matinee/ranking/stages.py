"""How Recommend scores, in five stages:

    1. user state -> 2. retrieve -> 3. features -> 4. rank -> 5. adjust

The server, the stored lists, the rankers' training examples, `evaluate` and `export` all come here.

A list has a head and a tail. The head is the user's best candidates from the whole catalogue, which
a build can store. Where too few of those pass the filter, or the list is long, the stages run again
among the allowed movies, and give the tail. That has a ranker of its own, since one that has only
ever seen the best candidates scores other movies wildly.
"""

import threading

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows, without
from matinee.core.catalog import NO_FILTER, Filter
from matinee.core.user import UserContext
from matinee.index.top_k import top_k
from matinee.models.model import Model
from matinee.ranking import dislikes, paging, retrieval
from matinee.ranking.diversity import diversify
from matinee.ranking.features import Features
from matinee.ranking.signals import Signals
from matinee.ranking.strategies import Order

HEAD_QUANTILE = 0.1
"""Candidates that end up below this share of them compete in the tail, on equal terms.

More would order filtered lists a little better, but fewer of those would fit in a stored list.
"""

# NumPy and FAISS let go of the GIL dozens of times a call. Threads that took turns at each would
# pay for every switch, and evict each other's caches.
_ONE_AT_A_TIME = threading.Lock()


class Ranking:
    """The default order, for one user who has a history."""

    def __init__(self, model: Model, user: UserContext, wanted: Filter = NO_FILTER) -> None:
        self._model, self._user, self._listed = model, user, bool(wanted.movie_ids)
        with _ONE_AT_A_TIME:
            self.signals, movies, self.features = candidates(model, user)  # 1 to 3
            ranker = model.head_rankers.suited_to(user)
            scores = ranker(self.features.of_reference)  # 4. Rank.
            self._floor = np.sort(scores)[int(HEAD_QUANTILE * len(scores))]
            if wanted.include_seen and len(seen := np.setdiff1d(user.movies, movies)):
                movies = np.concatenate((movies, seen))
                scores = np.concatenate((scores, ranker(self.features.of(seen))))
            scores -= dislikes.penalties(model.item_embeddings, user, movies)  # 5. Adjust.
            good = scores >= self._floor
            self.head, self._head_scores = movies[good], scores[good]

    def __call__(self, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        """The best `count` allowed movies, best first, and their scores."""
        passed = allowed[self.head]
        movies, scores = top_k(self.head[passed], self._head_scores[passed], count)
        if len(movies) == count:
            return movies, scores
        with _ONE_AT_A_TIME:
            more, lower = self._tail(without(allowed, self.head), count - len(movies))
        return np.concatenate((movies, more)), np.concatenate((scores, lower))

    def _tail(self, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        model, user = self._model, self._user
        movies = retrieval.among(self.signals, allowed, listed=self._listed)  # 2. Retrieve.
        features = self.features.of(movies)  # 3. Features.
        ranker = model.tail_rankers.suited_to(user)
        scores = ranker(features)  # 4. Rank.
        scores -= dislikes.penalties(model.item_embeddings, user, movies)  # 5. Adjust.
        movies, scores = top_k(movies, scores, count)
        # In the same order, but below the whole head.
        return movies, self._floor - np.logaddexp(
            0, ranker(self.features.of_reference).max() - scores
        )


def candidates(model: Model, user: UserContext) -> tuple[Signals, Rows, Features]:
    """The stages before ranking, which also give the rankers their training examples."""
    signals = Signals(model, user)  # 1. User state: the towers, factors and sparse sums.
    movies = retrieval.overall(signals)  # 2. Retrieve.
    if not len(movies):
        movies = user.movies
    return signals, movies, Features(signals, movies)  # 3. Features.


def next_page(
    model: Model, order: Order, allowed: Mask, served: list[int], count: int, diversity: float
) -> tuple[Rows, Floats]:
    """The last of stage 5, for every strategy: variety, and leaving out the earlier pages."""
    if diversity:
        pool = order(allowed, paging.DEPTH)[0]
        return diversify(pool, served, model.item_embeddings, diversity, count)
    movies, scores = order(allowed, len(served) + count)
    if served:
        fresh = np.isin(movies, served, invert=True)
        movies, scores = movies[fresh], scores[fresh]
    return movies[:count], scores[:count]
