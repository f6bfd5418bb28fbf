"""One process's server: the live model, the desk, and the doors to it."""

import gc
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from threadpoolctl import threadpool_limits

from matinee.index.live import Live
from matinee.index.store import Store
from matinee.server import grpc_door
from matinee.server.desk import Desk
from matinee.server.metrics import Meter, meters
from matinee.server.options import Options, Ports


@contextmanager
def listening(store: Store, options: Options, meter: Meter | None = None) -> Iterator[Options]:
    """Serve while the block runs, and yield the options with the ports that were taken.

    No port opens until the model is warm and has caught up with the log.
    """
    threadpool_limits(1, "blas")  # a call's products are too small to share among threads
    live, meter = Live(store), meter or meters(1)[0]
    gc.set_threshold(20_000)  # grpcio's garbage would otherwise start a collection every few calls
    with ExitStack() as stack:
        stack.enter_context(live.watching(meter.followed))
        desk = stack.enter_context(closing(Desk(live, options, meter)))
        _, http, health = options.ports
        if http is not None:
            from matinee.server import http_door  # whose library is slow to import

            http = stack.enter_context(http_door.service(desk, options, http))
        port = stack.enter_context(grpc_door.service(desk, options))
        if health is not None:
            health = stack.enter_context(grpc_door.health_alone(options, health))
        yield replace(options, ports=Ports(port, http, health))
