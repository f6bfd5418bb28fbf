"""What the lists of one batch share: the moment, each user's state, and the movies shown."""

import time
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from itertools import filterfalse

import numpy as np

from matinee.core.arrays import Mask, without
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
        self._masks: dict[Catalog, Mask] = {}  # of the others
        self._rows: dict[str, tuple[list[str], list[str], list[str]]] = {}  # by their tokens
        for token in filter(None, tokens) if distinct else ():
            with suppress(InvalidRequestError):  # That entry will fail by itself.
                self._taken += paging.decode(token)[0]

    def ranking(self, key: Hashable, make: Callable[[], Ranking]) -> Ranking:
        """Only the latest few are kept, since each holds arrays as long as the catalogue."""
        ranking = self._rankings[key] = self._rankings.pop(key) if key in self._rankings else make()
        if len(self._rankings) > MAX_GROUP:
            del self._rankings[next(iter(self._rankings))]
        return ranking

    def free(self, catalog: Catalog, own: list[int]) -> Mask:
        """The movies that no other row has taken, given those of a row's `own` earlier pages."""
        if (mask := self._masks.get(catalog)) is None:
            mask = self._masks[catalog] = np.ones(len(catalog), bool)
            mask.put(catalog.known(self._taken), False)
        return ~without(~mask, own) if own else mask

    def take(
        self, token: str, served: list[str], elsewhere: list[str], shown: list[str], held: list[str]
    ) -> None:
        """A row, whose token has `served` and `elsewhere`. Its promotions have `held` some back."""
        self._rows[token] = served, elsewhere, held
        self._taken += (taken := shown + held * bool(token))
        for catalog, mask in self._masks.items():
            for row in catalog.known(taken):
                mask[row] = False

    def widened(self, token: str, rows: int) -> str:
        """Once all the `rows` are known: one's token, with the other rows' movies."""
        served, elsewhere, held = self._rows[token]
        own, most = {*served, *held}, min(MAX_CARRIED // rows, paging.DEPTH)
        others = dict.fromkeys(elsewhere[:most] + self._taken[: most + len(own)])
        return paging.encode(served, [*filterfalse(own.__contains__, others)][:most])
