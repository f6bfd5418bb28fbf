"""Answers every question about movies and users."""

import math
from collections.abc import Sequence

import numpy as np

from matinee.core import filters
from matinee.core.arrays import Floats, Rows, without
from matinee.core.catalog import Catalog
from matinee.core.errors import InvalidRequestError, NotFoundError, quoted
from matinee.core.events import Event, Kind
from matinee.core.filters import NO_FILTER, Filter
from matinee.core.title_search import TitleSearch
from matinee.models.embeddings import user_embedding
from matinee.models.model import Model
from matinee.ranking import strategies
from matinee.ranking.audience import Audiences, UserPage
from matinee.ranking.batch import Batch
from matinee.ranking.favorites import Favorite, favorite
from matinee.ranking.lists import Lists
from matinee.ranking.live_trends import LiveTrends
from matinee.ranking.query import MAX_COUNT, Page, Query, Strategy, list_size
from matinee.ranking.search import best_matches
from matinee.ranking.sources import Live, LiveSource, UserSource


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
            catalog = Catalog(model.dataset, model.attribute_index, model.title_index)
        self.catalog = catalog
        self._live = live or Live(LiveTrends.as_built(model), None)
        self._lists = Lists(model, catalog, users, self._live)
        self._audiences = Audiences(model, users)

    def with_catalog(self, catalog: Catalog) -> Recommender:
        model, rows = self.model, catalog.changed_since(self.catalog)
        if len(rows := rows[rows >= len(model.dataset.movies.ids)]):
            model = model.with_movies(rows, map(catalog.__getitem__, rows.tolist()))
        changed = Recommender(model, self._users, catalog, self._live)
        changed._audiences = self._audiences  # which keeps its orders
        if model is self.model:
            changed._lists.heads = self._lists.heads
        return changed

    def warm(self) -> None:
        """Load the compiled loops and fill the caches, so that the first call is as fast as any."""
        dataset = self.model.dataset
        user_id = dataset.users.ids[dataset.ratings.lengths.argmax()]
        disliked = Event(dataset.movies.ids[0], Kind.DISLIKE)
        self.recommend(Query(user_id, as_of=math.inf))
        self.recommend(Query(user_id, MAX_COUNT))
        self.recommend(Query(user_id, strategy=Strategy.USER_CF, diversity=1, explain=True))
        self.recommend(Query(user_id, explain=True))
        for movie in self.recommend(Query(size=1)).movies.tolist():
            like = self.catalog.ids[movie]
            self.recommend(Query(user_id, like_movie_id=like, with_user_ids=[""]))
            self.recommend_users(like, 1)
        self.search("a misspelt title", 1)
        # The compiled loop runs only if some title has the words, and a catalogue may have none.
        TitleSearch((), (("A match", 0),)).scores("match", slice(None), np.ones(1, bool))
        self.model.content([self.catalog[0]], self.model.item_embeddings.table)
        for strategy in Strategy:
            self.recommend(Query(user_id, strategy=strategy, history=[disliked]))

    def recommend(self, query: Query, batch: Batch | None = None) -> Page:
        return self._lists.page(query, batch)

    def recommend_users(self, movie_id: str, count: int, page_token: str = "") -> UserPage:
        movie, size = self.catalog.row(movie_id, upcoming=True), list_size(count)
        taste = self.model.item_embeddings[movie]
        return self._audiences.page(self.catalog, movie, taste, size, page_token)

    def similar_items(
        self, movie_id: str, count: int, wanted: Filter = NO_FILTER
    ) -> tuple[Rows, Floats]:
        nearest = strategies.similar(self.model, self.catalog.row(movie_id))
        return nearest(filters.allowed(self.catalog, wanted), list_size(count))

    def similar_users(
        self, user_id: str, count: int, strategy: Strategy
    ) -> list[tuple[str, float]]:
        if strategy not in (Strategy.DEFAULT, Strategy.NEURAL, Strategy.USER_CF):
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
        user = self._users.known(self.catalog, user_id)
        if not (allowed := without(allowed, user.seen if unseen_only else [])).any():
            raise NotFoundError(f"no movie is left for user {quoted(user_id)}")
        return favorite(self.model, user, *self.model.encode(user), allowed)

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
        scores = self.catalog.search(text, filters.allowed(self.catalog, wanted))
        return best_matches(scores, self.model.item_stats.counts, size)
