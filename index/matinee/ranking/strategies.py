"""The orders that come from one model alone, which a caller may ask for in place of the default."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows, without
from matinee.core.user import Profile, UserContext
from matinee.index import sums
from matinee.index.sparse import EMPTY_ROW
from matinee.index.top_k import LOWEST, top_k, top_k_allowed
from matinee.models.item_stats import first_allowed
from matinee.models.model import Model
from matinee.models.trends import Fallback, Pace
from matinee.ranking.live_trends import LiveTrends
from matinee.ranking.paging import DEPTH

type Order = Callable[[Mask, int], tuple[Rows, Floats]]
"""Gives the best `count` allowed movies, best first, and their scores."""

FAVORITE_GENRE_BONUS = 3.0  # in log odds
RULED_OUT = -LOWEST


def only(movies: Rows, size: int) -> Mask:
    mask = np.zeros(size, bool)
    mask.put(movies, True)
    return mask


def in_tiers(tiers: Sequence[Callable[[Mask], tuple[Rows, Floats]]]) -> Order:
    """Each tier's movies come before the next one's, which is worked out only if it is needed.

    A tier gives some allowed movies, each with a cost from 0 to 1, or else `RULED_OUT`.
    """

    def order(allowed: Mask, count: int) -> tuple[Rows, Floats]:
        best, scores = EMPTY_ROW
        for number, tier in enumerate(tiers):
            movies, costs = tier(allowed)
            own, values = top_k_allowed(
                movies, 1 - number - costs, allowed, count - len(best), LOWEST
            )
            best, scores = np.concatenate((best, own)), np.concatenate((scores, values))
            if len(best) == count or not (allowed := without(allowed, movies)).any():
                break
        return best, scores

    return order


def similar(model: Model, movie: int) -> Order:
    """The other movies, by their cosine with this one."""
    index = model.item_embeddings

    def order(allowed: Mask, count: int) -> tuple[Rows, Floats]:
        found = model.precomputed.similar_items.first(movie, allowed, count)
        if len(found[0]) < count:
            return index.search(index[movie], without(allowed, [movie]), count)
        return (
            index.merge_added(*found, index[movie], allowed, count) if len(index.added) else found
        )

    return order


def neural(model: Model, user: UserContext, favorites: Mask | None = None) -> Order:
    """The network alone, with a bonus for the movies in `favorites`."""
    index = model.movie_vectors
    query = model.user_vectors(user).query(in_session=user.in_session)
    if favorites is None:
        return partial(index.search, query)

    def order(allowed: Mask, count: int) -> tuple[Rows, Floats]:
        inside, high = index.search(query, allowed & favorites, count)
        outside, low = index.search(query, allowed & ~favorites, count)
        return top_k(
            np.concatenate((inside, outside)),
            np.concatenate((high + FAVORITE_GENRE_BONUS, low)),
            count,
        )

    return order


def user_cf(model: Model, user: UserContext) -> Order:
    """The neighbours' votes. Movies with none follow by popularity, scoring below 0."""
    totals = sums.zeros(len(model.item_stats.counts), 1)
    neighbors, similarities = model.user_cf.neighbors(user)
    sums.add(totals, 0, model.user_cf.votes.arrays, neighbors.copy(), similarities[:, None].copy())

    def order(allowed: Mask, count: int) -> tuple[Rows, Floats]:
        voted, votes = sums.best(totals, 0, allowed, count)
        rest, ratings = popular(model)(without(allowed, voted), count - len(voted))
        return np.concatenate((voted, rest)), np.concatenate((votes, -1 / (1 + ratings)))

    return order


def popular(model: Model) -> Order:
    """Scores are numbers of ratings."""

    def order(allowed: Mask, count: int) -> tuple[Rows, Floats]:
        movies = first_allowed(model.item_stats.by_count, allowed, count)
        return movies, model.item_stats.counts.take(movies).astype(np.float32)

    return order


def trending(trends: LiveTrends, pace: Pace = Pace.PUBLIC) -> Order:
    return partial(trends.best, pace)


def for_stranger(model: Model, trends: LiveTrends, fallback: int) -> Order:
    if fallback == Fallback.POPULAR:
        return popular(model)
    return trending(trends, Pace.PUBLIC if fallback == Fallback.TRENDING else Pace.SLOW)


def for_profile(model: Model, stranger: Order, user: UserContext, favorites: Mask | None) -> Order:
    """A stranger's list, tilted by the network's odds for such a person over anyone's."""
    own, anyone = (
        model.user_vectors(each).later for each in (user, user._replace(profile=Profile()))
    )
    tilt, counted = (
        np.pad(own - anyone, (0, 1)),
        model.live_ranker.fallback == Fallback.POPULAR,
    )

    def order(allowed: Mask, count: int) -> tuple[Rows, Floats]:
        parts = [allowed] if favorites is None else [allowed & favorites, allowed & ~favorites]
        found = [stranger(part, DEPTH) for part in parts]
        movies, scores = map(np.concatenate, zip(*found, strict=True))
        scores = (np.log1p(scores) if counted else scores) + model.movie_vectors.scores(
            tilt, movies
        )
        if favorites is not None:
            scores[: len(found[0][0])] += FAVORITE_GENRE_BONUS
        return top_k(movies, scores, count)

    return order
