"""A thread pool that does only what the servers ask of one.

The standard pool's futures and semaphores are a cost that shows on the cheapest calls. grpcio
wants a future only to count calls for `maximum_concurrent_rpcs`, and does without.
"""

import logging
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import TypeAlias, TypeVar

_Job: TypeAlias = tuple[float, Callable[..., object], tuple[object, ...]]
_Handler = TypeVar("_Handler", bound=Callable[..., object])


class _Current(threading.local):
    arrival: float | None = None  # when this thread's job was submitted; None outside a pool


current = _Current()


class ThreadPool(ThreadPoolExecutor):
    """grpcio insists on the base class, none of which is used.

    A job that finds `room` others waiting runs at once in the submitter's thread, and so has no
    `current.arrival`. It must then refuse its call without waiting for anything.
    """

    def __init__(self, count: int, room: int = sys.maxsize) -> None:
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._count, self._room = count, room
        for _ in range(count):
            threading.Thread(target=self._work, daemon=True).start()

    def submit(self, function: Callable[..., object], /, *arguments: object) -> None:  # type: ignore[override]
        if self._jobs.qsize() < self._room:
            self._jobs.put((time.perf_counter(), function, arguments))
        else:
            function(*arguments)

    def crowded(self) -> bool:
        """Whether any job is waiting for a thread."""
        return not self._jobs.empty()

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in range(self._count):
            self._jobs.put(None)

    def _work(self) -> None:
        for current.arrival, function, arguments in iter(self._jobs.get, None):
            try:
                function(*arguments)
            except Exception:
                logging.getLogger(__name__).exception("A call failed inside gRPC")
            del function, arguments  # which may hold a model that is no longer served


def on_pool(handler: _Handler, pool: ThreadPool) -> _Handler:
    """Have grpcio run a handler on `pool`, and not the server's. It does not document this."""
    handler.experimental_thread_pool = pool  # type: ignore[attr-defined]
    return handler
