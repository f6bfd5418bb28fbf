"""Loads the store's current version, and swaps in each new one and each experiment."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from matinee.core.errors import LogError, StoreError
from matinee.online.experiment import RunningExperiment
from matinee.online.live_model import warm
from matinee.online.tailer import LogTailer
from matinee.store import experiment_tables
from matinee.store.store import Store

logger = logging.getLogger(__name__)

POLL_INTERVAL = 0.2  # seconds between looks at the log, for other machines' writes
STOP_TIMEOUT = 1.0  # seconds for a background task to end
RETRY_INTERVAL = 10.0  # seconds before a version that failed to load is tried again

_NOT_JOINING = "Staying out of the experiment"


class ModelLoader:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.tailer = self._load(store.current())
        self._failed: tuple[str, float] = "", 0.0
        self.experiment: RunningExperiment | None = None
        self._retry_time = 0.0
        try:
            self._join()
        except StoreError as error:
            logger.error("%s: %s", _NOT_JOINING, error)

    @contextmanager
    def watching(self, observe: Callable[[LogTailer], None] = lambda _: None) -> Iterator[None]:
        """While the block runs, follow the log and swap in each new current version.

        Each has a thread, so that a long download never delays feedback. `observe` is called
        after every look at the log that succeeds.
        """

        def follow() -> None:
            self.tailer.catch_up()
            observe(self.tailer)
            if (running := self.experiment) and running.tailer:
                running.tailer.catch_up()

        def save() -> None:
            if running := self.experiment:
                running.save_if_due()

        observe(self.tailer)
        stop = threading.Event()
        tasks = [
            (follow, POLL_INTERVAL, "Cannot follow the event log"),
            (self._swap, self._store.poll, "Keeping the version in use"),
            (self._join, POLL_INTERVAL, _NOT_JOINING),
            (save, POLL_INTERVAL, "Cannot record the experiment's users"),
        ]
        threads = [
            threading.Thread(target=_repeat, args=[*each, stop], daemon=True) for each in tasks
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join(STOP_TIMEOUT)  # It may be waiting for a service that hangs.
            self._leave()
            self.tailer.release()

    def _swap(self) -> None:
        name, old = self._store.current(), self.tailer
        failed, when = self._failed
        manifest, *_, log = old.snapshot(fresh=False)
        if (name == manifest.name and not log.replaced) or (
            name == failed and time.monotonic() < when + RETRY_INTERVAL
        ):
            return
        if log.replaced:
            logger.error("The event log has lost writes that this server had seen: reloading")
            self._leave()
        self._failed = name, time.monotonic()
        self.tailer = self._load(name)
        self._failed = "", 0.0
        old.release()  # Calls in flight keep their mapped files even if it is pruned now.
        logger.info("Now serving version %s", name)

    def _join(self) -> None:
        """Take part in the experiment that is running, if any."""
        log = self.tailer.snapshot(fresh=False).log
        try:
            with log.reading() as database:
                wanted = experiment_tables.running(database)
        except LogError:  # The log's follower reports it.
            return
        if self.experiment and self.experiment.experiment != wanted:
            self._leave()
        if wanted and not self.experiment and time.monotonic() >= self._retry_time:
            self._retry_time = time.monotonic() + RETRY_INTERVAL
            tailer = self._load(wanted.version, self.tailer) if wanted.version else None
            self.experiment, self._retry_time = RunningExperiment(wanted, log, tailer), 0.0
            logger.info("Taking part in the experiment %s", wanted.name)

    def _leave(self) -> None:
        if running := self.experiment:
            self.experiment = None
            if running.tailer:
                running.tailer.release()
            with suppress(LogError):
                running.save()

    def _load(self, name: str, beside: LogTailer | None = None) -> LogTailer:
        tailer = LogTailer(self._store, name, beside)
        tailer.snapshot().recommender.warm()
        warm(tailer.snapshot().recommender.model)
        with suppress(LogError):
            tailer.catch_up()
        return tailer


def _repeat(task: Callable[[], None], pause: float, trouble: str, stop: threading.Event) -> None:
    """A failure is logged when it begins, and then once a minute."""
    last, when = "", 0.0
    while not stop.wait(pause):
        try:
            task()
        except Exception as error:
            if str(error) != last or time.monotonic() > when + 60:
                logger.error("%s: %s", trouble, error, exc_info=not isinstance(error, StoreError))
                last, when = str(error), time.monotonic()
