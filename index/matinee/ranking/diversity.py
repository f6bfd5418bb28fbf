"""Trading rank for variety, by maximal marginal relevance."""

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.index.vectors import VectorIndex
from matinee.ranking.paging import DEPTH

# By rank, so that `diversity` means the same for every strategy: 1 at the top, 0 at the depth.
_RELEVANCE = (1 - np.log1p(np.arange(DEPTH)) / np.log(DEPTH)).astype(np.float32)
_FULL_PENALTY = 2.0


def diversify(
    pool: Rows, served: list[int], embeddings: VectorIndex, diversity: float, count: int
) -> tuple[Rows, Floats]:
    """Pick from `pool`, which is best first, as if `served` had been picked already.

    A pick's score is its relevance less its cosine with the nearest earlier pick, so scores never
    rise, and pages add up to the list that one call would give.
    """
    vectors = embeddings[pool]
    relevance = np.where(np.isin(pool, served), -np.inf, _RELEVANCE[: len(pool)])
    nearest = np.zeros(len(pool), np.float32)
    for movie in served:
        np.maximum(nearest, vectors @ embeddings[movie], out=nearest)
    picks, scores = [], []
    for _ in range(min(count, np.isfinite(relevance).sum())):
        margins = relevance - _FULL_PENALTY * diversity * nearest
        pick = margins.argmax()
        picks.append(pick)
        scores.append(margins[pick])
        relevance[pick] = -np.inf
        np.maximum(nearest, vectors @ vectors[pick], out=nearest)
    return pool[picks], np.array(scores, np.float32)
