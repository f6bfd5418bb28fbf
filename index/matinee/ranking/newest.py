"""The order of what has lately arrived."""

from datetime import UTC, datetime

import numpy as np

from matinee.core.aggregation import DAY
from matinee.core.arrays import Floats, Mask, Rows, Times
from matinee.core.catalog import Catalog
from matinee.models.item_stats import first_allowed
from matinee.ranking.query import Reason

YEAR = 365.2425 * DAY


class Newest:
    """An `Order`, for one catalogue. Scores are years, and ties go to the more popular."""

    def __init__(self, catalog: Catalog, arrived: Times, counts: Rows) -> None:
        self._catalog, self._times = catalog, catalog.licence_starts.copy()
        arrived = arrived[: len(catalog)]
        self._times[: len(arrived)] = np.maximum(self._times[: len(arrived)], arrived)
        # A title that was there from the start is older than any that arrived, whatever its year.
        first = 1970 + (arrived.min(where=arrived > -np.inf, initial=np.inf) - DAY) / YEAR
        years = np.where(
            self._times > -np.inf, 1970 + self._times / YEAR, np.minimum(catalog.years, first)
        )
        self._order = np.lexsort((-counts, -years)).astype(np.int32)
        self._scores = years.astype(np.float32)

    def __call__(self, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        movies = first_allowed(self._order, allowed, count)
        return movies, self._scores.take(movies)

    def reason(self, movie: int) -> Reason | None:
        if (time := self._times.item(movie)) > 0:
            return Reason(f"added on {datetime.fromtimestamp(time, UTC):%Y-%m-%d}")
        year = self._catalog[movie].year
        return Reason(f"from {year}") if year else None
