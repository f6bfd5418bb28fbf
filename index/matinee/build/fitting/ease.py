"""Fitting EASE: a ridge regression of each of the most rated movies on all the others."""

from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from matinee.build.evaluation.metrics import CUT, DISCOUNTS
from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.splits import Validation
from matinee.build.fitting.matrices import Packed, joined, transposed
from matinee.build.fitting.pruning import KEPT, strongest
from matinee.build.parallel import shares, spread
from matinee.core.arrays import Floats, Offsets, Rows
from matinee.core.compiled import compiled
from matinee.core.dataset import Dataset, Ratings
from matinee.index.sparse import SparseRows
from matinee.models.ease import Ease

MOVIES = 6000  # solving for these takes 150 MB and a few seconds
TUNING_MOVIES, TUNING_USERS = 2000, 2000
PENALTIES, DISCOUNT_POWERS = (30.0, 100.0, 300.0, 1000.0, 3000.0), (0.0, 0.1, 0.2)
GROWTH = 0.5


class EaseSettings(NamedTuple):
    penalty: float = 500.0
    growth: float = 0.0  # A movie's penalty grows with its count, to this power,
    discount: float = 0.0  # and the weights that lead to it shrink, to this one.


def fit_ease(dataset: Dataset, settings: EaseSettings) -> Ease:
    counts = dataset.rating_counts
    chosen = _most_rated(counts, MOVIES)
    table = _table(dataset.ratings, dataset.ratings.confidence, len(counts))[:, chosen]
    weights = _solve(_gram(table), counts[chosen], settings)
    discounts = _relative(counts.clip(1))[chosen] ** -settings.discount
    parts = spread(
        lambda rows: _prune(weights[rows], chosen, discounts),
        shares(np.full(len(chosen), len(chosen))),
    )
    return Ease(joined(parts, chosen, len(counts)))


def tune_ease(dataset: Dataset, validation: Validation) -> EaseSettings:
    """With no times, there is no sequence to learn and the lists rest on EASE, so it is tuned."""
    ratings, size = dataset.ratings, len(dataset.movies.ids)
    users = [cut.user for cut in validation.for_fitting(Protocol.NEXT)[:TUNING_USERS]]
    chosen = _most_rated(dataset.rating_counts, TUNING_MOVIES)
    if not users or len(chosen) <= CUT or ratings.dated:
        return EaseSettings()
    train, held_out = (
        _table(ratings, ratings.confidence * part, size)[:, chosen]
        for part in (validation.train, ~validation.train)
    )
    gram, known, gains = _gram(train), train[users], held_out[users].toarray()
    counts, seen = (train > 0).sum(axis=0).clip(1), known.toarray() > 0

    def judge(penalty: float) -> list[tuple[EaseSettings, float]]:
        trial, found = EaseSettings(penalty, GROWTH), []
        scores = np.where(seen, -np.inf, known @ _solve(gram.copy(), counts, trial))
        for power in DISCOUNT_POWERS:
            best = np.argsort(-scores * _relative(counts) ** -power, axis=1)[:, :CUT]
            gain = np.sum(np.take_along_axis(gains, best, 1) @ DISCOUNTS)
            found.append((trial._replace(discount=power), float(gain)))
        return found

    judged = dict(chain.from_iterable(spread(judge, PENALTIES)))
    return max(judged, key=judged.__getitem__)


def _most_rated(counts: Rows, most: int) -> Rows:
    """In the order of their rows."""
    return np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])


def _table(ratings: Ratings, weights: Floats, size: int) -> sparse.csr_array[np.float32]:
    shape = len(ratings.lengths), size
    return sparse.csr_array((weights.astype(np.float32), ratings.movies, ratings.starts), shape)


def _gram(table: sparse.csr_array[np.float32]) -> Floats:
    """The lower triangle of `table.T @ table`."""
    users, size = table.shape
    own = table.indptr.astype(np.int64), table.indices.astype(np.int32), table.data.copy()
    rows = SparseRows(*own)  # which makes them read-only
    columns = transposed(rows, size)
    rows, gram = transposed(columns, users), np.zeros((size, size), np.float32)
    spread(
        lambda part: _add_products(gram, part.start, part.stop, *columns.arrays, *rows.arrays),
        shares(np.diff(columns.starts)),
    )
    return gram


@compiled(nogil=True)
def _add_products(
    gram: Floats,
    first: int,
    end: int,
    rater_starts: Offsets,
    raters: Rows,
    amounts: Floats,
    starts: Offsets,
    movies: Rows,
    weights: Floats,
) -> None:
    """Each user's `movies` ascend."""
    for movie in range(first, end):
        sums = gram[movie]
        for place in range(rater_starts[movie], rater_starts[movie + 1]):
            amount, entry = amounts[place], np.uint64(starts[raters[place]])
            while movies[entry] < movie:
                sums[np.uint32(movies[entry])] += amount * weights[entry]
                entry += np.uint64(1)
            sums[movie] += amount * amount


@compiled(nogil=True)
def _prune(table: Floats, movies: Rows, discounts: Floats) -> Packed:
    lengths, used, most = np.empty(len(table), np.int32), 0, len(table) * KEPT
    targets, weights = np.empty(most, np.int32), np.empty(most, np.float32)
    columns = np.arange(len(movies), dtype=np.int32)
    for place, row in enumerate(table):
        kept = strongest(columns, row)
        lengths[place] = len(kept)
        for each in kept:
            targets[used], weights[used], used = movies[each], row[each] * discounts[each], used + 1
    return lengths, targets[:used], weights[:used]


def _solve(gram: Floats, counts: Rows, settings: EaseSettings) -> Floats:
    """Overwrites `gram`, of which it reads the lower triangle."""
    gram[np.diag_indices_from(gram)] += settings.penalty * _relative(counts) ** settings.growth
    factor, _ = lapack.spotrf(gram.T, overwrite_a=True)
    weights: Floats = lapack.spotri(factor, overwrite_c=True)[0].T
    weights += np.tril(weights, -1).T
    weights /= -weights.diagonal().copy()
    np.fill_diagonal(weights, 0)
    return weights


def _relative(counts: Rows) -> Floats:
    """Beside that of the movie of a typical rating."""
    return np.asarray(counts / np.average(counts, weights=counts), np.float32)
