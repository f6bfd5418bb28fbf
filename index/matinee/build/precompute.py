"""Answers worked out at build time, by the code that would otherwise give them."""

from dataclasses import replace

import numpy as np

from matinee.build.fitting.indexes import QUERIES, fit_index
from matinee.build.fitting.user_cf import with_neighbors
from matinee.build.parallel import stream
from matinee.build.progress import Progress, Report
from matinee.core.arrays import Floats, Rows, without
from matinee.core.catalog import Catalog
from matinee.core.dataset import Ratings
from matinee.core.errors import NotFoundError
from matinee.core.user import user_context, user_contexts
from matinee.index.sparse import EMPTY_ROW, SparseRows
from matinee.models.embeddings import user_embedding
from matinee.models.model import Model, Precomputed
from matinee.online.user_state import UserState
from matinee.ranking.recommender import Recommender
from matinee.ranking.stages import Ranking

SIMILAR_ITEMS = 50  # for each movie
MAX_USERS, MAX_MOVIES = 200_000, 20_000  # the last active, and the most rated; the rest go live
TAIL, MAX_TAILS = 600, 20_000  # movies past the head, for narrow filters; and users who get them
MAX_TAIL_SCORES = 50_000_000  # A tail takes a score for every movie.


def precompute(model: Model, random: np.random.Generator, progress: Progress) -> Model:
    users = _last_active(model.dataset.ratings)
    with progress("Finding neighbours"):
        model = replace(model, user_cf=with_neighbors(model.user_cf, users))
    with progress("Storing answers") as report:
        model = _with_indexes(model, random)
        # Movies that are not available keep their places, in case they come back.
        movies = replace(model.dataset.movies, windows=np.zeros((0, 2)))
        catalog = Catalog(replace(model.dataset, movies=movies, withdrawn=[], unlisted=None))
        recommender = Recommender(model, UserState(model.dataset), catalog)
        stored = Precomputed(*_for_users(recommender, users, report), _for_movies(recommender))
        return replace(model, precomputed=stored)


def _last_active(ratings: Ratings) -> Rows:
    active = np.flatnonzero(ratings.lengths)
    last_seen = ratings.times[ratings.starts[active + 1] - 1]
    return active[np.argsort(-last_seen, kind="stable")[:MAX_USERS]]


def _with_indexes(model: Model, random: np.random.Generator) -> Model:
    dataset, items = model.dataset, model.item_embeddings.table
    users = np.array(
        [*stream(lambda user: user_embedding(*model.encode(user)), user_contexts(dataset))]
    )
    asked = np.append(
        random.choice(len(items), QUERIES), random.choice(dataset.ratings.movies, QUERIES)
    )
    return replace(
        model,
        item_embeddings=fit_index(items, items[asked], random),
        user_embeddings=fit_index(users, users, random),
    )


def _for_users(
    recommender: Recommender, rows: Rows, report: Report
) -> tuple[SparseRows, SparseRows, SparseRows]:
    """The head of each one's list, the start of its tail, and their favourites."""
    model, dataset = recommender.model, recommender.model.dataset
    user_ids = dataset.users.ids
    with_tails = set(rows[: min(MAX_TAILS, MAX_TAIL_SCORES // len(dataset.movies.ids))].tolist())

    def answers(row: int) -> tuple[tuple[Rows, Floats], ...]:
        user = user_context(dataset, row)
        ranking, tail = Ranking(model, user), EMPTY_ROW
        if row in with_tails:
            rest = without(ranking.unseen, ranking.head.movies)
            tail = ranking.tail(np.flatnonzero(rest).astype(np.int32), TAIL)
        return ranking.head[:2], tail, _favorites(recommender, user_ids[row])

    heads, tails, favorites = ([EMPTY_ROW] * len(user_ids) for _ in range(3))
    for done, own in enumerate(stream(answers, rows.tolist())):
        heads[rows[done]], tails[rows[done]], favorites[rows[done]] = own
        report(done / len(rows), "")
    return SparseRows.of(heads), SparseRows.of(tails), SparseRows.of(favorites)


def _favorites(recommender: Recommender, user_id: str) -> tuple[Rows, Floats]:
    try:
        best = new = recommender.favorite(user_id)
        if best.seen:
            new = recommender.favorite(user_id, unseen_only=True)
    except NotFoundError:  # They have seen everything.
        return EMPTY_ROW
    return np.array([best.movie, new.movie]), np.array([best.rating, new.rating])


def _for_movies(recommender: Recommender) -> SparseRows:
    ids, movies = recommender.catalog.ids, recommender.model.item_stats.by_count[:MAX_MOVIES]
    similar = [EMPTY_ROW] * len(ids)
    found = stream(lambda movie: recommender.similar_items(ids[movie], SIMILAR_ITEMS), movies)
    for movie, own in zip(movies.tolist(), found, strict=True):
        similar[movie] = own
    return SparseRows.of(similar)
