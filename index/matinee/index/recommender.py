"""The one scoring path: what the server, the stored lists and the evaluation all call."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from matinee.index import paging, strategies
from matinee.index.audience import Audience
from matinee.index.catalog import Catalog, Filter, without
from matinee.index.dataset import Floats, Rows
from matinee.index.diversity import diversify
from matinee.index.errors import InvalidRequestError, NotFoundError, quoted
from matinee.index.events import Event, Rating
from matinee.index.model import Model
from matinee.index.reasons import Explainer, Reason
from matinee.index.signals import search_for
from matinee.index.strategies import Order, Ranking, Strategy
from matinee.index.viewer import Profile, Viewer

DEFAULT_COUNT, MAX_COUNT = 10, 1000

NO_FILTER = Filter()


class Query(NamedTuple):
    """As RecommendRequest describes it."""

    user_id: str = ""
    size: int = 0
    filter: Filter = NO_FILTER
    strategy: Strategy = Strategy.DEFAULT
    history: Sequence[Rating] = ()
    profile: Profile | None = None
    as_of: float | None = None
    diversity: float = 0.0
    explain: bool = False
    page_token: str = ""


class Page(NamedTuple):
    movies: Rows
    scores: Floats
    personalized: bool = True
    reasons: Sequence[Reason] = ()
    unknown_movie_ids: Sequence[str] = ()
    next_page_token: str = ""


class Favorite(NamedTuple):
    movie: int
    rating: float
    seen: bool


def list_size(count: int) -> int:
    if count < 0:
        raise InvalidRequestError(f"count {count} is negative")
    return min(count, MAX_COUNT) or DEFAULT_COUNT


class Recommender:
    """Takes ids, and answers in rows of its own `catalog`. Safe to call from many threads."""

    def __init__(
        self, model: Model, catalog: Catalog | None = None, audience: Audience | None = None
    ) -> None:
        dataset = model.dataset
        self.model = model
        self.catalog = (
            Catalog(dataset.movies, model.search_keys, dataset.withdrawn)
            if catalog is None
            else catalog
        )
        self.audience = Audience(dataset) if audience is None else audience

    def after(self, events: Sequence[Event]) -> "Recommender":
        """With the events applied. This one sees those about users too, but keeps its catalogue."""
        catalog = self.catalog.after(events)
        self.audience.apply(events, catalog)
        if catalog is self.catalog:
            return self
        same = catalog.movies is self.catalog.movies
        return Recommender(
            self.model if same else self.model.with_catalog(catalog.movies), catalog, self.audience
        )

    def warm(self) -> None:
        """Load the compiled loops and fill the caches, so that the first call is as fast as any."""
        dataset = self.model.dataset
        user_id = dataset.users.ids[dataset.ratings.lengths.argmax()]
        disliked = Rating(dataset.movies.ids[0], dataset.scale.low)
        self.recommend(Query(user_id, as_of=math.inf))
        for strategy in Strategy:
            self.recommend(Query(user_id, strategy=strategy, history=[disliked]))

    def recommend(self, query: Query) -> Page:
        if not 0 <= query.diversity <= 1:
            raise InvalidRequestError(f"diversity {query.diversity:g} is not from 0 to 1")
        served = paging.decode(query.page_token) if query.page_token else []
        size = min(list_size(query.size), paging.DEPTH - len(served))
        now = time.time() if query.as_of is None else query.as_of
        # One more than asked for tells whether there is another page.
        reasons: list[Reason]
        if stored := self._stored(query, now, served, size + 1):
            (movies, scores), personalized, reasons = stored, True, []
        else:
            movies, scores, personalized, reasons = self._live(query, now, served, size + 1)
        token = ""
        if len(movies) > size and len(served) + size < paging.DEPTH:
            ids = self.catalog.movies.ids
            token = paging.encode(served + [ids[movie] for movie in movies.tolist()[:size]])
        unknown = self.catalog.unknown(r.movie_id for r in query.history) if query.history else ()
        return Page(movies[:size], scores[:size], personalized, reasons[:size], unknown, token)

    def similar_items(
        self, movie_id: str, count: int, wanted: Filter = NO_FILTER
    ) -> tuple[Rows, Floats]:
        movie, likeness = self.catalog.row(movie_id), self.model.signals.likeness
        allowed, size = self.catalog.allowed(wanted), list_size(count)
        if stored := self.model.stored.alike.first(movie, allowed, size):
            return (
                likeness.merge_added(*stored, likeness[movie], allowed, size)
                if len(likeness.added)
                else stored
            )
        return likeness.search(likeness[movie], without(allowed, [movie]), size)

    def similar_users(
        self, user_id: str, count: int, strategy: Strategy
    ) -> list[tuple[str, float]]:
        if not strategy.personal:
            raise InvalidRequestError(f"users cannot be compared by STRATEGY_{strategy.name}")
        size, viewer = list_size(count), self.audience.known(self.catalog, user_id)
        signals, ids = self.model.signals, self.model.dataset.users.ids
        others = without(self.audience.present, [] if viewer.row is None else [viewer.row])
        if strategy is Strategy.USER_CF:
            users, scores = signals.neighbors.ranked(viewer, others, size)
        else:
            users, scores = self.model.user_likeness.search(signals.portrait(viewer), others, size)
        return [(ids[user], score) for user, score in zip(users, scores.tolist(), strict=True)]

    def favorite(self, user_id: str, *, unseen_only: bool = False) -> Favorite:
        if (user := self.audience.as_built(user_id)) is not None:
            movies, ratings = self.model.stored.favorites[user]
            if len(movies) and self.catalog.offered[movie := movies.item(int(unseen_only))]:
                return Favorite(movie, ratings.item(int(unseen_only)), movie != movies.item(1))
        return self._favorite(user_id, unseen_only=unseen_only)

    def _favorite(self, user_id: str, *, unseen_only: bool) -> Favorite:
        viewer, signals = self.audience.known(self.catalog, user_id), self.model.signals
        allowed = without(self.catalog.offered, viewer.movies if unseen_only else [])
        if not allowed.any():
            raise NotFoundError(f"no movie is left for user {quoted(user_id)}")
        if (trusted := allowed & self.model.trusted).any():
            allowed = trusted
        vectors = signals.read(viewer)
        taste = signals.factors(viewer, vectors)
        if self.model.ratings_differ:
            movies, _ = signals.taste.movies.search(taste, allowed, 1)
        else:
            movies, _ = signals.retrieval.search(search_for(vectors, visiting=False), allowed, 1)
        rating = self.model.dataset.scale.values(signals.taste.movies.scores(taste, movies))
        return Favorite(movies.item(), rating.item(), movies.item() in viewer.movies)

    def predict(self, user_id: str, movie_ids: Sequence[str]) -> Floats:
        viewer, signals = self.audience.viewer(self.catalog, user_id), self.model.signals
        taste = signals.factors(viewer, signals.read(viewer))
        rows = np.array(
            [-1 if row is None else row for row in map(self.catalog.find, movie_ids)], np.int32
        )
        stars = signals.taste.movies.scores(taste, rows.clip(0))
        stars[rows < 0] = self.model.typical_factors @ taste
        return self.model.dataset.scale.values(stars)

    def search(self, text: str, count: int) -> tuple[Rows, Floats]:
        size = list_size(count)
        if not text.strip():
            raise InvalidRequestError("the query is blank")
        found = self.catalog.search(text)
        movies, scores = np.array(list(found), np.int32), np.array(list(found.values()), np.float32)
        best = np.lexsort((movies, -self.model.rating_counts[movies], -scores))[:size]
        return movies[best], scores[best]

    def _stored(
        self, query: Query, now: float, served: list[str], count: int
    ) -> tuple[Rows, Floats] | None:
        """The answer from the user's stored list, if that list applies and is long enough."""
        if query.strategy or query.history or query.profile or query.diversity or query.explain:
            return None
        user = self.audience.as_built(query.user_id)
        if user is None or query.filter.include_seen or not self.audience.away(user, now):
            return None
        allowed = self.catalog.allowed(query.filter)
        if served:
            allowed = without(allowed, self.catalog.known(served))
        return self.model.stored.lists.first(user, allowed, count)

    def _live(
        self, query: Query, now: float, served: list[str], count: int
    ) -> tuple[Rows, Floats, bool, list[Reason]]:
        """The movies and scores, whether they are personal, and any reasons."""
        viewer = self.audience.viewer(
            self.catalog, query.user_id, now, query.history, query.profile
        )
        strategy, order = self._order(query, viewer)
        allowed, before = self.catalog.allowed(query.filter), self.catalog.known(served)
        if not query.filter.include_seen:
            allowed = without(allowed, viewer.movies)
        if query.diversity:
            pool, likeness = order(allowed, paging.DEPTH)[0], self.model.signals.likeness
            movies, scores = diversify(pool, before, likeness, query.diversity, count)
        else:
            movies, scores = order(without(allowed, before), count)
        reasons = []
        if query.explain:
            why = Explainer(self.model, self.catalog, viewer)
            reasons = [
                why.ranked(order, movie)
                if isinstance(order, Ranking)
                else why.alone(strategy, movie)
                for movie in movies.tolist()
            ]
        return movies, scores, strategy.personal, reasons

    def _order(self, query: Query, viewer: Viewer) -> tuple[Strategy, Order]:
        """The strategy asked for, or the nearest one that what we know of the viewer supports."""
        model, strategy, profile = self.model, query.strategy, viewer.profile
        # Worked out whatever the strategy, so that an unknown genre is always an error.
        favorites = self.catalog.allowed(Filter(genres=profile.genres)) if profile.genres else None
        if strategy is Strategy.TRENDING:
            return strategy, strategies.trending(model)
        if len(viewer.movies):
            if strategy is Strategy.DEFAULT:
                return strategy, strategies.default(
                    model, viewer, with_seen=query.filter.include_seen
                )
            if strategy is Strategy.NEURAL:
                return strategy, strategies.neural(model, viewer)
            if strategy is Strategy.USER_CF:
                return strategy, strategies.user_cf(model, viewer)
        elif strategy in (Strategy.DEFAULT, Strategy.NEURAL) and (
            profile.genres or any(model.signals.towers.traits(profile))
        ):
            return Strategy.NEURAL, strategies.neural(model, viewer, favorites)
        return Strategy.POPULAR, strategies.popular(model)
