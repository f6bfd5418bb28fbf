"""Finding the movies that are worth ranking."""

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Codes, Mask, Rows, read_only
from matinee.core.compiled import compiled
from matinee.core.user import UserContext
from matinee.index import sums
from matinee.index.sums import Sums
from matinee.models.model import Model
from matinee.ranking import paging
from matinee.ranking.signals import Signal, Signals, channel

FROM_NETWORK, FROM_OTHERS = 100, 40
"""How many candidates each source puts forward."""
EXACT = 2500
"""Up to this many allowed movies are all ranked, which is as quick as retrieving among them."""


def overall(model: Model, user: UserContext, signals: Signals) -> Rows:
    """The best that the user has not seen, of the movies with ratings, whatever the filter.

    These depend on nothing but the version and the user, so that a build can store their order.
    """
    size = len(model.item_stats.counts)
    unseen = _unseen_and_rated(user.movies, user.evidence, read_only(model.content.cold), size)
    return _from_each_source(model, user, signals, unseen, FROM_NETWORK)


def among(model: Model, user: UserContext, signals: Signals, allowed: Mask) -> Rows:
    """Enough of the allowed movies for every page, or all of them if they are few."""
    if np.count_nonzero(allowed) <= EXACT:
        return np.flatnonzero(allowed).astype(np.int32)
    return _from_each_source(model, user, signals, allowed.copy(), paging.DEPTH)


def _from_each_source(
    model: Model, user: UserContext, signals: Signals, allowed: Mask, from_network: int
) -> Rows:
    """This overwrites `allowed`."""
    stats, query = model.item_stats, signals.vectors.query(in_session=user.in_session)
    found = model.movie_vectors.search(query, allowed, from_network, rough=True)[0]
    if len(signals.theme):
        alike = model.item_embeddings.search(signals.theme, allowed, FROM_OTHERS, rough=True)[0]
        found = np.append(found, alike)
    dated = len(stats.time_percentiles) > 0
    return _with_the_others(found, signals.state[-1], stats.by_trends, dated, allowed)


@compiled()
def _unseen_and_rated(movies: Rows, evidence: Codes, cold: Mask, size: int) -> Mask:
    mask = np.zeros(size, np.bool_)  # Those added since the build are past the end of `cold`.
    for movie in range(len(cold)):
        mask[movie] = not cold[movie]
    for place, movie in enumerate(movies):
        mask[movie] &= evidence[place] < Evidence.WATCHED.value
    return mask


@compiled(nogil=True)
def _with_the_others(
    found: Rows, summed: Sums, by_trends: Rows, dated: bool, allowed: Mask
) -> Rows:
    trending, size = np.empty(FROM_OTHERS, np.int32), 0
    for movie in by_trends:
        trending[size] = movie
        size += allowed[movie]
        if size == FROM_OTHERS:
            break
    ease = Signal.EASE_RECENT.value if dated else Signal.EASE.value
    sources = (
        found,
        trending[:size],
        sums.best(summed, channel(ease), allowed, FROM_OTHERS)[0],
        sums.best(summed, channel(Signal.SHORT_TRANSITIONS.value), allowed, FROM_OTHERS // 2)[0],
        sums.best(summed, channel(Signal.USER_CF.value), allowed, FROM_OTHERS)[0],
    )
    movies, size = np.concatenate(sources), 0
    for movie in movies:  # once each
        movies[size], size, allowed[movie] = movie, size + allowed[movie], False
    return movies[:size]
