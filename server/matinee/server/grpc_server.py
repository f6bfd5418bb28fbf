"""The service over gRPC, with standard health checks and reflection."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc

from matinee.core.errors import InvalidRequestError, ServeError
from matinee.server import connections
from matinee.server.bulk import caller
from matinee.server.dispatcher import MAX_WAITING, SHUTDOWN_TIMEOUT, Dispatcher
from matinee.server.keys import Keys
from matinee.server.options import Options
from matinee.server.reply_budget import SMALL
from matinee.server.requests import MAX_REQUEST_BYTES
from matinee.server.rpcs import RPCS, SERVICE, Rpc
from matinee.server.slow_senders import Receiving, watching
from matinee.server.status import RefusedError
from matinee.server.thread_pool import ThreadPool, on_pool
from matinee.server.tls import Tls

LINGER = (
    0.5  # seconds with nothing to do, after which a server that is stopping closes every socket
)
_SETTINGS = {
    "grpc.enable_channelz": 0,
    "grpc.max_receive_message_length": MAX_REQUEST_BYTES,
    # Without this, a flood piles up inside gRPC faster than even it can refuse the calls.
    "grpc.max_concurrent_streams": 1000,
    # It would count ended calls that Python has yet to free, and refuse a client within the limit.
    "grpc.http.overload_protection": 0,
    # Probes would widen the window, and with it what a call may send while it only waits.
    "grpc.http2.bdp_probe": 0,
    "grpc.http2.lookahead_bytes": 8192,
    # gRPC would cancel the calls past a thousand that Python has not yet taken from it.
    "grpc.server.max_pending_requests": MAX_WAITING,
    "grpc.server.max_pending_requests_hard_limit": MAX_WAITING,
    "grpc.server_handshake_timeout_ms": int(1000 * connections.GREETING_TIMEOUT),
    # Either side finds a peer that has vanished within seconds.
    "grpc.keepalive_time_ms": 20_000,
    "grpc.http2.min_ping_interval_without_data_ms": 5000,
    "grpc.keepalive_permit_without_calls": 1,
    # A client that reconnects looks the name up again, and so finds new replicas.
    "grpc.max_connection_age_ms": 30_000,
    "grpc.max_connection_age_grace_ms": 300_000,
}


@contextmanager
def service(dispatcher: Dispatcher, options: Options) -> Iterator[int]:
    """Yields the port."""
    with (
        ThreadPool(4) as threads,
        ThreadPool(8) as reflectors,
        watching(dispatcher.pools) as receiving,
    ):
        server = _server(threads, options, connections.GRPC)
        handlers = {rpc.name: _handler(dispatcher, rpc, receiving) for rpc in RPCS}
        server.add_registered_method_handlers(SERVICE.full_name, handlers)
        _reflect(server, dispatcher.keys, reflectors)
        with _running(
            server, options.address(options.ports.grpc), dispatcher.idle, options.tls
        ) as port:
            yield port


@contextmanager
def health_server(options: Options, port: int) -> Iterator[int]:
    """For probes that cannot speak TLS, such as Kubernetes'."""
    with (
        ThreadPool(4) as threads,
        _running(
            _server(threads, options, connections.HEALTH), options.address(port), lambda: True
        ) as port,
    ):
        yield port


def _server(threads: ThreadPool, options: Options, share: float) -> grpc.Server:
    """Only health checks use `threads`, so they never wait behind a call."""
    settings = {
        **_SETTINGS,
        "grpc.so_reuseport": int(options.shared),
        "grpc.max_allowed_incoming_connections": connections.limit(share),
    }
    return grpc.server(threads, options=list(settings.items()))


@contextmanager
def _running(
    server: grpc.Server, address: str, idle: Callable[[], bool], tls: Tls | None = None
) -> Iterator[int]:
    checks = health.HealthServicer()
    checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    try:
        port = (
            server.add_secure_port(address, tls.for_grpc())
            if tls
            else server.add_insecure_port(address)
        )
    except RuntimeError:
        raise ServeError(f"cannot listen on {address}: choose another --host or port") from None
    server.start()
    try:
        yield port
    finally:
        checks.enter_graceful_shutdown()
        stopped, busy = server.stop(SHUTDOWN_TIMEOUT), time.monotonic()
        while not stopped.wait(0.02):  # gRPC alone would also wait for any socket that is silent.
            if not idle():
                busy = time.monotonic()
            elif time.monotonic() > busy + LINGER:
                server.stop(0)


def _handler(
    dispatcher: Dispatcher, rpc: Rpc, receiving: Receiving
) -> grpc.RpcMethodHandler[Any, Any]:
    """Takes the request as a stream, which is the same on the wire, so that it may go unread."""
    keyed, threads = bool(dispatcher.keys), dispatcher.threads(rpc)

    def handle(stream: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
        def receive() -> Message:
            receiving[context] = threads, time.perf_counter()
            try:
                body = next(stream)
            except StopIteration, grpc.RpcError:
                body = None
            finally:
                del receiving[context]
            if not context.time_remaining():
                raise RefusedError(StatusCode.DEADLINE_EXCEEDED, "the deadline has passed")
            if body is None:
                raise RefusedError(
                    StatusCode.CANCELLED, "the request was withdrawn, too large or too slow"
                )
            try:
                return rpc.request.FromString(body)
            except DecodeError:
                raise InvalidRequestError(f"the request is no valid {rpc.name}Request") from None

        def send(reply: bytes) -> bytes:
            if len(reply) > SMALL:
                release = dispatcher.unread.hold(len(reply), context.cancel, done=rpc.writes)
                if not context.add_callback(release):
                    release()
            return reply

        caller.waiting = context.is_active
        try:
            return dispatcher.handle(rpc, _authorization(context) if keyed else "", receive, send)
        except RefusedError as refusal:
            context.abort(refusal.code, refusal.message)

    return grpc.stream_unary_rpc_method_handler(on_pool(handle, threads))


def _reflect(server: grpc.Server, keys: Keys, threads: ThreadPool) -> None:
    names = SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME
    servicer = reflection.ReflectionServicer(names)
    answer = servicer.ServerReflectionInfo

    def guarded(stream: Iterator[Message], context: grpc.ServicerContext) -> Iterator[Message]:
        try:
            keys.check(_authorization(context))
        except RefusedError as refusal:
            context.abort(refusal.code, refusal.message)
        yield from answer(stream, context)

    servicer.ServerReflectionInfo = on_pool(guarded, threads)
    reflection_pb2_grpc.add_ServerReflectionServicer_to_server(servicer, server)


def _authorization(context: grpc.ServicerContext) -> str:
    for name, value in context.invocation_metadata():
        if name == "authorization":
            return str(value)
    return ""
