"""What the lists of one batch share: the moment, each user's state, and the movies shown."""

import time
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress

import numpy as np

from matinee.core.arrays import Mask, Rows
from matinee.core.catalog import Catalog
from matinee.core.errors import InvalidRequestError
from matinee.ranking import paging
from matinee.ranking.query import MAX_GROUP
from matinee.ranking.stages import Ranking

MAX_CARRIED = 20_000  # movies of other rows, in all of a batch's tokens together


class Batch:
    """For one call, and one thread."""

    def __init__(self, catalog: Catalog, *, distinct: bool = False) -> None:
        self._catalog, self.now = catalog, time.time()
        self._rankings: dict[Hashable, Ranking] = {}
        self._shown: list[str] = []
        self.unshown: Mask | None = np.ones(len(catalog), bool) if distinct else None

    def ranking(self, key: Hashable, make: Callable[[], Ranking]) -> Ranking:
        """Only the latest few are kept, since each holds arrays as long as the catalogue."""
        ranking = self._rankings[key] = self._rankings.pop(key) if key in self._rankings else make()
        if len(self._rankings) > MAX_GROUP:
            del self._rankings[next(iter(self._rankings))]
        return ranking

    def resume(self, tokens: Iterable[str]) -> None:
        """What every row has shown on its earlier pages is out for the other rows."""
        for token in filter(None, tokens):
            with suppress(InvalidRequestError):  # That entry will fail by itself.
                served, elsewhere = paging.decode(token)
                self.show(np.array(self._catalog.known(served + elsewhere), np.int32))

    def show(self, movies: Rows) -> None:
        if self.unshown is not None:
            self._shown += map(self._catalog.ids.__getitem__, movies[self.unshown[movies]].tolist())
            self.unshown[movies] = False

    def tokens(self, own: list[str]) -> list[str]:
        """Each row's token with the other rows' movies, so that it can be paged by itself."""
        carried = self._shown[: min(MAX_CARRIED // max(len(own), 1), paging.DEPTH)]

        def widened(token: str) -> str:
            mine = set(served := paging.decode(token)[0])
            return paging.encode(served, [each for each in carried if each not in mine])

        return [token and widened(token) for token in own]
