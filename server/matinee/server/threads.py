"""A thread pool that does only what grpcio asks of one.

The standard pool's future and semaphores are a cost that shows on the cheapest calls. grpcio
uses nothing of a future but `add_done_callback`.
"""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any


class _Job:
    __slots__ = ("arguments", "function", "meeting")

    def __init__(self, function: Callable[..., object], arguments: tuple[object, ...]) -> None:
        self.function, self.arguments = function, arguments
        self.meeting: dict[str, Any] = {}

    def add_done_callback(self, callback: Callable[["_Job"], object]) -> None:
        # Of this and the job's end, whichever comes second makes the call. `setdefault` is atomic.
        if self.meeting.setdefault("first", callback) is None:
            callback(self)

    def run(self) -> None:
        try:
            self.function(*self.arguments)
        finally:
            if callback := self.meeting.setdefault("first", None):
                callback(self)


class Threads(ThreadPoolExecutor):
    """grpcio insists on the base class, none of which is used."""

    def __init__(self, count: int) -> None:
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._count = count
        for _ in range(count):
            threading.Thread(target=self._work, daemon=True).start()

    def submit(self, function: Callable[..., object], /, *arguments: object) -> Any:  # type: ignore[override]  # noqa: ANN401
        self._jobs.put(job := _Job(function, arguments))
        return job

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in range(self._count):
            self._jobs.put(None)

    def _work(self) -> None:
        for job in iter(self._jobs.get, None):
            try:
                job.run()
            except Exception:
                logging.getLogger(__name__).exception("A call failed inside gRPC")
            del job  # which may hold a model that is no longer served
