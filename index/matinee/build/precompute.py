"""Answers worked out at build time, by the code that would otherwise give them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from matinee.build.fitting.indexes import QUERIES, fit_index
from matinee.build.fitting.user_cf import with_neighbors
from matinee.build.progress import Progress, Report
from matinee.core.arrays import Rows, without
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
    users = np.array([user_embedding(*model.encode(user)) for user in user_contexts(dataset)])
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
    heads, tails, favorites = ([EMPTY_ROW] * len(user_ids) for _ in range(3))
    for done, row in enumerate(rows.tolist()):
        user = user_context(dataset, row)
        ranking, unseen = Ranking(model, user), user.unseen(len(dataset.movies.ids))
        size = int(unseen[ranking.head.movies].sum())
        heads[row] = ranking(unseen, size)
        if done < min(MAX_TAILS, MAX_TAIL_SCORES // len(unseen)):
            rest = np.flatnonzero(without(unseen, ranking.head.movies)).astype(np.int32)
            tails[row] = ranking.tail(rest, TAIL)
        with suppress(NotFoundError):  # if they have seen everything
            best = new = recommender.favorite(user_ids[row])
            if best.seen:
                new = recommender.favorite(user_ids[row], unseen_only=True)
            favorites[row] = np.array([best.movie, new.movie]), np.array([best.rating, new.rating])
        report(done / len(rows), "")
    return SparseRows.of(heads), SparseRows.of(tails), SparseRows.of(favorites)


def _for_movies(recommender: Recommender) -> SparseRows:
    ids = recommender.catalog.ids
    similar = [EMPTY_ROW] * len(ids)
    for movie in recommender.model.item_stats.by_count[:MAX_MOVIES].tolist():
        similar[movie] = recommender.similar_items(ids[movie], SIMILAR_ITEMS)
    return SparseRows.of(similar)
