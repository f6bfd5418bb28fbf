"""The current version with the log's events applied, kept up to date while it is served."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from matinee.index.errors import LogError, StoreError
from matinee.index.eventlog import EventLog
from matinee.index.events import Event
from matinee.index.recommender import Recommender
from matinee.index.store import Store
from matinee.index.versions import Manifest

logger = logging.getLogger(__name__)

POLL = 0.2  # seconds between looks at the log, for other machines' writes
PATIENCE = 1.0  # seconds that reads wait for a remote log, before they go on without it
RETRY = 10.0  # seconds before a version that failed to load is tried again


class Snapshot(NamedTuple):
    """One model and one catalogue. A call holds the same snapshot from start to end."""

    manifest: Manifest
    recommender: Recommender
    log: EventLog

    @property
    def pending(self) -> int:
        """How many events there have been since the build."""
        return self.log.furthest - self.manifest.log_position


class Follower:
    """One version, following the log. The version is leased until `release`."""

    def __init__(self, store: Store, name: str) -> None:
        with ExitStack() as stack:
            stack.enter_context(store.lease(name))
            manifest, model = store.open(name)
            log = store.log_of(manifest)
            self._snapshot = Snapshot(manifest, Recommender(model), log)
            self._position = manifest.log_position  # of the last event applied
            self._lock, self._bell, self._heard = threading.Lock(), log.bell, b""
            self._courier = ThreadPoolExecutor(1) if store.events else None
            self.catch_up()
            self.release = stack.pop_all().close

    def snapshot(self, *, fresh: bool = True) -> Snapshot:
        """If `fresh`, it has every write that was acknowledged on this machine before now."""
        if fresh and self._bell[:] != self._heard:
            with self._lock:
                if (rung := self._bell[:]) != self._heard:
                    with suppress(LogError, TimeoutError):  # Reads go on; `catch_up` reports it.
                        self._apply(self._unread_promptly())
                    self._heard = rung
        return self._snapshot

    def catch_up(self) -> None:
        """Apply every write so far, from any machine."""
        began, unread = time.time(), self._unread()
        with self._lock:
            self._apply([entry for entry in unread if entry[0] > self._position])
        self.caught_up = began

    def _unread(self) -> list[tuple[int, Event]]:
        return list(self._snapshot.log.read(self._position))

    def _unread_promptly(self) -> list[tuple[int, Event]]:
        """A remote log may hang, so another thread asks it."""
        if self._courier:
            return self._courier.submit(self._unread).result(PATIENCE)
        return self._unread()

    def _apply(self, entries: list[tuple[int, Event]]) -> None:
        if entries:
            manifest, before, log = self._snapshot
            after = before.after([event for _, event in entries])
            self._position = entries[-1][0]
            if after is not before:
                self._snapshot = Snapshot(manifest, after, log)


class Live:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.follower = self._load(store.current())
        self._failed: tuple[str, float] = "", 0.0

    @contextmanager
    def watching(self, observe: Callable[[Follower], None] = lambda _: None) -> Iterator[None]:
        """While the block runs, follow the log and swap in each new current version.

        Each has a thread, so that a long download never delays feedback. `observe` is called
        after every look at the log that succeeds.
        """

        def follow() -> None:
            self.follower.catch_up()
            observe(self.follower)

        observe(self.follower)
        stop = threading.Event()
        chores = [
            (follow, POLL, "Cannot follow the event log"),
            (self._swap, self._store.poll, "Keeping the version in use"),
        ]
        threads = [
            threading.Thread(target=_repeat, args=[*each, stop], daemon=True) for each in chores
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join(PATIENCE)  # It may be waiting for a service that hangs.
            self.follower.release()

    def _swap(self) -> None:
        name, old = self._store.current(), self.follower
        failed, when = self._failed
        manifest, _, log = old.snapshot(fresh=False)
        if (name == manifest.name and not log.replaced) or (
            name == failed and time.monotonic() < when + RETRY
        ):
            return
        if log.replaced:
            logger.error("The event log has lost writes that this server had seen: reloading")
        self._failed = name, time.monotonic()
        self.follower = self._load(name)
        self._failed = "", 0.0
        old.release()  # Calls in flight keep their mapped files even if it is pruned now.
        logger.info("Now serving version %s", name)

    def _load(self, name: str) -> Follower:
        follower = Follower(self._store, name)
        follower.snapshot().recommender.warm()
        with suppress(LogError):
            follower.catch_up()
        return follower


def _repeat(chore: Callable[[], None], pause: float, trouble: str, stop: threading.Event) -> None:
    """A failure is logged when it begins, and then once a minute."""
    last, when = "", 0.0
    while not stop.wait(pause):
        try:
            chore()
        except Exception as error:
            if str(error) != last or time.monotonic() > when + 60:
                logger.error("%s: %s", trouble, error, exc_info=not isinstance(error, StoreError))
                last, when = str(error), time.monotonic()
