"""The trends at one moment, and what their change since the build does to the head of a list.

A head is scored with the build's trends, so that a build can store it. Here each of its movies
gets a *lift*, which is the same for everyone. The movies that are now trending join it as *risers*,
scored by their trends and by how well they fit the user's embedding.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Codes, Floats, Mask, Rows, Times
from matinee.core.compiled import compiled
from matinee.index.tables import Table
from matinee.index.top_k import IN_ORDER, top_k, top_k_allowed
from matinee.models.item_stats import first_allowed
from matinee.models.model import Model
from matinee.models.trends import Pace
from matinee.ranking.dislikes import penalty

RISERS = 40
MIN_LIVE = 0.5  # recent likes since the build, from which a movie can be a riser
SORTED = 2000  # movies of a trend's order, that are kept
LIFTS, RISER_TERMS, RISER_VECTORS = (
    4,
    3,
    2,
)  # the features, in the order of a `LiveRanker`'s weights


class Viewer(NamedTuple):
    """As much of a user as a stored list needs."""

    movies: Rows
    stars: Floats
    evidence: Codes
    embedding: Floats


class LiveTrends:
    """Never changes. A movie that was added after it was made has no likes."""

    def __init__(
        self,
        model: Model,
        counts: Floats,
        live: Rows,
        live_shares: Times,
        fans: Callable[[Rows], Floats],
    ) -> None:
        """`counts` are (paces, movies). `live` are the movies with likes since the build, which are
        `live_shares` of all. `fans` gives the mean embedding of each one's, less everyone's.
        """
        self._model, self.counts, self._live_share = model, counts, live_shares.item(Pace.FAST)
        both = np.log1p(counts[Pace.FAST :, live]).sum(axis=0)
        best = top_k(np.arange(len(live), dtype=np.int32), both, RISERS)[0]
        self.risers, self._fans = live[best], fans(live[best])
        self.moved = bool(live_shares[Pace.FAST :].any())
        """Whether anything has happened since the build that bears on personal lists."""
        self.timed = bool(live_shares.any() or len(model.item_stats.time_percentiles))
        self._orders: dict[Pace, tuple[Rows, Floats]] = {}
        self._tables: dict[bool, tuple[Any, ...]] = {}

    @classmethod
    def as_built(cls, model: Model) -> LiveTrends:
        return cls(
            model,
            model.trends.counts,
            np.zeros(0, np.int32),
            np.zeros(len(Pace)),
            lambda _: model.user_embeddings.table[:0],
        )

    def best(self, pace: Pace, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        """An `Order`. Scores are log(1 + recent likes)."""
        order, scores = self._order(pace)
        if len(scores) == len(allowed) or order.max() < len(allowed):
            movies = first_allowed(order, allowed, count)
            if len(movies) == count:
                return movies, scores.take(movies)
        scores = np.pad(scores, (0, max(len(allowed) - len(scores), 0)))
        return top_k_allowed(IN_ORDER, scores[: len(allowed)], allowed, count, -1.0)

    def leaders(self, count: int) -> Rows:
        return self._order(Pace.PUBLIC)[0][:count]

    def lift_features(self, movies: Rows | slice) -> Floats:
        """(LIFTS, movies). All are 0 until something happens."""
        now = np.log1p(self._capped[:, movies])
        built = np.log1p(_padded(self._model.trends.counts, self.counts)[Pace.FAST :, movies])
        return np.vstack((now - built, np.float32(self._live_share) * now))

    @cached_property
    def riser_features(self) -> tuple[Floats, Floats]:
        """(RISER_TERMS, risers); and (RISER_VECTORS, risers, width), to match with an embedding."""
        terms = np.vstack(
            (np.ones(len(self.risers), np.float32), np.log1p(self._capped[:, self.risers]))
        )
        vectors, own = np.zeros_like(self._fans), self._model.movie_vectors[self.risers][:, :-1]
        vectors[:, : own.shape[1]] = own  # An embedding starts with the `later` head.
        return terms, np.stack((vectors, self._fans))

    def lifts(self, movies: Rows, *, in_session: bool) -> Floats:
        lifts = self._table(in_session)[0]
        return np.where(movies < len(lifts), lifts.take(movies, mode="clip"), np.float32(0))

    def rerank(
        self,
        head: tuple[Rows, Floats],
        viewer: Viewer,
        allowed: Mask,
        count: int,
        *,
        in_session: bool,
    ) -> tuple[Rows, Floats, float]:
        """The best of the head and the risers, their scores, and how far the tail must drop."""
        return _rerank(*head, *viewer, allowed, count, *self._table(in_session))  # type: ignore[arg-type]

    @cached_property
    def _capped(self) -> Floats:
        """The rankers have seen no trend far past the strongest of the build."""
        most = 2 * self._model.trends.counts[Pace.FAST :].max(axis=1, keepdims=True) + 10
        capped: Floats = np.minimum(self.counts[Pace.FAST :], most)
        return capped

    def _order(self, pace: Pace) -> tuple[Rows, Floats]:
        if pace not in self._orders:
            scores = np.log1p(self.counts[pace])
            rows = np.arange(len(scores), dtype=np.int32)
            self._orders[pace] = top_k(rows, scores, SORTED)[0], scores
        return self._orders[pace]

    def _table(self, in_session: bool) -> tuple[Any, ...]:
        if (table := self._tables.get(in_session)) is None:
            ranker, embeddings = self._model.live_ranker, self._model.item_embeddings
            weights = ranker.in_session if in_session else ranker.returning
            of_lifts, of_terms, of_vectors = np.split(weights, [LIFTS, LIFTS + RISER_TERMS])
            lifts, (terms, vectors) = (
                of_lifts @ self.lift_features(slice(None)),
                self.riser_features,
            )
            places = np.zeros(len(lifts), np.uint8)
            places[self.risers] = np.arange(1, len(self.risers) + 1)
            table = self._tables[in_session] = (
                lifts,
                places,
                self.risers,
                lifts[self.risers] + of_terms @ terms,
                np.tensordot(of_vectors, vectors, 1),
                embeddings.arrays,
            )
        return table


def _padded(counts: Floats, like: Floats) -> Floats:
    more = like.shape[1] - counts.shape[1]
    return np.pad(counts, ((0, 0), (0, more))) if more else counts


@compiled(fastmath=True)
def _rerank(
    head: Rows,
    head_scores: Floats,
    history: Rows,
    stars: Floats,
    evidence: Codes,
    embedding: Floats,
    allowed: Mask,
    count: int,
    lifts: Floats,
    places: Codes,  # of each movie among the risers, from 1
    risers: Rows,
    riser_scores: Floats,
    riser_vectors: Floats,
    embeddings: Table,
) -> tuple[Rows, Floats, float]:
    movies = np.empty(len(head) + len(risers) + 1, np.int32)
    scores, taken = np.empty(len(movies), np.float32), np.zeros(len(risers) + 1, np.bool_)
    size, floor = 0, np.float32(1e30)
    for place, movie in enumerate(head):
        known = movie < len(lifts)
        movies[size], scores[size] = movie, head_scores[place] + (lifts[movie] if known else 0)
        floor, taken[places[movie] if known else 0] = min(floor, scores[size]), True
        size += allowed[movie]
    for place, movie in enumerate(history):
        if movie < len(places) and evidence[place] >= Evidence.WATCHED.value:
            taken[places[movie]] = True
    best, best_scores = top_k(movies[:size], scores[:size], count)
    bar, usual, size = (
        best_scores[-1] if len(best) == count else floor,
        head_scores.mean(),
        len(best),
    )
    movies[:size], scores[:size] = best, best_scores
    for place, movie in enumerate(risers):
        if not taken[place + 1] and movie < len(allowed) and allowed[movie]:
            score = usual + riser_scores[place]
            for column in range(len(embedding)):
                score += riser_vectors[place, column] * embedding[column]
            if score > bar:
                movies[size], scores[size] = (
                    movie,
                    score - penalty(movie, history, stars, embeddings),
                )
                size += scores[size] > bar
    if size > len(best):
        best, best_scores = top_k(movies[:size], scores[:size], count)
    return best, best_scores, min(float(floor - head_scores.min()), 0.0)
