"""Finding the movies that are worth ranking."""

import numpy as np

from matinee.core.arrays import Mask, Rows
from matinee.models.item_stats import first_allowed
from matinee.ranking import paging
from matinee.ranking.signals import Signal, Signals

FROM_NETWORK, FROM_OTHERS = 100, 40
"""How many candidates each source puts forward."""
EXACT = 2500
"""Up to this many allowed movies are all ranked, which is as quick as retrieving among them."""


def overall(signals: Signals) -> Rows:
    """The best that the user has not seen, of the movies with ratings, whatever the filter.

    These depend on nothing but the version and the user, so that a build can store their order.
    """
    model = signals.model
    unseen = signals.user.unseen(len(model.item_stats.counts))
    cold = model.content.cold
    unseen[: len(cold)] &= ~cold
    unseen[len(cold) :] = False  # added since the build
    movies = _from_each_source(signals, unseen, FROM_NETWORK)
    return movies if len(movies) else signals.user.movies  # if they have seen everything


def among(signals: Signals, allowed: Mask) -> Rows:
    """Enough of the allowed movies for every page, or all of them if they are few."""
    if np.count_nonzero(allowed) <= EXACT:
        return np.flatnonzero(allowed).astype(np.int32)
    return _from_each_source(signals, allowed, paging.DEPTH)


def _from_each_source(signals: Signals, allowed: Mask, from_network: int) -> Rows:
    model, in_session = signals.model, signals.user.in_session
    query = signals.vectors.query(in_session=in_session)
    dated = len(model.item_stats.time_percentiles) > 0
    sources = [
        model.movie_vectors.search(query, allowed, from_network, rough=True)[0],
        signals.top_k(Signal.EASE_RECENT if dated else Signal.EASE, allowed, FROM_OTHERS),
        signals.top_k(Signal.SHORT_TRANSITIONS, allowed, FROM_OTHERS // 2),
        first_allowed(model.item_stats.by_trends, allowed, FROM_OTHERS),
    ]
    if signals.theme is not None:
        sources.append(
            model.item_embeddings.search(signals.theme, allowed, FROM_OTHERS, rough=True)[0]
        )
    if not in_session:
        sources.append(signals.top_k(Signal.USER_CF, allowed, FROM_OTHERS))
    movies = np.concatenate(sources)
    movies.sort()
    return np.concatenate((movies[:1], movies[1:][movies[1:] != movies[:-1]]))
