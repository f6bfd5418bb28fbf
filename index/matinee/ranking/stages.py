"""How Recommend scores, in five stages:

    1. user state -> 2. retrieve -> 3. features -> 4. rank -> 5. adjust

The server, the stored lists, the rankers' training examples, `evaluate` and `export` all come here.

A list has a head and a tail. The head is the user's best candidates from the whole catalogue, which
a build can store. Where too few of those pass the filter, or the list is long, stages 2 to 5 run
again among the allowed movies, and give the tail. That has a ranker of its own, fitted to the whole
catalogue, since one that has seen only the best candidates scores other movies wildly. A caller's
own list needs no retrieval, so it is all tail.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows, without
from matinee.core.compiled import compiled
from matinee.core.user import UserContext
from matinee.index.sparse import EMPTY_ROW
from matinee.index.tables import dots
from matinee.index.top_k import top_k
from matinee.models.embeddings import user_embedding
from matinee.models.model import Model, MovieTables
from matinee.models.ranker import Weights, rank
from matinee.ranking import cold_start, dislikes, features, heads, retrieval, signals
from matinee.ranking.diversity import diversify
from matinee.ranking.live_trends import LiveTrends, Viewer
from matinee.ranking.signals import Signals, State
from matinee.ranking.strategies import Order

HEAD_QUANTILE = 0.02
"""A candidate that ends up below this share of them leaves the head, and competes in the tail.

More would order filtered lists a little better, but fewer of those would fit in a stored list.
"""


class Head(NamedTuple):
    movies: Rows  # best first
    scores: Floats
    floor: float  # which none of them scores below


class Retrieved(NamedTuple):
    """What it takes to score any movie for a user."""

    signals: Signals
    candidates: Rows
    moments: Floats  # of their signals
    head: Head


class Ranking:
    """The default order, for one user. Each part is worked out when it is first needed."""

    def __init__(self, model: Model, user: UserContext) -> None:
        self._model, self.user = model, user

    def light(self) -> Ranking:
        """A copy with only the head and the viewer, which are small enough to keep."""
        copy = Ranking(self._model, self.user)
        copy.head, copy.viewer = self.head, self.viewer
        return copy

    @cached_property
    def retrieved(self) -> Retrieved:
        # 1. User state: their history, through the towers and each of the other models.
        own = signals.of_user(self._model, self.user)
        # 2. Retrieve: what each source puts forward.
        if len(candidates := retrieval.overall(self._model, self.user, own)):
            return Retrieved(own, candidates, *self._rank(own, candidates, len(candidates)))
        # They have seen everything, so their own movies give the scale.
        moments, (_, _, floor) = self._rank(own, self.user.movies, len(self.user.movies))
        return Retrieved(own, self.user.movies, moments, Head(*EMPTY_ROW, floor))

    @cached_property
    def head(self) -> Head:
        return self.retrieved.head

    @cached_property
    def viewer(self) -> Viewer:
        user, own = self.user, self.retrieved.signals
        embedding = user_embedding(own.vectors, own.factors)
        return Viewer(user.movies, user.stars, user.evidence, embedding)

    @cached_property
    def unseen(self) -> Mask:
        return self.user.unseen(len(self._model.item_stats.counts))

    def __call__(
        self,
        allowed: Mask,
        count: int,
        trends: LiveTrends | None = None,
        *,
        include_seen: bool = False,
    ) -> tuple[Rows, Floats]:
        """The best `count` allowed movies, best first, and their scores."""
        head = self._head_with_seen if include_seen else self.head
        viewer = self.viewer if trends and trends.moved else None
        movies, scores, drop = heads.best(
            head[:2], viewer, trends, allowed, count, in_session=self.user.in_session
        )
        if len(movies) == count:
            return movies, scores
        rest = without(allowed, np.append(head.movies, movies))
        others = retrieval.among(self._model, self.user, self.retrieved.signals, rest)
        tail, lower = self.tail(others, count - len(movies))
        return np.concatenate((movies, tail)), np.concatenate((scores, lower + np.float32(drop)))

    def tail(self, movies: Rows, count: int) -> tuple[Rows, Floats]:
        """The best of `movies`, scored under the head's floor by their gap to the best of all."""
        movies, scores = self._best(movies, self._as_tail(movies), count)
        gaps = np.logaddexp(0, self._reference[1] - scores)  # a smooth max(0, gap)
        return movies, self.head.floor - gaps

    def direct(self, allowed: Mask, count: int, trends: LiveTrends) -> tuple[Rows, Floats]:
        """As a call does, for a list that needs no retrieval."""
        movies = np.flatnonzero(allowed).astype(np.int32)
        scores = self._as_tail(movies)
        if trends.moved:
            scores += trends.lifts(movies, in_session=self.user.in_session)
        return self._best(movies, scores, count)

    def features(self, movies: Rows) -> Floats:
        """(movies, FEATURES), to fit the rankers to."""
        own, _, moments, _ = self.retrieved
        found = signals.values(own.state, self._model.movie_tables, movies)
        return features.table_of(found, moments, own.context).T

    def hated(self, movies: Rows) -> Mask:
        """For any user, with a history or not."""
        if not len(self.user.movies):
            return np.zeros(len(movies), bool)
        return dislikes.hated(self._model, self.user, self.retrieved.signals.factors, movies)

    def _rank(self, own: Signals, movies: Rows, retrieved: int) -> tuple[Floats, Head]:
        model, user = self._model, self.user
        weights = model.head_rankers.suited_to(user).arrays
        about = own.state, own.context, own.theme, user.movies, user.stars
        moments, *head = _head(movies, retrieved, *about, model.movie_tables, weights)
        return moments, Head._make(head)

    @cached_property
    def _head_with_seen(self) -> Head:
        """These join the candidates, and move none of them."""
        own, movies, *_ = self.retrieved
        both = np.concatenate((movies, np.setdiff1d(self.user.seen, movies)))
        return self._rank(own, both, len(movies))[1]

    def _by_tail_ranker(self, movies: Rows) -> Floats:
        model, (own, _, moments, _) = self._model, self.retrieved
        weights = model.tail_rankers.suited_to(self.user).arrays
        return _scores(movies, own.state, own.context, moments, model.movie_tables, weights)

    @cached_property
    def _reference(self) -> tuple[float, float]:
        """The mean and the best of the candidates' scores by the tail's ranker."""
        scores = self._by_tail_ranker(self.retrieved.candidates).tolist()
        return sum(scores) / len(scores), max(scores)

    def _as_tail(self, movies: Rows) -> Floats:
        model, (own, candidates, *_) = self._model, self.retrieved
        scores = self._by_tail_ranker(movies)
        if (cold := model.content.is_cold(movies)).any():
            odds = cold_start.log_odds(model, self.user, own.state, candidates, movies[cold])
            scores[cold] = self._reference[0] + odds
        if len(own.theme):
            scores += model.item_embeddings.scores(own.theme, movies)
        return scores

    def _best(self, movies: Rows, scores: Floats, count: int) -> tuple[Rows, Floats]:
        user = self.user
        embeddings = self._model.item_embeddings.arrays
        return dislikes.best(embeddings, user.movies, user.stars, movies, scores, count)


@compiled(nogil=True)
def _head(
    movies: Rows,
    retrieved: int,
    state: State,
    context: tuple[float, float],
    theme: Floats,
    history: Rows,
    stars: Floats,
    tables: MovieTables,
    weights: Weights,
) -> tuple[Floats, Rows, Floats, float]:
    """The moments of the first `retrieved` movies, and then the fields of a `Head`."""
    # 3. Features: what each model says of a movie, beside what it says of the candidates.
    values = signals.values(state, tables, movies)
    moments = features.moments_of(np.ascontiguousarray(values[:, :retrieved]))
    # 4. Rank.
    scores = rank(features.table_of(values, moments, context), weights)
    # 5. Adjust: for dislikes and a few likes here, then for live trends, variety and trials.
    penalties = dislikes.penalties(tables[-1], history, stars, movies)
    if len(theme):
        penalties -= dots(tables[-1], movies, theme)
    # A penalty that nearly every candidate has would fall on the tail too, so it demotes none.
    floor = _low(scores[:retrieved]) - _low(penalties[:retrieved])
    scores -= penalties
    best, best_scores = top_k(movies, scores, int((scores >= floor).sum()))
    return moments, best, best_scores, float(floor)


@compiled(nogil=True)
def _scores(
    movies: Rows,
    state: State,
    context: tuple[float, float],
    moments: Floats,
    tables: MovieTables,
    weights: Weights,
) -> Floats:
    """Stages 3 and 4, for any movies."""
    return rank(features.table_of(signals.values(state, tables, movies), moments, context), weights)


@compiled()
def _low(values: Floats) -> np.float32:
    places = np.arange(len(values), dtype=np.int32)
    low: np.float32 = -top_k(places, -values, int(HEAD_QUANTILE * len(values)) + 1)[1][-1]
    return low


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
