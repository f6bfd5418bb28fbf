"""How Recommend scores, in five stages:

    1. user state -> 2. retrieve -> 3. features -> 4. rank -> 5. adjust

The server, the stored lists, the rankers' training examples, `evaluate` and `export` all come here.

A list has a head and a tail. The head is the user's best candidates from the whole catalogue, which
a build can store. Where too few of those pass the filter, or the list is long, stages 2 to 5 run
again among the allowed movies, and give the tail. That has a ranker of its own, fitted to the whole
catalogue, since one that has seen only the best candidates scores other movies wildly. A caller's
own list needs no retrieval, so it is all tail.
"""

import threading
from functools import cached_property
from typing import NamedTuple

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows, without
from matinee.core.user import UserContext
from matinee.index.top_k import top_k
from matinee.models.embeddings import user_embedding
from matinee.models.model import Model
from matinee.models.ranker import Rankers
from matinee.ranking import cold_start, dislikes, retrieval
from matinee.ranking.diversity import diversify
from matinee.ranking.features import Features
from matinee.ranking.live_trends import LiveTrends, Viewer
from matinee.ranking.signals import Signals
from matinee.ranking.strategies import Order

HEAD_QUANTILE = 0.02
"""A candidate that ends up below this share of them leaves the head, and competes in the tail.

More would order filtered lists a little better, but fewer of those would fit in a stored list.
"""

# NumPy and FAISS let go of the GIL dozens of times a call. Threads that took turns at each would
# pay for every switch, and evict each other's caches.
_ONE_AT_A_TIME = threading.Lock()


class Head(NamedTuple):
    movies: Rows
    scores: Floats
    floor: np.float32  # which none of them scores below


class Ranking:
    """The default order, for one user who has a history. It keeps what any list of theirs needs."""

    def __init__(self, model: Model, user: UserContext) -> None:
        self._model, self.user = model, user

    @cached_property
    def signals(self) -> Signals:
        # 1. User state: their history, through the towers and each of the other models.
        return Signals(self._model, self.user)

    @cached_property
    def viewer(self) -> Viewer:
        user, embedding = self.user, user_embedding(self.signals.vectors, self.signals.factors)
        return Viewer(user.movies.copy(), user.stars, user.evidence, embedding)

    @cached_property
    def candidates(self) -> Rows:
        # 2. Retrieve: what each source puts forward.
        return retrieval.overall(self.signals)

    @cached_property
    def features(self) -> Features:
        # 3. Features: what each model says of a movie, beside what it says of the candidates.
        return Features(self.signals, reference=self.candidates)

    def _score(self, movies: Rows, rankers: Rankers) -> tuple[Floats, Floats]:
        """The ranker's scores, and what to take off them."""
        # 4. Rank.
        scores = rankers.suited_to(self.user)(self.features.of(movies))
        # 5. Adjust: for dislikes and a few likes here, then for live trends, variety and trials.
        embeddings = self._model.item_embeddings
        penalties = dislikes.penalties(embeddings, self.user, movies)
        if (theme := self.signals.theme) is not None:
            penalties -= embeddings.scores(theme, movies)
        return scores, penalties

    def __call__(
        self,
        allowed: Mask,
        count: int,
        trends: LiveTrends | None = None,
        *,
        include_seen: bool = False,
    ) -> tuple[Rows, Floats]:
        """The best `count` allowed movies, best first, and their scores."""
        in_session = self.user.in_session
        with _ONE_AT_A_TIME:
            head, drop = self._head_with_seen if include_seen else self.head, 0.0
            if trends and trends.moved and len(head.movies):
                movies, scores, drop = trends.rerank(
                    head[:2], self.viewer, allowed, count, in_session=in_session
                )
            else:
                passed = allowed[head.movies]
                movies, scores = top_k(head.movies[passed], head.scores[passed], count)
            if len(movies) == count:
                return movies, scores
            rest = retrieval.among(self.signals, without(allowed, np.append(head.movies, movies)))
            tail, lower = self.tail(rest, count - len(movies))
            return np.concatenate((movies, tail)), np.concatenate(
                (scores, lower + np.float32(drop))
            )

    def direct(self, allowed: Mask, count: int, trends: LiveTrends) -> tuple[Rows, Floats]:
        """The same, for a list that needs no retrieval."""
        with _ONE_AT_A_TIME:
            movies = np.flatnonzero(allowed).astype(np.int32)
            scores = self._as_tail(movies)
            if trends.moved:
                scores += trends.lifts(movies, in_session=self.user.in_session)
            return top_k(movies, scores, count)

    def hated(self, movies: Rows) -> Mask:
        """For any user, with a history or not."""
        if not len(self.user.movies):
            return np.zeros(len(movies), bool)
        with _ONE_AT_A_TIME:
            return dislikes.hated(self._model, self.user, self.signals.factors, movies)

    @cached_property
    def head(self) -> Head:
        return self._head_of(self.candidates)

    @cached_property
    def _head_with_seen(self) -> Head:
        """These join the candidates, and move none of them."""
        movies = self.candidates
        return self._head_of(np.concatenate((movies, np.setdiff1d(self.user.seen, movies))))

    def _head_of(self, movies: Rows) -> Head:
        retrieved = slice(len(self.candidates))
        scores, penalties = self._score(movies, self._model.head_rankers)
        # A penalty that nearly every candidate has would fall on the tail too, so it demotes none.
        floor = _low(scores[retrieved]) - _low(penalties[retrieved])
        kept = (scores := scores - penalties) >= floor
        return Head(movies[kept], scores[kept], floor)

    def _as_tail(self, movies: Rows) -> Floats:
        scores, penalties = self._score(movies, self._model.tail_rankers)
        if (cold := self._model.content.is_cold(movies)).any():
            odds = cold_start.log_odds(self.signals, self.candidates, movies[cold])
            scores[cold] = self._candidates_as_tail.mean() + odds
        return scores - penalties

    @cached_property
    def _candidates_as_tail(self) -> Floats:
        return self._model.tail_rankers.suited_to(self.user)(self.features.of(self.candidates))

    def tail(self, movies: Rows, count: int) -> tuple[Rows, Floats]:
        """The best of `movies`, scored under the head's floor by their gap to the best of all."""
        movies, scores = top_k(movies, self._as_tail(movies), count)
        best = self._candidates_as_tail.max()
        return movies, self.head.floor - np.logaddexp(0, best - scores)  # a smooth max(0, gap)


def next_page(
    model: Model,
    order: Order,
    allowed: Mask,
    served: list[int],
    promoted: list[int],
    count: int,
    diversity: float,
) -> tuple[Rows, Floats, Rows]:
    """For every strategy: variety, and leaving out the earlier pages and the `promoted`.

    Gives the movies, their scores, and those of them that are there only for variety.
    """
    taken = served + promoted
    if diversity:
        embeddings = model.item_embeddings
        movies, scores, ranks = diversify(order, allowed, taken, embeddings, diversity, count)
        return movies, scores, movies[ranks >= 2 * (len(served) + count)]
    movies, scores = order(allowed, len(taken) + count)
    if taken:
        fresh = without(allowed, taken)[movies]
        movies, scores = movies[fresh], scores[fresh]
    return movies[:count], scores[:count], movies[:0]


def _low(values: Floats) -> np.float32:
    low: np.float32 = np.sort(values)[int(HEAD_QUANTILE * len(values))]
    return low
