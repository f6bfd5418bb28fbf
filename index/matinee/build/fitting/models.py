"""From ratings and trained towers to a model: everything that is cheap enough to fit twice."""

from dataclasses import replace

import numpy as np

from matinee.build.fitting.content import fit_audiences, fit_content
from matinee.build.fitting.ease import EaseSettings, fit_ease
from matinee.build.fitting.factorization import fit_factorization
from matinee.build.fitting.indexes import QUERIES, fit_index
from matinee.build.fitting.item_stats import fit_item_stats
from matinee.build.fitting.live_ranker import UNFITTED
from matinee.build.fitting.rankers import BLENDS
from matinee.build.fitting.transitions import fit_transitions
from matinee.build.fitting.trends import fit_trends
from matinee.build.fitting.user_cf import fit_user_cf
from matinee.build.progress import Report, part
from matinee.build.training.batches import log_prior
from matinee.core.arrays import Floats
from matinee.core.attribute_index import AttributeIndex
from matinee.core.dataset import Dataset
from matinee.core.settings import Settings
from matinee.core.user import UserContext, user_context, user_contexts
from matinee.index.vectors import VectorIndex
from matinee.models.content import Placement
from matinee.models.embeddings import item_embeddings
from matinee.models.factorization import user_evidence
from matinee.models.model import Model
from matinee.models.towers import Towers
from matinee.models.vocabulary import MovieFeatures

SWEEPS = 30, 90  # of Gibbs sampling, as many as make SWEPT ratings
SWEPT = 400_000_000
ROW_COST = 50  # a user or a movie takes as long to sample as this many ratings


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
    evidence = np.vstack([_evidence(towers, table, user) for user in user_contexts(dataset)])
    report(0.1, "")
    factorization = fit_factorization(
        dataset,
        evidence,
        vectors,
        towers.architecture.factors,
        sweeps,
        random,
        part(report, 0.1, 0.7),
    )
    factors = factorization.movies.table
    embeddings = item_embeddings(vectors, factors, towers.movie.genre_vectors(features), counts > 0)
    audiences = fit_audiences(dataset, random)
    content = fit_content(dataset, Placement(table, factors, embeddings, audiences))
    trends = fit_trends(dataset)
    return Model(
        dataset=dataset,
        search_keys=[],
        attribute_index=AttributeIndex.empty(),
        towers=towers,
        movie_vectors=fit_index(table, queries, random),
        factorization=replace(factorization, movies=VectorIndex.of(factors)),
        item_embeddings=VectorIndex.of(embeddings),
        audiences=VectorIndex.unindexed(audiences),
        content=content,
        user_cf=fit_user_cf(dataset, settings.neighbors, random),
        ease=fit_ease(dataset, ease),
        short_transitions=fit_transitions(dataset, within=3, half_life=1.5),
        long_transitions=fit_transitions(dataset, within=20, half_life=8),
        item_stats=fit_item_stats(dataset, trends),
        trends=trends,
        head_rankers=BLENDS,
        tail_rankers=BLENDS,
        live_ranker=UNFITTED,
    )


def _sample_queries(
    dataset: Dataset, towers: Towers, table: Floats, random: np.random.Generator
) -> Floats:
    """Typical searches of the movies' vectors: half within a session, and half not."""
    rows = random.choice(len(dataset.users.ids), QUERIES).tolist()
    users = (user_context(dataset, row) for row in rows)
    heads = (towers.user_vectors(user, table[user.movies]) for user in users)
    return np.array([each.query(in_session=bool(n % 2)) for n, each in enumerate(heads)])


def _evidence(towers: Towers, table: Floats, user: UserContext) -> Floats:
    history = table[user.movies]
    return user_evidence(towers.user_vectors(user, history), history)
