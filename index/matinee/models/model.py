"""Everything that a build makes and a version holds."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats
from matinee.core.dataset import Dataset, Movies
from matinee.core.user import UserContext
from matinee.index.sparse import SparseRows
from matinee.index.vectors import VectorIndex
from matinee.models.ease import Ease
from matinee.models.embeddings import item_embeddings
from matinee.models.factorization import Factorization, as_movies, user_evidence
from matinee.models.item_stats import ItemStats
from matinee.models.ranker import Rankers
from matinee.models.reports import Epoch, Metric
from matinee.models.towers import Towers, UserVectors
from matinee.models.transitions import Transitions
from matinee.models.user_cf import UserCF

MIN_RATED = 0.02  # of the user and movie pairs


@dataclass(frozen=True)
class Precomputed:
    """The start of what the live path would answer. A row may be empty."""

    lists: SparseRows  # each user's default order, for when they come back
    favorites: SparseRows  # each user's favourite, then their unseen favourite, with the ratings
    similar_items: SparseRows


NOTHING_PRECOMPUTED = Precomputed(*[SparseRows.of([])] * 3)


@dataclass(frozen=True)
class Model:
    """The `dataset` is the user's data, and all else is derived from it."""

    dataset: Dataset
    search_keys: list[str]
    towers: Towers
    movie_vectors: VectorIndex  # to match with users: each from the movie tower, then its log prior
    factorization: Factorization
    item_embeddings: VectorIndex  # to compare movies with each other
    item_center: Floats  # the mean rated movie's vector, then its factors
    user_cf: UserCF
    ease: Ease
    short_transitions: Transitions
    long_transitions: Transitions
    item_stats: ItemStats
    head_rankers: Rankers  # for a user's best candidates
    tail_rankers: Rankers  # for any other movie
    user_embeddings: VectorIndex = field(
        default_factory=lambda: VectorIndex.of(np.zeros((0, 1), np.float32))
    )
    precomputed: Precomputed = NOTHING_PRECOMPUTED
    quality: list[Metric] = field(default_factory=list)
    training: list[Epoch] = field(default_factory=list)

    def user_vectors(self, user: UserContext) -> UserVectors:
        return self.towers.user_vectors(user, self.movie_vectors[user.movies])

    def encode(self, user: UserContext) -> tuple[UserVectors, Floats]:
        """The user tower's heads, and the user's factors."""
        history = self.movie_vectors[user.movies]
        vectors = self.towers.user_vectors(user, history)
        return vectors, self.factorization.fold_in(user, user_evidence(vectors, history))

    @cached_property
    def predicts_ratings(self) -> bool:
        """Whether the data has enough ratings, and they differ, for predicted ones to be shown."""
        values = self.dataset.ratings.values
        return _differ(values) and bool(np.isnan(values).mean() <= 1 - MIN_RATED)

    @cached_property
    def stars_differ(self) -> bool:
        """If not, predicted stars are all the same, and cannot pick a favourite."""
        ratings = self.dataset.ratings
        return _differ(ratings.stars[ratings.evidence >= Evidence.STOPPED])

    @cached_property
    def typical_factors(self) -> Floats:
        """The mean of the rated movies' factors."""
        rated = np.flatnonzero(self.item_stats.counts)
        return np.asarray(self.factorization.movies[rated].mean(axis=0))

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

    def with_catalog(self, movies: Movies) -> "Model":
        """Give vectors to the movies past those of the build."""
        built = len(self.dataset.movies.ids)
        added = Movies(
            movies.ids[built:], movies.titles[built:], movies.years[built:], movies.genres[built:]
        )
        if not added.ids:
            return self
        tower, features = self.towers.movie, self.towers.vocabulary.encode(added)
        vectors = tower(features, np.zeros(len(added.ids), np.int32))
        factors = as_movies(self.factorization.movie_prior(vectors))
        # A new film has had no chance to be watched, so it gets the prior of a typical watched one.
        priors = self.movie_vectors.table[:, -1]
        prior = np.average(priors, weights=np.exp(2 * priors))
        embeddings = item_embeddings(
            vectors, factors, tower.genre_vectors(features), self.item_center
        )
        return replace(
            self,
            movie_vectors=replace(
                self.movie_vectors, added=np.insert(vectors, vectors.shape[1], prior, axis=1)
            ),
            factorization=replace(
                self.factorization, movies=replace(self.factorization.movies, added=factors)
            ),
            item_embeddings=replace(self.item_embeddings, added=embeddings),
            item_stats=self.item_stats.extended(len(movies.ids)),
        )


def _differ(values: Floats) -> bool:
    return bool(len(values) and np.fmin.reduce(values) < np.fmax.reduce(values))
