"""One process's server: the model loader, the dispatcher, and the gRPC and HTTP servers."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

from threadpoolctl import threadpool_limits

from matinee.online.loader import ModelLoader
from matinee.server import grpc_server
from matinee.server.dispatcher import Dispatcher
from matinee.server.metrics import Metrics, shared_metrics
from matinee.server.options import Options, Ports
from matinee.store.store import Store


@contextmanager
def listening(store: Store, options: Options, metrics: Metrics | None = None) -> Iterator[Options]:
    """Serve while the block runs, and yield the options with the ports that were taken.

    No port opens until the model is warm and has caught up with the log.
    """
    threadpool_limits(1, "blas")  # a call's products are too small to share among threads
    gc.set_threshold(20_000)  # grpcio's garbage, or the log's, would start collections all the time
    sys.setswitchinterval(0.001)  # A short call needs the GIL several times, beside a long one.
    if sys.platform == "linux":
        # A thread that wakes then leaves the core to the one with the GIL, which it would wait for.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    loader, metrics = ModelLoader(store), metrics or shared_metrics(1)[0]
    with ExitStack() as stack:
        stack.enter_context(loader.watching(metrics.followed))
        dispatcher = stack.enter_context(closing(Dispatcher(loader, options, metrics)))
        _, http, health = options.ports
        if http is not None:
            from matinee.server import http_server  # whose library is slow to import

            http = stack.enter_context(http_server.service(dispatcher, options, http))
        port = stack.enter_context(grpc_server.service(dispatcher, options))
        if health is not None:
            health = stack.enter_context(grpc_server.health_server(options, health))
        yield replace(options, ports=Ports(port, http, health))
