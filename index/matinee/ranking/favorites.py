"""UserFavorite: the movie with the highest predicted rating."""

from typing import NamedTuple

from matinee.core.arrays import Floats, Mask
from matinee.core.user import UserContext
from matinee.models.model import Model
from matinee.models.towers import UserVectors


class Favorite(NamedTuple):
    movie: int
    rating: float
    seen: bool


def favorite(
    model: Model, user: UserContext, vectors: UserVectors, factors: Floats, allowed: Mask
) -> Favorite:
    """`vectors` and `factors` are the user's. At least one movie must be allowed."""
    if (trusted := allowed & model.item_stats.trusted).any():
        allowed = trusted
    if model.dataset.stars_differ:
        movies, _ = model.factorization.movies.search(factors, allowed, 1)
    else:
        movies, _ = model.movie_vectors.search(vectors.query(in_session=False), allowed, 1)
    rating = model.dataset.scale.values(model.factorization.movies.scores(factors, movies))
    return Favorite(movies.item(), rating.item(), movies.item() in user.seen)
