"""A version in memory, and how a run of writes changes it."""

import numpy as np

from matinee.core.catalog import Catalog
from matinee.core.user import user_context
from matinee.core.writes import Write
from matinee.models.model import Model
from matinee.online.live_counts import LiveCounts
from matinee.online.live_state import LiveState
from matinee.online.user_state import UserState
from matinee.ranking.exploration import Trials
from matinee.ranking.recommender import Recommender
from matinee.ranking.stages import Ranking


class LiveModel:
    """For one writer at a time. Any number may use its `recommender` meanwhile."""

    def __init__(self, model: Model) -> None:
        catalog = Catalog(model.dataset, model.attribute_index, model.title_index)
        self.users = UserState(model.dataset)
        self.state = LiveState(model, self.users, catalog)
        self.recommender = Recommender(model, self.users, catalog, self.state)

    def apply(self, writes: list[Write], *, past: bool = False) -> None:
        catalog = self.recommender.catalog.after(writes)
        self.users.apply(writes, catalog, past=past)
        self._use(catalog, writes)

    def advance(self, now: float) -> None:
        """Open and close licence windows."""
        self._use(self.recommender.catalog.at(now), [])

    def _use(self, catalog: Catalog, writes: list[Write]) -> None:
        if catalog is not self.recommender.catalog:
            self.recommender = self.recommender.with_catalog(catalog)
        self.state.apply(writes, self.recommender.model, catalog)


def warm(model: Model) -> None:
    """Load the compiled loops that only live trends and trials use, on a throwaway copy."""
    user = user_context(model.dataset, int(model.dataset.ratings.lengths.argmax()))
    counts, allowed = LiveCounts(model), np.ones(len(model.item_stats.counts), bool)
    counts.update("", user._replace(row=None), len(allowed))
    ranking, movies = Ranking(model, user), user.movies[:1].copy()
    trends = counts.trends(model, counts.latest)
    trends.rerank((movies, np.zeros(1, np.float32)), ranking.viewer, allowed, 1, in_session=False)
    near = [(movies, np.ones(1, np.float32))]
    Trials(model, movies, np.ones(1), near, counts.fans(movies)).suited_to(ranking.viewer, allowed)
