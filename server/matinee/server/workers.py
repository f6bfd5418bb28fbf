"""Running the server until it is told to stop: in this process, or in several on one port."""

import logging
import multiprocessing
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from matinee.core.errors import MatineeError, ServeError
from matinee.server import logs
from matinee.server.listener import listening
from matinee.server.metrics import Metrics, shared_metrics
from matinee.server.options import Options, Ports
from matinee.store.store import Store

log = logging.getLogger(__name__)

RESTART_PAUSE = 1.0  # seconds, so that a worker that cannot start does not spin


def serve(store: Store, options: Options, workers: int) -> None:
    """Serve until SIGTERM or SIGINT."""
    if workers > 1 and sys.platform != "linux":
        raise ServeError(
            "--workers needs Linux, as no other system shares a port's connections out"
        )
    logs.configure()
    with stop_signal() as stop, ExitStack() as stack:
        claims = [
            None if port is None else stack.enter_context(_claim(options.host, port))
            for port in options.ports
        ]
        ports = Ports._make(claim and claim.getsockname()[1] for claim in claims)
        options = replace(options, ports=ports, shared=workers > 1)
        if options.shared:
            for claim in filter(None, claims):
                claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
                claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            _supervise(store, options, workers, stop)
        else:
            stack.close()
            with listening(store, options):
                _announce(options)
                wait([stop])


def _announce(options: Options) -> None:
    if options.ports.http:
        log.info("The explorer, JSON calls and /metrics are at %s", options.url)
    log.info("Serving on %s", options.address(options.ports.grpc))


@contextmanager
def stop_signal() -> Iterator[socket.socket]:
    """A socket that becomes readable on SIGTERM or SIGINT."""
    readable, writable = socket.socketpair()
    writable.setblocking(False)
    signal.set_wakeup_fd(writable.fileno())
    before = {
        kind: signal.signal(kind, lambda *_: None) for kind in (signal.SIGTERM, signal.SIGINT)
    }
    with readable, writable:
        try:
            yield readable
        finally:
            signal.set_wakeup_fd(-1)
            for kind, handler in before.items():
                signal.signal(kind, handler)


def _claim(host: str, port: int) -> socket.socket:
    """Bind the port without sharing it. gRPC alone would silently join another server on it."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        claim = socket.socket(family)
        claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        claim.bind(address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", error)
        raise ServeError(
            f"cannot listen on {host}:{port} ({cause}): choose another --host or port"
        ) from None
    return claim


def _supervise(store: Store, options: Options, count: int, stop: socket.socket) -> None:
    context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
    resource_tracker.ensure_running()  # now, because starting it resets the signal mask
    workers: dict[Connection, tuple[BaseProcess, Metrics]] = {}

    def start(metrics: Metrics) -> None:
        ours, theirs = context.Pipe()
        worker = context.Process(target=_work, args=(store, options, metrics, theirs))
        workers[ours] = worker, metrics
        # A worker inherits this mask, so Ctrl-C reaches only the supervisor, which then stops it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        worker.start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        theirs.close()

    try:
        for metrics in shared_metrics(count):
            start(metrics)
        for pipe in workers:
            if failure := _hear(pipe):
                raise ServeError(failure)
        _announce(options)
        while stop not in (ready := wait([stop, *workers])):
            for pipe in [pipe for pipe in workers if pipe in ready]:
                if failure := _hear(pipe):
                    log.warning("Replacing a worker: %s", failure)
                    pipe.close()
                    worker, metrics = workers.pop(pipe)
                    worker.join()
                    time.sleep(RESTART_PAUSE)
                    start(metrics)
    finally:
        for pipe in workers:
            pipe.close()
        for worker, _ in workers.values():
            worker.join()


def _hear(pipe: Connection) -> str:
    """Why a worker has failed, or "" if it is ready."""
    try:
        return str(pipe.recv())
    except EOFError, ConnectionError:
        return "the worker process died"


def _work(store: Store, options: Options, metrics: Metrics, supervisor: Connection) -> None:
    """Serve until a signal comes or the pipe closes, as it does however the supervisor ends."""
    logs.configure()
    with suppress(BrokenPipeError):
        try:
            with stop_signal() as stop, listening(store, options, metrics):
                supervisor.send("")
                wait([stop, supervisor])
        except MatineeError as error:
            supervisor.send(str(error))
