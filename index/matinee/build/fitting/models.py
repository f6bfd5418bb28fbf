"""From ratings and trained towers to a model: everything that is cheap enough to fit twice."""

from dataclasses import replace
from functools import partial

import numpy as np

from matinee.build.fitting.content import fit_audiences, fit_content
from matinee.build.fitting.ease import EaseSettings, fit_ease
from matinee.build.fitting.factorization import Hints, fit_factorization
from matinee.build.fitting.gibbs import ROW_COST
from matinee.build.fitting.indexes import QUERIES, fit_index
from matinee.build.fitting.item_stats import fit_item_stats
from matinee.build.fitting.live_ranker import UNFITTED
from matinee.build.fitting.rankers import BLENDS
from matinee.build.fitting.transitions import fit_transitions
from matinee.build.fitting.trends import fit_trends
from matinee.build.fitting.user_cf import fit_user_cf
from matinee.build.parallel import threads
from matinee.build.progress import Report, part
from matinee.build.training.batches import log_prior
from matinee.core.arrays import Floats, Rows
from matinee.core.attribute_index import AttributeIndex
from matinee.core.dataset import Dataset
from matinee.core.settings import Settings
from matinee.core.title_index import TitleIndex
from matinee.core.user import user_context
from matinee.index.vectors import VectorIndex
from matinee.models.content import Placement
from matinee.models.embeddings import item_embeddings
from matinee.models.model import Model
from matinee.models.towers import Towers, UserVectors
from matinee.models.vocabulary import MovieFeatures

SWEEPS = 18, 180  # of Gibbs sampling, as many as make SWEPT ratings
SWEPT = 320_000_000


def gibbs_sweeps(dataset: Dataset) -> int:
    rows = np.count_nonzero(dataset.ratings.lengths) + np.count_nonzero(dataset.rating_counts)
    return int(np.clip(SWEPT // (len(dataset.ratings) + ROW_COST * rows), *SWEEPS))


def fit_models(
    dataset: Dataset,
    towers: Towers,
    features: MovieFeatures,
    settings: Settings,
    ease: EaseSettings,
    sweeps: int,
    report: Report,
) -> Model:
    """With the rankers at their starting blends, and with nothing precomputed."""
    counts, random = dataset.rating_counts, np.random.default_rng(settings.seed)
    vectors = towers.movie(features, towers.movie_slots)
    table = np.column_stack((vectors, log_prior(counts)))
    queries = _sample_queries(dataset, towers, table, random)
    # These need only the ratings. Beside the rest, their serial steps leave no core idle.
    with threads() as pool:
        own = random.spawn(2)
        fitted_ease = pool.submit(fit_ease, dataset, ease)
        fitted_audiences = pool.submit(fit_audiences, dataset, own[0])
        user_cf = pool.submit(fit_user_cf, dataset, settings.neighbors, own[1])
        short = pool.submit(fit_transitions, dataset, within=3, half_life=1.5)
        long = pool.submit(fit_transitions, dataset, within=20, half_life=8)
        trends = pool.submit(fit_trends, dataset)
        item_stats = pool.submit(lambda: fit_item_stats(dataset, trends.result()))
        hints = _hints(dataset, towers, features, table)
        report(0.1, "")
        factorization = fit_factorization(
            dataset, hints, towers.architecture.factors, sweeps, random, part(report, 0.1, 0.9)
        )
    factors, audiences = factorization.movies.table, fitted_audiences.result()
    embeddings = item_embeddings(vectors, factors, towers.movie.genre_vectors(features), counts > 0)
    content = fit_content(dataset, Placement(table, factors, embeddings, audiences))
    return Model(
        dataset=dataset,
        title_index=TitleIndex.of([]),
        attribute_index=AttributeIndex.empty(),
        towers=towers,
        movie_vectors=fit_index(table, queries, random),
        factorization=replace(factorization, movies=VectorIndex.of(factors)),
        item_embeddings=VectorIndex.of(embeddings),
        audiences=VectorIndex.unindexed(audiences),
        content=content,
        user_cf=user_cf.result(),
        ease=fitted_ease.result(),
        short_transitions=short.result(),
        long_transitions=long.result(),
        item_stats=item_stats.result(),
        trends=trends.result(),
        head_rankers=BLENDS,
        tail_rankers=BLENDS,
        live_ranker=UNFITTED,
    )


def _heads(dataset: Dataset, towers: Towers, table: Floats, rows: Rows) -> list[UserVectors]:
    users = map(partial(user_context, dataset), rows.tolist())
    return [towers.user_vectors(user, table[user.movies]) for user in users]


def _sample_queries(
    dataset: Dataset, towers: Towers, table: Floats, random: np.random.Generator
) -> Floats:
    """Typical searches of the movies' vectors: half within a session, and half not."""
    heads = _heads(dataset, towers, table, random.choice(len(dataset.users.ids), QUERIES))
    return np.array([each.query(in_session=bool(n % 2)) for n, each in enumerate(heads)])


def _hints(dataset: Dataset, towers: Towers, features: MovieFeatures, table: Floats) -> Hints:
    def heads(rows: Rows) -> Floats:
        return np.array([each.rating for each in _heads(dataset, towers, table, rows)])

    vocabulary = towers.vocabulary
    traits = vocabulary.encode_users(dataset.users)
    eras = (features.eras + len(vocabulary.genres)) * (features.eras > 0)
    labels = np.column_stack((features.genres, eras))
    return Hints(heads, traits, max(vocabulary.trait_sizes), table[:, :-1], labels)
