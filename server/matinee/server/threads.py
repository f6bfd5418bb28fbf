"""A thread pool that does only what grpcio asks of one.

The standard pool's future and semaphores are a cost that shows on the cheapest calls. grpcio
uses nothing of a future but `add_done_callback`.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

_current = threading.local()


def arrival() -> float | None:
    """When the running job was submitted, or None if the queue had no room for it."""
    return _current.arrival  # type: ignore[no-any-return]


class _Job:
    __slots__ = ("arguments", "arrival", "function", "meeting")

    def __init__(self, function: Callable[..., object], arguments: tuple[object, ...]) -> None:
        self.function, self.arguments = function, arguments
        self.arrival: float | None = time.perf_counter()
        self.meeting: dict[str, Any] = {}

    def add_done_callback(self, callback: Callable[["_Job"], object]) -> None:
        # Of this and the job's end, whichever comes second makes the call. `setdefault` is atomic.
        if self.meeting.setdefault("first", callback) is None:
            callback(self)

    def run(self) -> None:
        _current.arrival = self.arrival
        try:
            self.function(*self.arguments)
        finally:
            if callback := self.meeting.setdefault("first", None):
                callback(self)


class Threads(ThreadPoolExecutor):
    """grpcio insists on the base class, none of which is used.

    A job that finds `room` others waiting runs at once in the submitter's thread, with no
    `arrival`. It must then refuse its call without waiting for anything.
    """

    def __init__(self, count: int, room: int = sys.maxsize) -> None:
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._count, self._room = count, room
        for _ in range(count):
            threading.Thread(target=self._work, daemon=True).start()

    def submit(self, function: Callable[..., object], /, *arguments: object) -> Any:  # type: ignore[override]  # noqa: ANN401
        job = _Job(function, arguments)
        if self._jobs.qsize() < self._room:
            self._jobs.put(job)
        else:
            job.arrival = None
            job.run()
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
