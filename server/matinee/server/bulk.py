"""Long calls take turns, one at a time, and give way to the short ones."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager

from matinee.server.status import GONE, OVERLOADED, RefusedError

TIME_SLICE = 0.01  # seconds. A call that takes less is not bulk work.
MAX_YIELD = 0.03  # seconds between slices, so that bulk work goes on under any load
MAX_CALLS = 24


class _Caller(threading.local):
    waiting: Callable[[], bool] = staticmethod(lambda: True)  # for the answer of this thread's call


caller = _Caller()


class BulkScheduler:
    def __init__(self, idle: Callable[[], bool]) -> None:
        """`idle` tells whether no short call is running or waiting."""
        self._idle, self._lock = idle, threading.Lock()
        self._queue: deque[threading.Event] = deque()  # The first has the turn.
        self._places = threading.Semaphore(MAX_CALLS)
        self._starting = threading.Lock()  # First slices that shared the core would all run out.

    def map[T, Result](self, step: Callable[[T], Result], entries: Iterable[T]) -> list[Result]:
        """Stops with a `RefusedError` if the caller has gone."""
        done, admitted = [], False
        with ExitStack() as call, ExitStack() as turn:
            turn.enter_context(self._starting)
            end = time.perf_counter() + TIME_SLICE
            for entry in entries:
                if time.perf_counter() > end:
                    if not admitted:
                        if not (admitted := self._places.acquire(blocking=False)):
                            raise RefusedError(*OVERLOADED)
                        call.callback(self._places.release)
                    turn.close()
                    turn.enter_context(self._turn())
                    end = time.perf_counter() + TIME_SLICE
                done.append(step(entry))
        return done

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            self._queue.append(own := threading.Event())
            self._queue[0].set()
        try:
            own.wait()
            if not caller.waiting():
                raise RefusedError(*GONE)
            until = time.perf_counter() + MAX_YIELD
            while not self._idle() and time.perf_counter() < until:
                time.sleep(0.001)
            yield
        finally:
            with self._lock:
                self._queue.popleft()
                if self._queue:
                    self._queue[0].set()
