"""Trading rank for variety, by maximal marginal relevance."""

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.compiled import compiled
from matinee.index.vectors import VectorIndex
from matinee.ranking.paging import DEPTH
from matinee.ranking.strategies import Order

# By rank, so that `diversity` means the same for every strategy: 1 at the top, 0 at the depth.
_RELEVANCE = (1 - np.log1p(np.arange(DEPTH)) / np.log(DEPTH)).astype(np.float32)

SHALLOW, SHALLOW_PICKS, MODERATE = 100, 13, 0.5
"""Up to a moderate `diversity`, a list's first picks come from this many of the best movies.

An order gives those far more cheaply than `DEPTH`.
"""
_DROP = 3  # more than the range of the first picks' scores, and taken off those of the rest


def diversify(
    order: Order,
    allowed: Mask,
    taken: list[int],
    embeddings: VectorIndex,
    diversity: float,
    count: int,
) -> tuple[Rows, Floats, Rows]:
    """The next picks, as if `taken` had been picked already; their scores; and their ranks.

    A pick's score is its relevance less its cosine with the nearest earlier pick, so scores never
    rise, and pages add up to the list that one call would give.
    """
    moderate = diversity <= MODERATE
    first = min(max(SHALLOW_PICKS - len(taken), 0), count) if moderate else 0
    pool = order(allowed, SHALLOW if first == count else DEPTH)[0]
    movies = np.concatenate((np.array(taken, np.int32), pool), dtype=np.int32)
    ranks, scores = _pick(movies, embeddings[movies], len(taken), count, 2.0 * diversity, first)
    if moderate:
        scores[first:] -= _DROP
    return pool[ranks], scores, ranks


@compiled(nogil=True)
def _pick(
    movies: Rows, vectors: Floats, taken: int, count: int, weight: float, shallow: int
) -> tuple[Rows, Floats]:
    """`movies` are those taken, and then the pool. The first `shallow` picks are of its best.

    A margin only falls, so a movie is compared with the picks only while it could still win.
    """
    size, penalty = len(movies) - taken, np.float32(weight)
    picks, scores = np.arange(taken + count), np.empty(count, np.float32)
    nearest, compared = np.zeros(size, np.float32), np.zeros(size, np.int32)
    gone = np.zeros(size, np.bool_)
    for movie in movies[:taken]:
        for rank in range(size):
            gone[rank] |= movies[taken + rank] == movie
    for turn in range(count):
        best, high = -1, np.float32(-np.inf)
        for rank in range(min(size, SHALLOW) if turn < shallow else size):
            if _RELEVANCE[rank] <= high:
                break
            while not gone[rank] and _RELEVANCE[rank] - penalty * nearest[rank] > high:
                if compared[rank] == taken + turn:
                    best, high = rank, _RELEVANCE[rank] - penalty * nearest[rank]
                else:
                    cosine = row_product(vectors, taken + rank, picks[compared[rank]])
                    nearest[rank] = max(nearest[rank], cosine)
                    compared[rank] += 1
        if best < 0:
            return picks[taken : taken + turn] - taken, scores[:turn]
        picks[taken + turn], scores[turn], gone[best] = taken + best, high, True
    return picks[taken:] - taken, scores


@compiled(fastmath=True)
def row_product(vectors: Floats, one: int, other: int) -> np.float32:
    """The dot product of two rows, from compiled code."""
    total = np.float32(0)
    for column in range(vectors.shape[1]):
        total += vectors[one, column] * vectors[other, column]
    return total
