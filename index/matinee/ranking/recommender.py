"""Answers every question about movies and users: from what the build stored, or else live."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from matinee.core import filters
from matinee.core.arrays import Floats, Mask, Rows, without
from matinee.core.catalog import Catalog
from matinee.core.errors import InvalidRequestError, NotFoundError, quoted
from matinee.core.events import Event, Kind
from matinee.core.filters import NO_FILTER, Filter
from matinee.core.user import Profile, UserContext, in_session
from matinee.models.embeddings import user_embedding
from matinee.models.model import Model
from matinee.models.trends import Fallback
from matinee.ranking import paging, stages, stored, strategies
from matinee.ranking.exploration import Trials, with_trials
from matinee.ranking.live_trends import LiveTrends
from matinee.ranking.query import MAX_COUNT, Page, Query, Strategy, list_size
from matinee.ranking.reasons import FOR_VARIETY, Explainer
from matinee.ranking.stages import Ranking
from matinee.ranking.strategies import Order


class UserSource(Protocol):
    """The users as they are now, which `matinee.online` keeps up with the log."""

    present: Mask  # the version's users who have not been erased

    def unchanged_row(self, user_id: str) -> int | None:
        """The user's row, if nothing about them has changed since the build."""

    def known(self, catalog: Catalog, user_id: str) -> UserContext:
        """Or else `NotFoundError`."""

    def context(
        self,
        catalog: Catalog,
        user_id: str,
        now: float = math.inf,
        history: Sequence[Event] = (),
        profile: Profile | None = None,
    ) -> UserContext:
        """The user, who may be unknown, with `history` added and `profile` laid over their own."""


class Live(NamedTuple):
    """What everyone's events since the build come to, at one moment."""

    trends: LiveTrends
    trials: Trials | None

    def at(self, now: float) -> "Live":
        return self


class LiveSource(Protocol):
    def at(self, now: float) -> Live: ...


class Favorite(NamedTuple):
    movie: int
    rating: float
    seen: bool


class Recommender:
    """Takes ids, and answers in rows of its own `catalog`. Safe to call from many threads."""

    def __init__(
        self,
        model: Model,
        users: UserSource,
        catalog: Catalog | None = None,
        live: LiveSource | None = None,
    ) -> None:
        self.model, self._users = model, users
        if catalog is None:
            catalog = Catalog(model.dataset, model.attribute_index, model.search_keys)
        self.catalog = catalog
        self._live = live or Live(LiveTrends.as_built(model), None)

    def with_catalog(self, catalog: Catalog) -> "Recommender":
        model, rows = self.model, catalog.changed_since(self.catalog)
        if len(rows := rows[rows >= len(model.dataset.movies.ids)]):
            model = model.with_movies(rows, map(catalog.__getitem__, rows.tolist()))
        return Recommender(model, self._users, catalog, self._live)

    def warm(self) -> None:
        """Load the compiled loops and fill the caches, so that the first call is as fast as any."""
        dataset = self.model.dataset
        user_id = dataset.users.ids[dataset.ratings.lengths.argmax()]
        disliked = Event(dataset.movies.ids[0], Kind.DISLIKE)
        self.recommend(Query(user_id, as_of=math.inf))
        self.recommend(Query(user_id, MAX_COUNT))
        self.model.content([self.catalog[0]], self.model.item_embeddings.table)
        for strategy in Strategy:
            self.recommend(Query(user_id, strategy=strategy, history=[disliked]))

    def recommend(self, query: Query) -> Page:
        if not 0 <= query.diversity <= 1:
            raise InvalidRequestError(f"diversity {query.diversity:g} is not from 0 to 1")
        served = paging.decode(query.page_token) if query.page_token else []
        size = min(list_size(query.size), paging.DEPTH - len(served))
        now = time.time() if query.as_of is None else query.as_of
        # One more than asked for tells whether there is another page.
        asked = self._live.at(now), self.catalog.known(served) if served else [], size + 1
        row = self._stored_row(query, now)
        page = None if row is None else self._stored(query, row, *asked)
        movies, scores, personalized, reasons, _, _ = page or self._scored(query, now, *asked)
        token = ""
        if len(movies) > size and len(served) + size < paging.DEPTH:
            ids = self.catalog.ids
            token = paging.encode(served + [ids[movie] for movie in movies.tolist()[:size]])
        unknown = self.catalog.unknown(r.movie_id for r in query.history) if query.history else ()
        return Page(movies[:size], scores[:size], personalized, reasons[:size], unknown, token)

    def similar_items(
        self, movie_id: str, count: int, wanted: Filter = NO_FILTER
    ) -> tuple[Rows, Floats]:
        movie, index = self.catalog.row(movie_id), self.model.item_embeddings
        allowed, size = filters.allowed(self.catalog, wanted), list_size(count)
        found = self.model.precomputed.similar_items.first(movie, allowed, size)
        if len(found[0]) == size:
            return (
                index.merge_added(*found, index[movie], allowed, size)
                if len(index.added)
                else found
            )
        return index.search(index[movie], without(allowed, [movie]), size)

    def similar_users(
        self, user_id: str, count: int, strategy: Strategy
    ) -> list[tuple[str, float]]:
        if not strategy.personal:
            raise InvalidRequestError(f"users cannot be compared by STRATEGY_{strategy.name}")
        model, size, user = self.model, list_size(count), self._users.known(self.catalog, user_id)
        others = without(self._users.present, [] if user.row is None else [user.row])
        if strategy is Strategy.USER_CF:
            rows, scores = model.user_cf.similar_users(user, others, size)
        else:
            rows, scores = model.user_embeddings.search(
                user_embedding(*model.encode(user)), others, size
            )
        ids = model.dataset.users.ids
        return [(ids[row], score) for row, score in zip(rows, scores.tolist(), strict=True)]

    def favorite(
        self, user_id: str, wanted: Filter = NO_FILTER, *, unseen_only: bool = False
    ) -> Favorite:
        allowed = filters.allowed(self.catalog, wanted)
        if (row := self._users.unchanged_row(user_id)) is not None:
            movies, ratings = self.model.precomputed.favorites[row]
            if len(movies) and allowed[movie := movies.item(int(unseen_only))]:
                return Favorite(movie, ratings.item(int(unseen_only)), movie != movies.item(1))
        return self._live_favorite(user_id, allowed, unseen_only=unseen_only)

    def predict(self, user_id: str, movie_ids: Sequence[str]) -> Floats:
        model = self.model
        _, factors = model.encode(self._users.context(self.catalog, user_id))
        rows = np.array(
            [-1 if row is None else row for row in map(self.catalog.find, movie_ids)], np.int32
        )
        stars = model.factorization.movies.scores(factors, rows.clip(0))
        stars[rows < 0] = model.factorization.typical @ factors
        return model.dataset.scale.values(stars)

    def search(self, text: str, count: int, wanted: Filter = NO_FILTER) -> tuple[Rows, Floats]:
        size = list_size(count)
        if not text.strip():
            raise InvalidRequestError("the query is blank")
        found = self.catalog.search(text, filters.allowed(self.catalog, wanted))
        movies, scores = np.array(list(found), np.int32), np.array(list(found.values()), np.float32)
        best = np.lexsort((movies, -self.model.item_stats.counts[movies], -scores))[:size]
        return movies[best], scores[best]

    def _stored_row(self, query: Query, now: float) -> int | None:
        """The user's row, if their stored list applies."""
        if query.strategy or query.history or query.profile or query.diversity or query.explain:
            return None
        row = self._users.unchanged_row(query.user_id)
        if row is None or query.filter.include_seen or query.filter.movie_ids:
            return None
        ratings = self.model.dataset.ratings
        last = ratings.times.item(ratings.starts.item(row + 1) - 1)
        return None if in_session(last, now) else row

    def _stored(
        self, query: Query, row: int, live: Live, served: list[int], count: int
    ) -> Page | None:
        allowed = filters.allowed(self.catalog, query.filter)
        viewer = stored.viewer(self.model, row) if live.trends.moved or live.trials else None
        if not (found := stored.best(self.model, row, viewer, live.trends, allowed, served, count)):
            return None
        if viewer and live.trials and query.explore:
            trials = live.trials.suited_to(viewer, allowed)
            found = with_trials(*found, trials, served)[:2] if trials else found
        return Page(*found)

    def _scored(self, query: Query, now: float, live: Live, served: list[int], count: int) -> Page:
        model, catalog = self.model, self.catalog
        user = self._users.context(catalog, query.user_id, now, query.history, query.profile)
        allowed = filters.allowed(catalog, query.filter)
        if not query.filter.include_seen:
            allowed = without(allowed, user.seen)
        strategy, order = self._order(query, user, live.trends)
        movies, scores, varied = stages.next_page(
            model, order, allowed, served, count, query.diversity
        )
        new: list[int] = []
        if (
            live.trials
            and query.explore
            and isinstance(order, Ranking)
            and not query.filter.movie_ids
        ):
            trials = live.trials.suited_to(order.viewer, allowed)
            movies, scores, new = with_trials(movies, scores, trials, served)
        reasons = []
        if query.explain:
            why = Explainer(model, catalog, live.trends, user, query.filter)
            reasons = [
                why.new(movie)
                if movie in new
                else FOR_VARIETY
                if movie in varied
                else why(strategy, movie)
                for movie in movies.tolist()
            ]
        return Page(movies, scores, strategy.personal, reasons)

    def _order(self, query: Query, user: UserContext, trends: LiveTrends) -> tuple[Strategy, Order]:
        """The strategy asked for, or the nearest one that what we know of the user supports."""
        model, strategy, profile = self.model, query.strategy, user.profile
        if strategy is Strategy.POPULAR:
            return strategy, strategies.popular(model)
        if strategy is Strategy.TRENDING:
            return strategy, strategies.trending(trends)
        fallback = model.live_ranker.fallback
        stranger = strategies.for_stranger(model, trends, fallback)
        if len(user.movies):
            if strategy is Strategy.DEFAULT:
                return strategy, Ranking(model, user, query.filter, trends)
            if strategy is Strategy.NEURAL:
                return strategy, strategies.neural(model, user)
            if strategy is Strategy.USER_CF:
                return strategy, strategies.user_cf(model, user)
        elif strategy in (Strategy.DEFAULT, Strategy.NEURAL) and (
            profile.genres or any(model.towers.traits(profile))
        ):
            favorites = filters.in_genres(self.catalog, profile.genres) if profile.genres else None
            if strategy is Strategy.NEURAL:
                return strategy, strategies.neural(model, user, favorites)
            return strategy, strategies.for_profile(model, stranger, user, favorites)
        nearest = Strategy.POPULAR if fallback == Fallback.POPULAR else Strategy.TRENDING
        return nearest, stranger

    def _live_favorite(self, user_id: str, allowed: Mask, *, unseen_only: bool) -> Favorite:
        model, user = self.model, self._users.known(self.catalog, user_id)
        allowed = without(allowed, user.seen if unseen_only else [])
        if not allowed.any():
            raise NotFoundError(f"no movie is left for user {quoted(user_id)}")
        if (trusted := allowed & model.item_stats.trusted).any():
            allowed = trusted
        vectors, factors = model.encode(user)
        if model.dataset.stars_differ:
            movies, _ = model.factorization.movies.search(factors, allowed, 1)
        else:
            movies, _ = model.movie_vectors.search(vectors.query(in_session=False), allowed, 1)
        rating = model.dataset.scale.values(model.factorization.movies.scores(factors, movies))
        return Favorite(movies.item(), rating.item(), movies.item() in user.seen)
