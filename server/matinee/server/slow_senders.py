"""A gRPC request that is slow to arrive holds a thread, so its pool is lent another meanwhile."""

import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import grpc

from matinee.server.thread_pool import ThreadPool

type Receiving = dict[grpc.ServicerContext, tuple[ThreadPool, float]]
"""The calls that are waiting for their requests, oldest first: the pool of each, and since when."""

INTERVAL = 0.05  # seconds
BODY_TIMEOUT = 20.0  # seconds for a request to arrive
MAX_STALLED = 32  # calls, past which the oldest is cancelled. Each may hold most of a request.


@contextmanager
def watching(sizes: Mapping[ThreadPool, int]) -> Iterator[Receiving]:
    """`sizes` has each pool's usual number of threads."""
    receiving: Receiving = {}
    stop = threading.Event()

    def watch() -> None:
        while not stop.wait(INTERVAL):
            now, lent = time.perf_counter(), Counter[ThreadPool]()
            stalled = [each for each in receiving.copy().items() if each[1][1] < now - INTERVAL]
            for place, (context, (pool, since)) in enumerate(reversed(stalled)):
                if since < now - BODY_TIMEOUT or (
                    place >= MAX_STALLED and since < now - 10 * INTERVAL
                ):
                    context.cancel()
                else:
                    lent[pool] += 1
            for pool, size in sizes.items():
                pool.resize(size + min(lent[pool], 4 * MAX_STALLED))

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield receiving
    finally:
        stop.set()
        thread.join()
