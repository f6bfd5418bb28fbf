"""Answers worked out at build time, by the code that would otherwise give them."""

from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from matinee.build.fitting.indexes import QUERIES, fit_index
from matinee.build.fitting.user_cf import with_neighbors
from matinee.build.parallel import spread, stream
from matinee.build.progress import Progress, Report
from matinee.core.arrays import Floats, Rows, without
from matinee.core.dataset import Ratings
from matinee.core.user import user_context
from matinee.index.sparse import EMPTY_ROW, SparseRows
from matinee.models.embeddings import user_embedding
from matinee.models.model import Model, Precomputed
from matinee.ranking.favorites import favorite
from matinee.ranking.stages import Ranking

SIMILAR_ITEMS = 50  # for each movie
MAX_USERS, MAX_MOVIES = 200_000, 20_000  # the last active, and the most rated; the rest go live
TAIL, MAX_TAILS = 600, 20_000  # movies past the head, for narrow filters; and users who get them
MAX_TAIL_SCORES = 50_000_000  # A tail takes a score for every movie.
BATCH = 1024  # movies whose neighbours are searched for together

type Scored = tuple[Rows, Floats]


def precompute(model: Model, random: np.random.Generator, progress: Progress) -> Model:
    """Movies that are not available keep their places, in case they come back."""
    users, items = _last_active(model.dataset.ratings), model.item_embeddings.table
    with progress("Finding neighbours"):
        model = replace(model, user_cf=with_neighbors(model.user_cf, users))
    with progress("Storing answers") as report:
        asked = np.append(
            random.choice(len(items), QUERIES), random.choice(model.dataset.ratings.movies, QUERIES)
        )
        model = replace(model, item_embeddings=fit_index(items, items[asked], random))
        embeddings, answers = _for_users(model, users, report)
        return replace(
            model,
            user_embeddings=fit_index(embeddings, embeddings, random),
            precomputed=Precomputed(*answers, _for_movies(model)),
        )


def _last_active(ratings: Ratings) -> Rows:
    active = np.flatnonzero(ratings.lengths)
    last_seen = ratings.times[ratings.starts[active + 1] - 1]
    return active[np.argsort(-last_seen, kind="stable")[:MAX_USERS]]


def _for_users(
    model: Model, rows: Rows, report: Report
) -> tuple[Floats, tuple[SparseRows, SparseRows, SparseRows]]:
    """Everyone's embedding. For `rows`: each one's head, the start of the tail, and favourites."""
    dataset, size = model.dataset, len(model.dataset.users.ids)
    stored = set(rows.tolist())
    with_tails = set(rows[: min(MAX_TAILS, MAX_TAIL_SCORES // len(dataset.movies.ids))].tolist())

    def answers(row: int) -> tuple[Floats, Scored, Scored, Scored]:
        user = user_context(dataset, row)
        if row not in stored:
            return user_embedding(*model.encode(user)), EMPTY_ROW, EMPTY_ROW, EMPTY_ROW
        ranking, tail = Ranking(model, user), EMPTY_ROW
        if row in with_tails:
            rest = without(ranking.unseen, ranking.head.movies)
            tail = ranking.tail(np.flatnonzero(rest).astype(np.int32), TAIL)
        return ranking.viewer.embedding, ranking.head[:2], tail, _favorites(model, ranking)

    found = []
    for own in stream(answers, range(size)):
        found.append(own)
        report(len(found) / size, "")
    embeddings, heads, tails, favorites = map(list, zip(*found, strict=True))
    answered = SparseRows.of(heads), SparseRows.of(tails), SparseRows.of(favorites)
    return np.array(embeddings), answered


def _favorites(model: Model, ranking: Ranking) -> Scored:
    """Of all movies, and then of the unseen ones."""
    if not ranking.unseen.any():
        return EMPTY_ROW
    signals = ranking.retrieved.signals
    among = partial(favorite, model, ranking.user, signals.vectors, signals.factors)
    best = among(np.ones_like(ranking.unseen))
    new = among(ranking.unseen) if best.seen else best
    return np.array([best.movie, new.movie]), np.array([best.rating, new.rating])


def _for_movies(model: Model) -> SparseRows:
    index, movies = model.item_embeddings, model.item_stats.by_count[:MAX_MOVIES]
    batches = np.split(movies, range(BATCH, len(movies), BATCH))
    found = spread(partial(index.neighbors, count=SIMILAR_ITEMS), batches)
    similar = dict(zip(movies.tolist(), chain.from_iterable(found), strict=True))
    return SparseRows.of([similar.get(movie, EMPTY_ROW) for movie in range(len(index.table))])
