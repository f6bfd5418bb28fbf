"""A thread pool that does only what the servers ask of one, and sheds what it cannot do in time.

The standard pool's futures and semaphores are a cost that shows on the cheapest calls. grpcio
wants a future only to count calls for `maximum_concurrent_rpcs`, and does without.
"""

import logging
import math
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue

type _Job = tuple[float, Callable[..., object], tuple[object, ...]]

SHEDDING_SHARE = 0.05
"""Of a core. A refusal costs gRPC several times as much, and its caller may just send another."""


class _Current(threading.local):
    arrival: float | None = None  # when this thread's job was submitted; None if it is being shed


current = _Current()


class ThreadPool(ThreadPoolExecutor):
    """grpcio insists on the base class, none of which is used.

    A job is shed if it finds `room` others waiting, or has waited `max_wait` seconds. It then runs
    with no `current.arrival`, and must refuse its call without waiting for anything.
    """

    def __init__(self, count: int, room: int = sys.maxsize, max_wait: float = math.inf) -> None:
        self._jobs: deque[_Job] = deque()
        self._tokens: SimpleQueue[bool] = SimpleQueue()  # True for a job, and False ends a thread
        self._count, self._room, self._max_wait = 0, room, max_wait
        self._busy: set[int] = set()
        self._closed = threading.Event()
        self.resize(count)
        if max_wait < math.inf:
            threading.Thread(target=self._shed, daemon=True).start()

    def submit(self, function: Callable[..., object], /, *arguments: object) -> None:  # type: ignore[override]
        if len(self._jobs) < self._room:
            self._jobs.append((time.perf_counter(), function, arguments))
            self._tokens.put(True)
        else:
            function(*arguments)

    def resize(self, count: int) -> None:
        for _ in range(self._count, count):
            threading.Thread(target=self._work, daemon=True).start()
        for _ in range(count, self._count):
            self._tokens.put(False)
        self._count = count

    def idle(self) -> bool:
        return not self._jobs and not self._busy

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._closed.set()
        self.resize(0)

    def _work(self) -> None:
        jobs, busy, own = self._jobs, self._busy, threading.get_ident()
        while self._tokens.get():
            try:
                # Past capacity, taking the oldest would make every call late.
                behind = jobs[0][0] < time.perf_counter() - self._max_wait
                current.arrival, function, arguments = jobs.pop() if behind else jobs.popleft()
            except IndexError:  # It was shed.
                continue
            busy.add(own)
            _run(function, arguments)
            busy.discard(own)
            del function, arguments  # which may hold a model that is no longer served

    def _shed(self) -> None:
        """On a thread of its own, since all the others may be held up."""
        pause = 0.05
        while not self._closed.wait(pause):
            until = time.thread_time() + SHEDDING_SHARE * pause
            with suppress(IndexError):
                while (
                    self._jobs[0][0] < time.perf_counter() - self._max_wait
                    and time.thread_time() < until
                ):
                    _run(*self._jobs.popleft()[1:])


def _run(function: Callable[..., object], arguments: tuple[object, ...]) -> None:
    try:
        function(*arguments)
    except Exception:
        logging.getLogger(__name__).exception("A call failed inside gRPC")


def on_pool[Handler: Callable[..., object]](handler: Handler, pool: ThreadPool) -> Handler:
    """Have grpcio run a handler on `pool`, and not the server's. It does not document this."""
    handler.experimental_thread_pool = pool  # type: ignore[attr-defined]
    return handler
