"""One process's gRPC server: the service, with standard health checks and reflection."""

import gc
from collections.abc import Iterator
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
from matinee.server.threads import Threads
from matinee.v1 import recommender_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["Recommender"]
WRITES = {"RecordFeedback", "UpdateMovies", "DeleteUser"}
THREADS, WRITE_THREADS = 8, 32
GRACE = 20.0  # seconds for the calls in flight to finish


@contextmanager
def listening(store: Store, address: str, *, shared: bool = False) -> Iterator[int]:
    """Serve while the block runs, and yield the port. A `shared` port is open to other workers."""
    threadpool_limits(1, "blas")  # a call's products are too small to share among threads
    live = Live(store)
    services = Services(live)

    gc.set_threshold(20_000)  # grpcio's garbage would otherwise start a collection every few calls
    # Writers wait for the disk together, on threads of their own, and leave the readers theirs.
    readers, writers = Threads(THREADS), Threads(WRITE_THREADS)
    server = grpc.server(
        readers, options=[("grpc.so_reuseport", int(shared)), ("grpc.enable_channelz", 0)]
    )
    handlers = {method.name: _handler(services, method.name, writers) for method in SERVICE.methods}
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
    with readers, writers, live.watching():
        try:
            yield port
        finally:
            checks.enter_graceful_shutdown()
            server.stop(GRACE).wait()


def _handler(services: Services, name: str, writers: Threads) -> "grpc.RpcMethodHandler[Any, Any]":
    method = getattr(Service, name)
    answer = services.leniently if name == "RecordFeedback" else services.freshly

    def handle(request: Message, context: grpc.ServicerContext) -> bytes:
        try:
            response: Message | bytes = answer(method, request)
        except Exception as failure:
            context.abort(*status(failure))
        return response if isinstance(response, bytes) else response.SerializeToString()

    if name in WRITES:
        handle.experimental_thread_pool = writers  # type: ignore[attr-defined]
    return grpc.unary_unary_rpc_method_handler(handle, getattr(pb, f"{name}Request").FromString)
