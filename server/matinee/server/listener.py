"""One process's gRPC server: the service, with standard health checks and reflection."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf.message import Message
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from threadpoolctl import threadpool_limits

from matinee.index.errors import ServeError
from matinee.index.live import Live
from matinee.index.store import Store
from matinee.server.service import Service, Services
from matinee.server.status import status
from matinee.v1 import recommender_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["Recommender"]
THREADS = 8
GRACE = 20.0  # seconds for the calls in flight to finish


@contextmanager
def listening(store: Store, address: str, *, shared: bool = False) -> Iterator[int]:
    """Serve while the block runs, and yield the port. A `shared` port is open to other workers."""
    threadpool_limits(1, "blas")  # a call's products are too small to share among threads
    live = Live(store)
    services = Services(live)

    server = grpc.server(ThreadPoolExecutor(THREADS), options=[("grpc.so_reuseport", int(shared))])
    handlers = {method.name: _handler(services.current, method.name) for method in SERVICE.methods}
    server.add_registered_method_handlers(SERVICE.full_name, handlers)
    checks = health.HealthServicer()
    checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    names = SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME
    reflection.enable_server_reflection(names, server)
    try:
        port = server.add_insecure_port(address)
    except RuntimeError:
        raise ServeError(f"cannot listen on {address}: choose another --host or --port") from None
    server.start()
    with live.watching():
        try:
            yield port
        finally:
            checks.enter_graceful_shutdown()
            server.stop(GRACE).wait()


def _handler(service: Callable[[], Service], name: str) -> "grpc.RpcMethodHandler[Any, Any]":
    method = getattr(Service, name)

    def handle(request: Message, context: grpc.ServicerContext) -> bytes:
        try:
            response: Message | bytes = method(service(), request)
        except Exception as failure:
            context.abort(*status(failure))
        return response if isinstance(response, bytes) else response.SerializeToString()

    return grpc.unary_unary_rpc_method_handler(handle, getattr(pb, f"{name}Request").FromString)
