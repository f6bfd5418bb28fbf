"""Everything that a build makes and a version holds."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.core.attribute_index import AttributeIndex
from matinee.core.dataset import Dataset
from matinee.core.movies import Listing
from matinee.core.title_index import TitleIndex
from matinee.core.user import UserContext
from matinee.index.sparse import Matrix, SparseRows
from matinee.index.tables import Table
from matinee.index.vectors import VectorIndex
from matinee.models.content import Content
from matinee.models.ease import Ease
from matinee.models.factorization import Factorization
from matinee.models.item_stats import ItemStats
from matinee.models.ranker import Rankers
from matinee.models.reports import Epoch, Metric
from matinee.models.towers import Towers, UserVectors
from matinee.models.transitions import Transitions
from matinee.models.trends import LiveRanker, Trends
from matinee.models.user_cf import UserCF

type MovieTables = tuple[Table, Table, Floats, Table]
"""For compiled code: the movies' vectors, factors, statistics and embeddings."""


@dataclass(frozen=True)
class Precomputed:
    """The start of what the live path would answer. A row may be empty."""

    heads: SparseRows  # each user's default order, for when they come back,
    tails: SparseRows  # and how it goes on, among the movies of the build
    favorites: SparseRows  # each user's favourite, then their unseen favourite, with the ratings
    similar_items: SparseRows


NOTHING_PRECOMPUTED = Precomputed(*[SparseRows.of([])] * 4)


@dataclass(frozen=True)
class Model:
    """The `dataset` is the user's data, and all else is derived from it."""

    dataset: Dataset
    title_index: TitleIndex
    attribute_index: AttributeIndex
    towers: Towers
    movie_vectors: VectorIndex  # to match with users: each from the movie tower, then its log prior
    factorization: Factorization
    item_embeddings: VectorIndex  # to compare movies with each other
    audiences: VectorIndex  # to tell how likely a user is to watch a movie, by `cold_start`
    content: Content
    user_cf: UserCF
    ease: Ease
    short_transitions: Transitions
    long_transitions: Transitions
    item_stats: ItemStats
    trends: Trends
    head_rankers: Rankers  # for a user's best candidates
    tail_rankers: Rankers  # for any other movie
    live_ranker: LiveRanker
    user_embeddings: VectorIndex = field(
        default_factory=lambda: VectorIndex.of(np.zeros((0, 1), np.float32))
    )
    precomputed: Precomputed = NOTHING_PRECOMPUTED
    quality: list[Metric] = field(default_factory=list)
    training: list[Epoch] = field(default_factory=list)
    case_scores: dict[str, float] = field(default_factory=dict)  # for the next build to match

    def user_vectors(self, user: UserContext) -> UserVectors:
        return self.towers.user_vectors(user, self.movie_vectors[user.movies])

    def encode(self, user: UserContext) -> tuple[UserVectors, Floats]:
        """The user tower's heads, and the user's factors."""
        vectors, traits = self.user_vectors(user), self.towers.traits(user.profile)
        return vectors, self.factorization.fold_in(user, traits, vectors.rating)

    @cached_property
    def movie_tables(self) -> MovieTables:
        vectors, factors = self.movie_vectors.arrays, self.factorization.movies.arrays
        return vectors, factors, self.item_stats.table, self.item_embeddings.arrays

    @cached_property
    def sparse_tables(self) -> tuple[Matrix, Matrix, tuple[Matrix, float], tuple[Matrix, float]]:
        """For compiled code: the votes, EASE, and each of the transitions with its half-life."""
        short, long = (
            (each.weights.arrays, float(each.half_life))
            for each in (self.short_transitions, self.long_transitions)
        )
        return self.user_cf.votes.arrays, self.ease.weights.arrays, short, long

    def log_priors(self, movies: Rows) -> Floats:
        """How popular each is, or is expected to be."""
        vectors, built = self.movie_vectors, movies < len(self.movie_vectors.table)
        priors = np.empty(len(movies), np.float32)
        priors[built] = vectors.table[movies[built], -1]
        priors[~built] = vectors.added[movies[~built] - len(vectors.table), -1]
        return priors

    @property
    def predicts_ratings(self) -> bool:
        return self.dataset.has_ratings

    @property
    def recalls(self) -> dict[str, float]:
        """Of each search that is approximate."""
        indexes = {
            "candidates": self.movie_vectors,
            "similar movies": self.item_embeddings,
            "similar users": self.user_embeddings,
        }
        found = {name: index.recall for name, index in indexes.items() if index.probes}
        if self.user_cf.reach < len(self.dataset.users.ids):
            found["user-cf"] = self.user_cf.recall
        return found

    def with_movies(self, rows: Rows, listings: Iterable[Listing]) -> Model:
        """With movies that were added since the build, placed by their content. `rows` ascend."""
        placed, factorization = (
            self.content(listings, self.item_embeddings.table),
            self.factorization,
        )
        return replace(
            self,
            movie_vectors=self.movie_vectors.with_rows(rows, placed.vectors),
            factorization=replace(
                factorization, movies=factorization.movies.with_rows(rows, placed.factors)
            ),
            item_embeddings=self.item_embeddings.with_rows(rows, placed.embeddings),
            audiences=self.audiences.with_rows(rows, placed.audiences),
            item_stats=self.item_stats.extended(rows.item(-1) + 1),
        )
