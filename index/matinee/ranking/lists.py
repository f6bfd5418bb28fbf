"""Recommend: from a query to a page, out of what the build stored or else live."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from matinee.core import filters
from matinee.core.arrays import Mask, Rows, without
from matinee.core.catalog import Catalog
from matinee.core.user import UserContext, in_session
from matinee.models.model import Model
from matinee.models.trends import Fallback
from matinee.ranking import groups, paging, promotions, related, stages, stored, strategies
from matinee.ranking.batch import Batch
from matinee.ranking.exploration import trial_places, with_trials
from matinee.ranking.live_trends import LiveTrends
from matinee.ranking.newest import Newest
from matinee.ranking.query import Page, Query, Strategy, check, list_size
from matinee.ranking.reasons import FOR_VARIETY, Explainer
from matinee.ranking.sources import Live, LiveSource, UserSource
from matinee.ranking.stages import Ranking
from matinee.ranking.strategies import Order
from matinee.ranking.unfinished import Unfinished


class Lists:
    """Safe to call from many threads."""

    def __init__(self, model: Model, catalog: Catalog, users: UserSource, live: LiveSource) -> None:
        self._model, self._catalog, self._users, self._live = model, catalog, users, live

    def page(self, query: Query, batch: Batch | None = None) -> Page:
        check(query)
        catalog = self._catalog
        served, elsewhere = paging.decode(query.page_token) if query.page_token else ([], [])
        size, earlier = min(list_size(query.size), paging.DEPTH - len(served)), list[int]()
        allowed = filters.allowed(catalog, query.filter)
        if served:
            earlier, allowed = catalog.known(served), without(allowed, catalog.known(elsewhere))
        if batch and batch.distinct:
            allowed = allowed & ~without(batch.taken(catalog), earlier)
        now = query.as_of if query.as_of is not None else batch.now if batch else time.time()
        # One more than asked for tells whether there is another page.
        asked = self._live.at(now), allowed, earlier, size + 1
        row = self._stored_row(query, now)
        page = None if row is None else self._stored(query, row, *asked)
        page = page or self._scored(query, self._members(query, now, batch), *asked)
        movies, token = page.movies[:size], ""
        shown = [catalog.ids[movie] for movie in movies.tolist()]
        if len(page.movies) > size and len(served) + size < paging.DEPTH:
            token = paging.encode(served + shown, elsewhere)
        if batch and batch.distinct:
            batch.take(shown, [catalog.ids[movie] for movie in page.promoted], token)
        unknown = catalog.unknown(each.movie_id for each in query.history) if query.history else ()
        scores, reasons = page.scores[:size], page.reasons[:size]
        return Page(movies, scores, page.personalized, reasons, page.promoted, unknown, token)

    def _stored_row(self, query: Query, now: float) -> int | None:
        """The user's row, if their stored list applies."""
        if query.strategy or query.history or query.profile or query.diversity or query.explain:
            return None
        if query.like_movie_id or query.promotions or query.with_user_ids:
            return None
        row = self._users.unchanged_row(query.user_id)
        if row is None or query.filter.include_seen or query.filter.movie_ids:
            return None
        ratings = self._model.dataset.ratings
        last = ratings.times.item(ratings.starts.item(row + 1) - 1)
        return None if in_session(last, now) else row

    def _stored(
        self, query: Query, row: int, live: Live, allowed: Mask, served: list[int], count: int
    ) -> Page | None:
        model = self._model
        viewer = stored.viewer(model, row) if live.trends.moved or live.trials else None
        if not (found := stored.best(model, row, viewer, live.trends, allowed, served, count)):
            return None
        if viewer and live.trials and query.explore:
            trials = live.trials.suited_to(viewer, allowed)
            if trials:
                found = with_trials(*found, trials, served, trial_places(served, count))[:2]
        return Page(*found)

    def _members(self, query: Query, now: float, batch: Batch | None) -> list[Ranking]:
        """Each of those who will watch, in an order that does not depend on the request's."""

        def member(user_id: str) -> Ranking:
            own = (tuple(query.history), query.profile) if user_id == query.user_id else ((), None)

            def make() -> Ranking:
                return Ranking(self._model, self._users.context(self._catalog, user_id, now, *own))

            return batch.ranking((self, user_id, now, *own), make) if batch else make()

        return [member(user_id) for user_id in sorted({query.user_id, *query.with_user_ids})]

    def _scored(
        self,
        query: Query,
        members: list[Ranking],
        live: Live,
        allowed: Mask,
        served: list[int],
        count: int,
    ) -> Page:
        if not query.filter.include_seen and query.strategy is not Strategy.CONTINUE:
            for member in members:
                allowed = without(allowed, member.user.seen)
        hated = partial(_hated, members)
        strategy, order = self._shared_order(query, members, live.trends, hated)
        slots = [
            (each.position - 1, allowed & filters.allowed(self._catalog, each.filter))
            for each in query.promotions
        ]
        chosen = promotions.choose(slots, order, hated, served) if slots else {}
        promoted = [movie for movie, _ in chosen.values()]
        movies, scores, varied = stages.next_page(
            self._model, order, allowed, served, promoted, count, query.diversity
        )
        new: list[int] = []
        if live.trials and query.explore and _has_trials(query, members):
            trials = live.trials.suited_to(members[0].viewer, without(allowed, promoted))
            places = trial_places(served, count, chosen)
            movies, scores, new = with_trials(movies, scores, trials, served, places)
        if chosen:
            movies, scores = promotions.insert(movies, scores, chosen)
        reasons = []
        if query.explain:
            why = self._explainer(query, members, live.trends, movies[: count - 1])
            own = order.reason if isinstance(order, Newest | Unfinished) else lambda _: None
            far = set(varied.tolist())
            reasons = [
                why.new(movie)
                if movie in new
                else FOR_VARIETY
                if movie in far
                else own(movie) or why(strategy, movie)
                for movie in movies.tolist()[: count - 1]
            ]
        return Page(movies, scores, strategy.personal, reasons, promoted)

    def _shared_order(
        self,
        query: Query,
        members: list[Ranking],
        trends: LiveTrends,
        hated: Callable[[Rows], Mask],
    ) -> tuple[Strategy, Order]:
        """The one member's order or the group's, kept near a movie if the query names one."""
        orders = [self._order(query, member, trends) for member in members]
        # A guest of whom nothing is known has no say.
        orders = [each for each in orders if each[0].personal] or orders[:1]
        strategy, order = orders[0]
        if len(members) > 1:
            order = groups.together([own for _, own in orders], hated)
        if query.like_movie_id:
            movie = self._catalog.row(query.like_movie_id)
            order = related.near(self._model, movie, self._catalog.available, order)
        return strategy, order

    def _order(self, query: Query, ranking: Ranking, trends: LiveTrends) -> tuple[Strategy, Order]:
        """The strategy asked for, or the nearest one that what we know of the user supports."""
        model, strategy, user = self._model, query.strategy, ranking.user
        if strategy is Strategy.POPULAR:
            return strategy, strategies.popular(model)
        if strategy is Strategy.TRENDING:
            return strategy, strategies.trending(trends)
        if strategy is Strategy.NEWEST:
            return strategy, self._newest
        if strategy is Strategy.CONTINUE:
            finished = self._catalog.known(each.movie_id for each in query.history)
            events = self._users.events(self._catalog, query.user_id)
            return strategy, Unfinished(user, events, finished)
        if not len(user.movies):
            return self._without_history(strategy, user, trends)
        if strategy is Strategy.NEURAL:
            return strategy, strategies.neural(model, user)
        if strategy is Strategy.USER_CF:
            return strategy, strategies.user_cf(model, user)
        if query.filter.movie_ids or query.like_movie_id:
            return strategy, partial(ranking.direct, trends=trends)
        return strategy, partial(ranking, trends=trends, include_seen=query.filter.include_seen)

    def _without_history(
        self, strategy: Strategy, user: UserContext, trends: LiveTrends
    ) -> tuple[Strategy, Order]:
        model, profile = self._model, user.profile
        fallback = model.live_ranker.fallback
        stranger = strategies.for_stranger(model, trends, fallback)
        if strategy is not Strategy.USER_CF and (
            profile.genres or any(model.towers.traits(profile))
        ):
            favorites = filters.in_genres(self._catalog, profile.genres) if profile.genres else None
            if strategy is Strategy.NEURAL:
                return strategy, strategies.neural(model, user, favorites)
            return strategy, strategies.for_profile(model, stranger, user, favorites)
        return Strategy.POPULAR if fallback == Fallback.POPULAR else Strategy.TRENDING, stranger

    def _explainer(
        self, query: Query, members: list[Ranking], trends: LiveTrends, page: Rows
    ) -> Explainer:
        user = members[0].user if len(members) == 1 else None
        like = self._catalog.find(query.like_movie_id)
        return Explainer(self._model, self._catalog, trends, user, query.filter, page, like)

    @cached_property
    def _newest(self) -> Newest:
        return Newest(self._catalog, self._live.arrived, self._model.item_stats.counts)


def _has_trials(query: Query, members: list[Ranking]) -> bool:
    """Only a user's own default list has them."""
    plain = not (query.strategy or query.filter.movie_ids or query.like_movie_id)
    return plain and len(members) == 1 and len(members[0].user.movies) > 0


def _hated(members: Sequence[Ranking], movies: Rows) -> Mask:
    """By any of them."""
    return np.logical_or.reduce([member.hated(movies) for member in members])  # type: ignore[no-any-return]
