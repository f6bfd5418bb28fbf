"""One list for people watching together, from each one's own order."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows
from matinee.ranking.paging import DEPTH
from matinee.ranking.strategies import RULED_OUT, Order, in_tiers

SHORTLIST = 100  # What all of them have among their best this many comes first.
ROUNDS = 3  # of each one's next DEPTH movies, that are searched for any that nobody would hate


def together(orders: Sequence[Order], hated: Callable[[Rows], Mask]) -> Order:
    """By the geometric mean of a movie's ranks, so that it has to be good for everyone."""

    def merged(depth: int, quorum: int, allowed: Mask) -> tuple[Rows, Floats]:
        lists = [order(allowed, depth)[0] for order in orders]
        movies, places, votes = np.unique(
            np.concatenate(lists), return_inverse=True, return_counts=True
        )
        logs = np.concatenate([np.log1p(np.arange(len(own))) for own in lists]) / np.log1p(depth)
        costs = (np.bincount(places, logs, len(movies)) + len(lists) - votes) / len(lists)
        movies, costs = movies[votes >= quorum], costs[votes >= quorum]
        return movies, np.where(hated(movies), RULED_OUT, costs).astype(np.float32)

    return in_tiers(
        [partial(merged, SHORTLIST, len(orders)), *[partial(merged, DEPTH, 1)] * ROUNDS]
    )
