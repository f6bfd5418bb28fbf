"""What the lists of one batch share: the moment, each user's state, and the movies shown."""

import time
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress

import numpy as np

from matinee.core.arrays import Mask
from matinee.core.catalog import Catalog
from matinee.core.errors import InvalidRequestError
from matinee.ranking import paging
from matinee.ranking.query import MAX_GROUP
from matinee.ranking.stages import Ranking

MAX_CARRIED = 20_000  # movies of other rows, in all of a batch's tokens together


class Batch:
    """For one call, and one thread. In an experiment, its lists may come from two versions."""

    def __init__(self, *, distinct: bool = False, tokens: Iterable[str] = ()) -> None:
        """The rows' `tokens` say what their earlier pages showed."""
        self.distinct, self.now = distinct, time.time()
        self._rankings: dict[Hashable, Ranking] = {}
        self._taken: list[str] = []
        self._masks: dict[Catalog, tuple[Mask, int]] = {}  # and how many of those each one has
        self._held: dict[str, list[str]] = {}  # for the promotions of later pages, by row's token
        for token in filter(None, tokens) if distinct else ():
            with suppress(InvalidRequestError):  # That entry will fail by itself.
                self._taken += paging.decode(token)[0]

    def ranking(self, key: Hashable, make: Callable[[], Ranking]) -> Ranking:
        """Only the latest few are kept, since each holds arrays as long as the catalogue."""
        ranking = self._rankings[key] = self._rankings.pop(key) if key in self._rankings else make()
        if len(self._rankings) > MAX_GROUP:
            del self._rankings[next(iter(self._rankings))]
        return ranking

    def taken(self, catalog: Catalog) -> Mask:
        mask, done = self._masks.get(catalog) or (np.zeros(len(catalog), bool), 0)
        mask[catalog.known(self._taken[done:])] = True
        self._masks[catalog] = mask, len(self._taken)
        return mask

    def take(self, shown: list[str], promoted: list[str], token: str) -> None:
        self._held[token] = promoted
        self._taken += shown + promoted * bool(token)

    def widened(self, token: str, rows: int) -> str:
        """Once all the `rows` are known: one's token, with the other rows' movies."""
        served, elsewhere = paging.decode(token)
        own, most = {*served, *self._held[token]}, min(MAX_CARRIED // rows, paging.DEPTH)
        others = dict.fromkeys(elsewhere[:most] + self._taken[: most + len(own)])
        return paging.encode(served, [each for each in others if each not in own][:most])
