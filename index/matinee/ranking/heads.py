"""The default order from a head that is known already, as the build's stored ones are."""

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows, without
from matinee.index.sparse import first_allowed
from matinee.models.model import Model
from matinee.ranking import retrieval
from matinee.ranking.live_trends import LiveTrends, Viewer


def best(
    head: tuple[Rows, Floats],
    viewer: Viewer | None,
    trends: LiveTrends | None,
    allowed: Mask,
    count: int,
    *,
    in_session: bool,
) -> tuple[Rows, Floats, float]:
    """Up to `count` of it, and how far the tail must drop. Live trends need the `viewer`."""
    if viewer and trends and trends.moved and len(head[0]):
        return trends.rerank(head, viewer, allowed, count, in_session=in_session)
    return *first_allowed(*head, allowed, count), 0.0


def stored_viewer(model: Model, row: int) -> Viewer:
    """Copies, which are writable as a live user's arrays are, so that Numba compiles once."""
    ratings = model.dataset.ratings
    own = slice(ratings.starts.item(row), ratings.starts.item(row + 1))
    return Viewer(
        ratings.movies[own].copy(),
        ratings.stars[own].copy(),
        ratings.evidence[own].copy(),
        model.user_embeddings.table[row].copy(),
    )


def stored(
    model: Model,
    row: int,
    viewer: Viewer | None,
    trends: LiveTrends,
    passing: Mask,
    served: list[int],
    count: int,
) -> tuple[Rows, Floats] | None:
    """What `Ranking` would give after the `served`, or None if too little of that is stored."""
    stored, allowed = model.precomputed, without(passing, served) if served else passing
    head = stored.heads[row]
    if trends.moved:
        head = head[0].copy(), head[1].copy()
    movies, scores, drop = best(head, viewer, trends, allowed, count, in_session=False)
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
