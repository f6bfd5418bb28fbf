"""Because you watched: the movies near a given one, in an order that suits the user."""

from functools import partial

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.compiled import compiled
from matinee.index.tables import Table, dots
from matinee.index.top_k import top_k
from matinee.models.model import Model
from matinee.ranking.paging import DEPTH
from matinee.ranking.strategies import Order, in_tiers, only, similar

REACHES = 40, 160  # The nearest this many all come before any that is further.
NEARNESS = 1.5  # what a place among the nearest counts for, against one in the user's own order
# Movies that came out together are watched together, and a viewer sees no likeness in that.
GENRE_WEIGHT = 3.0


def near(model: Model, movie: int, available: Mask, personal: Order) -> Order:
    """`personal` ranks any set of movies."""
    nearest, query = similar(model, movie), model.item_embeddings[movie]
    query[-model.towers.movie.genres.shape[1] :] *= GENRE_WEIGHT

    def tier(reach: int | None, allowed: Mask) -> tuple[Rows, Floats]:
        # Within a reach, places are counted among all movies, so that a filter reorders nothing.
        pool = (nearest(available, reach) if reach else nearest(allowed, DEPTH))[0]
        movies = personal(only(pool, len(allowed)), len(pool))[0]
        return _costs(model.item_embeddings.arrays, query, movies, allowed)

    return in_tiers([partial(tier, reach) for reach in (*REACHES, None)])


@compiled()
def _costs(embeddings: Table, query: Floats, movies: Rows, allowed: Mask) -> tuple[Rows, Floats]:
    """Of the allowed `movies`, which are in the user's own order."""
    size, costs = len(movies), np.empty(len(movies), np.float32)
    places = np.arange(size, dtype=np.int32)
    for distance, place in enumerate(top_k(places, dots(embeddings, movies, query), size)[0]):
        costs[place] = (place + NEARNESS * distance) / ((1 + NEARNESS) * (size + 1))
    passed = allowed[movies]
    return movies[passed], costs[passed]
