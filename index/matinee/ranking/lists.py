"""Recommend: from a query to a page, out of what the build stored or else live."""

import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce
from operator import or_

from matinee.core import filters
from matinee.core.arrays import Floats, Mask, Rows, without
from matinee.core.catalog import Catalog
from matinee.core.user import UserContext, in_session
from matinee.models.model import Model
from matinee.models.trends import Fallback
from matinee.ranking import (
    few_likes,
    groups,
    heads,
    paging,
    promotions,
    related,
    stages,
    strategies,
)
from matinee.ranking.batch import Batch
from matinee.ranking.exploration import trial_places, with_trials
from matinee.ranking.head_cache import HeadCache
from matinee.ranking.live_trends import LiveTrends, Viewer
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
        self.heads = HeadCache()

    def page(self, query: Query, batch: Batch | None = None) -> Page:
        check(query)
        catalog = self._catalog
        served, elsewhere = paging.decode(query.page_token) if query.page_token else ([], [])
        size, earlier = min(list_size(query.size), paging.DEPTH - len(served)), []
        allowed = filters.allowed(catalog, query.filter)
        if served:
            earlier, allowed = catalog.known(served), without(allowed, catalog.known(elsewhere))
        if batch and batch.distinct:
            allowed = allowed & batch.free(catalog, earlier)
        now = query.as_of if query.as_of is not None else batch.now if batch else time.time()
        # One more than asked for tells whether there is another page.
        asked, plain = (self._live.at(now), allowed, earlier, size + 1), query.plain
        page = self._stored(query, now, *asked) if plain else None
        if page is None:
            members = self._members(query, now, batch)
            page = self._from_head(query, members[0], *asked) if plain else None
            page = page or self._scored(query, members, *asked)
        movies, scores, personalized, reasons, promoted, _, token = page
        more, movies, ids = len(movies) > size, movies[:size], catalog.ids
        shown = [ids[movie] for movie in movies.tolist()]
        if more and len(served) + size < paging.DEPTH:
            token = paging.encode(served + shown, elsewhere)
        if batch and batch.distinct:
            batch.take(token, served + shown, elsewhere, shown, [ids[movie] for movie in promoted])
        unknown = catalog.unknown([each[0] for each in query.history]) if query.history else ()
        return Page(movies, scores[:size], personalized, reasons[:size], promoted, unknown, token)

    def _stored(
        self, query: Query, now: float, live: Live, allowed: Mask, served: list[int], count: int
    ) -> Page | None:
        """For a user who comes back unchanged, if enough of their list is stored."""
        model, row = self._model, self._users.unchanged_row(query.user_id)
        if row is None or query.history or query.profile:
            return None
        ratings = model.dataset.ratings
        if in_session(ratings.times.item(ratings.starts.item(row + 1) - 1), now):
            return None
        viewer = heads.stored_viewer(model, row) if live.trends.moved or live.trials else None
        found = heads.stored(model, row, viewer, live.trends, allowed, served, count)
        return found and _with_trials(query, found, viewer, live, allowed, served)

    def _from_head(
        self,
        query: Query,
        ranking: Ranking,
        live: Live,
        allowed: Mask,
        served: list[int],
        count: int,
    ) -> Page | None:
        """What `_scored` would give, if the user's head has enough."""
        if not len(ranking.user.movies):
            return None
        rest = without(allowed, served) if served else allowed
        viewer = ranking.viewer if live.trends.moved or live.trials else None
        movies, scores, _ = heads.best(
            ranking.head[:2], viewer, live.trends, rest, count, in_session=ranking.user.in_session
        )
        if len(movies) < count:
            return None
        return _with_trials(query, (movies, scores), viewer, live, allowed, served)

    def _members(self, query: Query, now: float, batch: Batch | None) -> list[Ranking]:
        """Each of those who will watch, in an order that does not depend on the request's."""
        if not query.with_user_ids:
            return [self._member(query, now, batch)]
        others = query._replace(history=(), profile=None)
        return [
            self._member(
                query if each == query.user_id else others._replace(user_id=each), now, batch
            )
            for each in sorted({query.user_id, *query.with_user_ids})
        ]

    def _member(self, query: Query, now: float, batch: Batch | None) -> Ranking:
        user_id, history, profile = query.user_id, query.history, query.profile
        if batch:
            key = self, user_id, now, tuple(history), profile
            return batch.ranking(key, partial(self._member, query, now, None))
        stamp = None if history or profile else self._users.stamp(user_id)
        if stamp and (ranking := self.heads.get(user_id, stamp, now)):
            return ranking
        user = self._users.context(self._catalog, user_id, now, history, profile)
        ranking = Ranking(self._model, few_likes.out_of_session(self._model, user))
        # A write that came meanwhile would file this under a stamp that an erasure could restore.
        kept = stamp and len(user.movies) and not query.strategy
        if kept and stamp == self._users.stamp(user_id):
            self.heads.put(user_id, stamp, now, ranking)
        return ranking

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
                allowed = allowed & member.unseen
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
        strategy, order = self._order(query, members[0], trends)
        if len(members) > 1:
            orders = [(strategy, order), *(self._order(query, own, trends) for own in members[1:])]
            # A guest of whom nothing is known has no say.
            orders = [each for each in orders if each[0].personal] or orders[:1]
            strategy = orders[0][0]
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


def _with_trials(
    query: Query,
    found: tuple[Rows, Floats],
    viewer: Viewer | None,
    live: Live,
    allowed: Mask,
    served: list[int],
) -> Page:
    if (
        viewer
        and live.trials
        and query.explore
        and (trials := live.trials.suited_to(viewer, allowed))
    ):
        found = with_trials(*found, trials, served, trial_places(served, len(found[0])))[:2]
    return Page(*found)


def _has_trials(query: Query, members: list[Ranking]) -> bool:
    """Only a user's own default list has them."""
    plain = not (query.strategy or query.filter.movie_ids or query.like_movie_id)
    return plain and len(members) == 1 and len(members[0].user.movies) > 0


def _hated(members: Sequence[Ranking], movies: Rows) -> Mask:
    """By any of them."""
    return reduce(or_, [member.hated(movies) for member in members])
