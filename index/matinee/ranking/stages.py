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

HEAD_QUANTILE = 0.03
"""A candidate that ends up below this share of them leaves the head, and competes in the tail.

More would order filtered lists a little better, but fewer of those would fit in a stored list.
"""

# NumPy and FAISS let go of the GIL dozens of times a call. Threads that took turns at each would
# pay for every switch, and evict each other's caches.
_ONE_AT_A_TIME = threading.Lock()


def candidates(model: Model, user: UserContext) -> tuple[Signals, Rows, Features]:
    """Stages 1 to 3 for the head, which also give the rankers their training examples."""
    signals = Signals(model, user)  # 1. User state: the towers' heads, factors and sparse sums.
    movies = retrieval.overall(signals)  # 2. Retrieve.
    return signals, movies, Features(signals, movies)  # 3. Features.


class Ranking:
    """The default order, for one user who has a history."""

    def __init__(self, model: Model, user: UserContext, wanted: Filter = NO_FILTER) -> None:
        self._model, self._user, self._listed = model, user, bool(wanted.movie_ids)
        with _ONE_AT_A_TIME:
            self.signals, movies, self.features = candidates(model, user)
            features, retrieved = self.features.of_reference, len(movies)
            if wanted.include_seen:  # These join the candidates, and move none of them.
                movies = np.concatenate((movies, np.setdiff1d(user.movies, movies)))
                features = np.vstack((features, self.features.of(movies[retrieved:])))
            scores = model.head_rankers.suited_to(user)(features)  # 4. Rank.
            penalties = dislikes.penalties(model.item_embeddings, user, movies)  # 5. Adjust.
            # Someone who dislikes nearly everything would find the tail no better.
            self._floor = _low(scores[:retrieved]) - _low(penalties[:retrieved])
            scores -= penalties
            kept = scores >= self._floor
            self.head, self._head_scores = movies[kept], scores[kept]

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
        model, user, ranker = (
            self._model,
            self._user,
            self._model.tail_rankers.suited_to(self._user),
        )
        movies = retrieval.among(self.signals, allowed, listed=self._listed)  # 2. Retrieve.
        features = self.features.of(movies)  # 3. Features.
        scores = ranker(features)  # 4. Rank.
        # 5. Adjust.
        movies, scores = dislikes.best(model.item_embeddings, user, movies, scores, count)
        best = ranker(self.features.of_reference).max()
        return movies, self._floor - np.logaddexp(0, best - scores)  # in order, below the head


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


def _low(values: Floats) -> np.float32:
    low: np.float32 = np.sort(values)[int(HEAD_QUANTILE * len(values))]
    return low
