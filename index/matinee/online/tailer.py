"""One version, with the log's events applied as they come."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import NamedTuple

from matinee.core.errors import LogError
from matinee.core.writes import MovieChanges, Write
from matinee.online.live_model import LiveModel
from matinee.online.live_state import LiveState
from matinee.online.user_state import UserState
from matinee.ranking.recommender import Recommender
from matinee.store.event_log import EventLog, LogSlice
from matinee.store.store import Store
from matinee.store.versions import Manifest

READ_TIMEOUT = 0.7  # seconds that calls wait for the log, before they go on without it


class Snapshot(NamedTuple):
    """One model and one catalogue. A call holds the same snapshot from start to end."""

    manifest: Manifest
    recommender: Recommender
    users: UserState  # shared by all the snapshots of a version
    live: LiveState  # the same
    log: EventLog

    @property
    def pending(self) -> int:
        """How many writes there have been since the build."""
        return self.log.furthest - self.manifest.log.position


class LogTailer:
    """The version is leased until `release`."""

    def __init__(self, store: Store, name: str, beside: LogTailer | None = None) -> None:
        """`beside` another version, it takes that one's catalogue, so that both offer the same."""
        with ExitStack() as stack:
            manifest, model = stack.enter_context(store.lease(name))
            log, self._live = store.log_of(manifest), (live := LiveModel(model))
            self._snapshot = Snapshot(manifest, live.recommender, live.users, live.state, log)
            self._lock, self._token, self._seen = threading.Lock(), log.notifier.token, b""
            self._executor = ThreadPoolExecutor(1)
            self.caught_up = time.time()
            """When every event in the log was last known to be applied."""
            adopted = self._adopt(beside) if beside else 0
            for whole in log.read(manifest.log.position, manifest.log.unread):
                page = whole.without(MovieChanges, adopted) if adopted else whole
                replayed, new = page.split(manifest.log.position)
                self._apply(replayed, past=True)
                self._apply(new)
                self._position = page.end
            self.release = stack.pop_all().close

    def snapshot(self, *, fresh: bool = True) -> Snapshot:
        """If `fresh`, it has every write that was acknowledged on this machine before now."""
        if fresh and self._token() != self._seen:
            with self._lock:
                if (token := self._token()) != self._seen:
                    with suppress(LogError, TimeoutError):  # Reads go on; `catch_up` reports it.
                        self._advance_promptly(token)
                    self._seen = token
        catalog = (snapshot := self._snapshot).recommender.catalog
        if catalog.outdated(time.time()):
            with self._lock:
                self._live.advance(time.time())
                self._publish()
                return self._snapshot
        return snapshot

    def catch_up(self) -> None:
        """Apply every write so far, from any machine."""
        began = time.time()
        for page in self._snapshot.log.read(self._position):
            with self._lock:
                self._advance(page)
        self.caught_up = began
        self._live.state.count_backlog()

    def _adopt(self, other: LogTailer) -> int:
        """Gives the position that the other's catalogue had reached."""
        other.catch_up()
        with other._lock:
            catalog, position = other._live.recommender.catalog, other._position
            arrivals = dict(other._live.state.arrivals)
        self._apply([self._live.recommender.catalog.changes_to(catalog)])
        self._live.state.note_arrivals(arrivals, self._live.recommender.catalog)
        return position

    def _advance_promptly(self, token: bytes) -> None:
        log = self._snapshot.log
        if page := log.own_writes(self._position, self._seen, token):
            self._advance(page)
            return
        # The log may hang, or be locked by a purge, so another thread asks it.
        read = log.read(self._position).__next__
        while True:
            self._advance(page := self._executor.submit(read).result(READ_TIMEOUT))
            if page.last:
                return

    def _advance(self, page: LogSlice) -> None:
        if page.end > self._position:  # Another thread may have applied some of it, or all.
            self._apply([write for position, write in page.entries if position > self._position])
            self._position = page.end

    def _apply(self, writes: list[Write], *, past: bool = False) -> None:
        self._live.apply(writes, past=past)
        self._publish()

    def _publish(self) -> None:
        if self._snapshot.recommender is not self._live.recommender:
            self._snapshot = self._snapshot._replace(recommender=self._live.recommender)
