"""The trends and the trials of new titles, kept up with the log at a bounded cost."""

import math
import threading
import time
from collections.abc import Iterable

import numpy as np

from matinee.core import arrivals
from matinee.core.arrays import Floats, Rows, appended
from matinee.core.arrivals import Arrival
from matinee.core.catalog import Catalog
from matinee.core.writes import Impressions, Write, changed_arrivals
from matinee.models.model import Model
from matinee.online.live_counts import LiveCounts
from matinee.online.user_state import UserState
from matinee.ranking import exploration
from matinee.ranking.exploration import Reception, Trials
from matinee.ranking.live_trends import LiveTrends
from matinee.ranking.sources import Live

# Refreshing takes this share of the time, saved up to a burst, so a quiet server is always current.
SHARE, BURST = 0.01, 0.05
MAX_DELAY = 2.0  # seconds after which it refreshes whatever that costs
MAX_PENDING = 200  # users, past which the log's follower counts them, and not the next reader
TICKS = 50  # to a half-life. Time moves in these steps, which are the same on every replica.
MAX_MOMENTS = 4
TRIAL_INTERVAL = 60.0  # seconds between looks for trials that have run out of time


class LiveState:
    """One thread at a time may apply writes while any number read."""

    def __init__(self, model: Model, users: UserState, catalog: Catalog) -> None:
        self._users, self._counts, self._lock = users, LiveCounts(model), threading.Lock()
        self._newest, self._counted = (model, catalog), (model, catalog)
        self._pending: set[str] = set()
        self._stale, self._budget, self._refreshed = True, BURST, -math.inf
        self._tick = model.trends.half_lives.item(0) / TICKS
        self._moments: dict[float, Live] = {}
        self._built = LiveTrends.as_built(model)
        self.arrivals: dict[str, Arrival] = {}
        self.arrived = np.zeros(0)  # by row
        self.note_arrivals(model.dataset.arrivals, catalog)
        self._neighbors: dict[tuple[int, bytes], tuple[Rows, Floats]] = {}
        self._trials: Trials | None = None

    def apply(self, writes: Iterable[Write], model: Model, catalog: Catalog) -> None:
        """Once the users, the model and the catalogue have taken the same writes."""
        changed = changed_arrivals(self.arrivals, writes, self._newest[1].has)
        self.note_arrivals(changed, catalog)
        stale = bool(changed or self._users.touched) or catalog is not self._newest[1]
        self._newest = model, catalog
        self._pending.update(self._users.touched)
        self._users.touched.clear()
        if stale:
            self._stale = True

    def count_backlog(self) -> None:
        """For a background task, so that no reader has a long backlog to count."""
        if len(self._pending) > MAX_PENDING:
            with self._lock:
                self._count()

    def at(self, now: float) -> Live:
        clock = time.monotonic()
        if (self._stale or clock > self._refreshed + TRIAL_INTERVAL) and self._affordable(clock):
            self.refresh(wait=False)
        latest = self._counts.latest
        tick = (min(now, 1e12) if now > latest else latest) // self._tick
        return self._moments.get(tick) or self._moment(tick)

    def refresh(self, *, wait: bool = True) -> None:
        if self._lock.acquire(blocking=wait):
            try:
                began, self._stale = time.monotonic(), False
                self._budget = min(self._budget + SHARE * (began - self._refreshed), BURST)
                self._count()
                self._trials, self._moments = self._find_trials(), {}
                self._refreshed = time.monotonic()
                self._budget = max(self._budget - (self._refreshed - began), -SHARE * MAX_DELAY)
            finally:
                self._lock.release()

    def unrecorded(self, impressions: Iterable[tuple[str, str]]) -> list[Impressions]:
        """A write for those of titles on trial that are news, from user and movie ids."""
        self.at(time.time())
        ids, found = self._newest[1].ids, dict[tuple[str, int], None]()
        on_trial = {ids[row] for row in self._trials.movies.tolist()} if self._trials else set()
        for user_id, movie_id in impressions:
            if movie_id in on_trial:
                bucket = arrivals.bucket(user_id, movie_id)
                if not self.arrivals.get(movie_id, Arrival()).shown >> bucket & 1:
                    found[movie_id, bucket] = None
        return [Impressions(list(found))] if found else []

    def _affordable(self, clock: float) -> bool:
        return self._budget + SHARE * (clock - self._refreshed) >= 0

    def _count(self) -> None:
        # Whoever is pending now has events of no movie that the catalogue read afterwards lacks.
        pending = [self._pending.pop() for _ in range(len(self._pending))]
        self._counted = _, catalog = self._newest
        for user_id in pending:
            self._counts.update(user_id, self._users.context(catalog, user_id), len(catalog))

    def _moment(self, tick: float) -> Live:
        with self._lock:
            if live := self._moments.get(tick):
                return live
            began, trends = time.monotonic(), self._built
            if self._counts:
                trends = self._counts.trends(self._counted[0], tick * self._tick)
            if len(self._moments) >= MAX_MOMENTS:
                self._moments.pop(max(self._moments))  # A caller's own times lie ahead of ours.
            live = self._moments[tick] = Live(trends, self._trials)
            # The first lists will take about as long again, to work out their tables.
            self._budget = max(self._budget - 2 * (time.monotonic() - began), -SHARE * MAX_DELAY)
            return live

    def note_arrivals(self, changed: dict[str, Arrival], catalog: Catalog) -> None:
        if len(catalog) > len(self.arrived):
            self.arrived = appended(
                self.arrived, np.full(len(catalog) - len(self.arrived), -np.inf)
            )
        self.arrivals |= changed
        for movie_id, arrival in changed.items():
            if arrival.time is not None and movie_id in catalog.rows:
                self.arrived[catalog.rows[movie_id]] = arrival.time

    def _find_trials(self) -> Trials | None:
        model, catalog = self._counted
        since, stats = time.time() - exploration.DURATION, model.item_stats
        new = (self.arrived[: len(catalog)] > since) | (catalog.licence_starts > since)
        if not len(movies := np.flatnonzero(new & catalog.available).astype(np.int32)):
            return None
        viewers, likes = stats.reception[movies].T + self._counts.viewers_and_likes(movies)
        # Where there are too many, those that are expected to be the most popular go first.
        unshown = exploration.promise(Reception(viewers, likes, 0 * viewers), stats.usual_liking)
        order = np.argsort(-model.log_priors(movies), kind="stable")
        order = order[unshown[order] > 0][: 10 * exploration.MAX_TRIALS]
        shown = [self.arrivals.get(catalog.ids[row], Arrival()).audience for row in movies[order]]
        reception = Reception(viewers[order], likes[order], np.array(shown))
        promises = exploration.promise(reception, stats.usual_liking)
        kept = np.flatnonzero(promises)[: exploration.MAX_TRIALS]
        if not len(movies := movies[order[kept]]):
            return None
        keys = [(row, model.item_embeddings[row].tobytes()) for row in movies.tolist()]
        self._neighbors = {
            key: self._neighbors.get(key) or exploration.neighbors(model, catalog, key[0])
            for key in keys
        }
        near, fans = list(self._neighbors.values()), self._counts.fans(movies)
        return Trials(model, movies, promises[kept], near, fans)
