"""The current version with the log's events applied, kept up to date while it is served."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from matinee.index.errors import LogError, StoreError
from matinee.index.eventlog import EventLog
from matinee.index.recommender import Recommender
from matinee.index.store import Manifest, Store

logger = logging.getLogger(__name__)

POLL = 0.2  # seconds between looks at the pointer and the log
RETRY = 30.0  # seconds before a version that failed to load is tried again


class Snapshot(NamedTuple):
    """One model and one catalogue. A call holds the same snapshot from start to end."""

    manifest: Manifest
    recommender: Recommender
    log: EventLog


class Follower:
    """One version, following the log. The version is not pruned until `release`."""

    def __init__(self, store: Store, name: str) -> None:
        lease = store.lease(name)
        self.release = lease.close
        try:
            manifest, model = store.open(name)
            log = store.log_of(manifest)
            self._snapshot = Snapshot(manifest, Recommender(model), log)
            self._position = manifest.log_position  # of the last event applied
            self._lock, self._bell, self._heard = threading.Lock(), log.bell, b""
            self.catch_up()
        except BaseException:
            self.release()
            raise

    def snapshot(self, *, fresh: bool = True) -> Snapshot:
        """If `fresh`, it has every write that was acknowledged on this machine before now."""
        if fresh and self._bell[:] != self._heard:
            try:
                self.catch_up(if_rung=True)
            except LogError as error:  # Reads go on with what we have.
                logger.warning("%s", error)
        return self._snapshot

    def catch_up(self, *, if_rung: bool = False) -> None:
        with self._lock:
            rung = self._bell[:]
            if if_rung and rung == self._heard:
                return
            manifest, before, log = self._snapshot
            try:
                if fresh := list(log.read(self._position)):
                    after = before.after([event for _, event in fresh])
                    self._position = fresh[-1][0]
                    if after is not before:
                        self._snapshot = Snapshot(manifest, after, log)
            finally:
                self._heard = rung


class Live:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._follower = self._load(store.current())
        self._failed: tuple[str, float] = "", 0.0

    def snapshot(self, *, fresh: bool = True) -> Snapshot:
        return self._follower.snapshot(fresh=fresh)

    @contextmanager
    def watching(self) -> Iterator[None]:
        """While the block runs, a thread swaps in each new current version."""
        stop = threading.Event()
        thread = threading.Thread(target=self._watch, args=[stop], name="watcher")
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self._follower.release()

    def _watch(self, stop: threading.Event) -> None:
        last = ""
        while not stop.wait(POLL):
            try:
                self._swap()
                self._follower.catch_up()  # for a writer that died before it rang the bell
            except Exception as error:
                if str(error) != last:
                    version = self.snapshot().manifest.name
                    expected = isinstance(error, StoreError)
                    logger.error(
                        "Still serving version %s: %s", version, error, exc_info=not expected
                    )
                last = str(error)

    def _swap(self) -> None:
        name, old = self._store.current(), self._follower
        failed, when = self._failed
        if name == old.snapshot().manifest.name or (
            name == failed and time.monotonic() < when + RETRY
        ):
            return
        self._failed = name, time.monotonic()
        self._follower = self._load(name)
        self._failed = "", 0.0
        old.release()  # Calls in flight keep their mapped files even if it is pruned now.
        logger.info("Now serving version %s", name)

    def _load(self, name: str) -> Follower:
        follower = Follower(self._store, name)
        follower.snapshot().recommender.warm()
        return follower
