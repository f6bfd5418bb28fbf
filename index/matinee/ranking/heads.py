"""The default order for a user who comes back unchanged, from what the build stored."""

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows, without
from matinee.models.model import Model
from matinee.ranking import retrieval
from matinee.ranking.live_trends import LiveTrends, Viewer


def viewer(model: Model, row: int) -> Viewer:
    """Copies, which are writable as a live user's arrays are, so that Numba compiles once."""
    ratings = model.dataset.ratings
    own = slice(ratings.starts.item(row), ratings.starts.item(row + 1))
    return Viewer(
        ratings.movies[own].copy(),
        ratings.stars[own].copy(),
        ratings.evidence[own].copy(),
        model.user_embeddings.table[row].copy(),
    )


def best(
    model: Model,
    row: int,
    viewer: Viewer | None,
    trends: LiveTrends,
    passing: Mask,
    served: list[int],
    count: int,
) -> tuple[Rows, Floats] | None:
    """What `Ranking` would give after the `served`, or None if too little of that is stored."""
    stored, drop = model.precomputed, 0.0
    allowed = without(passing, served) if served else passing
    if viewer and trends.moved and len((head := stored.heads[row])[0]):
        own = head[0].copy(), head[1].copy()
        movies, scores, drop = trends.rerank(own, viewer, allowed, count, in_session=False)
    else:
        movies, scores = stored.heads.first(row, allowed, count)
    if len(movies) == count:
        return movies, scores
    # A stored tail is the live one only if that would rank all of the same movies.
    added = passing[len(model.dataset.movies.ids) :]
    if (len(added) and added.any()) or np.count_nonzero(passing) > retrieval.EXACT:
        return None
    rest = without(allowed, movies) if trends.moved else allowed
    tail, lower = stored.tails.first(row, rest, count - len(movies))
    if len(movies) + len(tail) < count:
        return None
    return np.concatenate((movies, tail)), np.concatenate((scores, lower + np.float32(drop)))
