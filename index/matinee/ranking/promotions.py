"""Giving a campaign its places in a list."""

from collections.abc import Callable, Sequence

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows, without
from matinee.ranking.paging import DEPTH
from matinee.ranking.strategies import Order

FIRST_LOOK = 3  # of a promotion's best movies, among which one is nearly always acceptable


def choose(
    slots: Sequence[tuple[int, Mask]],
    order: Order,
    hated: Callable[[Rows], Mask],
    served: list[int],
) -> dict[int, tuple[int, float]]:
    """The movie for each place that is still to come, and its score, by its place on this page.

    A slot is a place in the whole list, from 0, and the movies that may take it. Where two have
    the same place, the second gets the next one.
    """
    chosen, place = dict[int, tuple[int, float]](), -1
    for wanted, allowed in sorted(slots, key=lambda slot: slot[0]):
        own = max(wanted, place + 1)
        taken = [movie for movie, _ in chosen.values()] + (served if own >= len(served) else [])
        if best := _best(order, without(allowed, taken), hated):
            chosen[place := own] = best
    return {place - len(served): best for place, best in chosen.items() if place >= len(served)}


def insert(
    movies: Rows, scores: Floats, chosen: dict[int, tuple[int, float]]
) -> tuple[Rows, Floats]:
    """Each takes the score of the movie that it displaces, so that scores never rise."""
    page, values = movies.tolist(), scores.tolist()
    for place, (movie, own) in chosen.items():
        page.insert(place, movie)
        values.insert(place, values[min(place, len(values) - 1)] if values else own)
    return np.array(page, np.int32), np.array(values, np.float32)


def _best(order: Order, allowed: Mask, hated: Callable[[Rows], Mask]) -> tuple[int, float] | None:
    for count in (FIRST_LOOK, DEPTH) if allowed.any() else ():
        movies, scores = order(allowed, count)
        for place, unwelcome in enumerate(hated(movies).tolist()):
            if not unwelcome:
                return movies.item(place), scores.item(place)
        if len(movies) < count:
            break
    return None
