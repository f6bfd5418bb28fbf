"""Running the server until it is told to stop: in this process, or in several on one port."""

import logging
import multiprocessing
import signal
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from matinee.index.errors import MatineeError, ServeError
from matinee.index.store import Store
from matinee.server.listener import listening

log = logging.getLogger(__name__)

RESTART_PAUSE = 1.0  # seconds, so that a worker that cannot start does not spin


def serve(
    store: Store, host: str, port: int, workers: int, announce: Callable[[str], None]
) -> None:
    """Serve until SIGTERM or SIGINT. `announce` gets the address once calls are being answered."""
    host = host.strip("[]")
    with stop_signal() as stop, _claim(host, port) as claim:
        address = f"{f'[{host}]' if ':' in host else host}:{claim.getsockname()[1]}"
        if workers == 1:
            claim.close()
            with listening(store, address):
                announce(address)
                wait([stop])
        else:
            claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
            claim.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            _supervise(store, address, workers, stop, announce)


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
            f"cannot listen on {host}:{port} ({cause}): choose another --host or --port"
        ) from None
    return claim


def _supervise(
    store: Store, address: str, count: int, stop: socket.socket, announce: Callable[[str], None]
) -> None:
    context = multiprocessing.get_context("spawn")  # gRPC does not survive a fork
    resource_tracker.ensure_running()  # now, because starting it resets the signal mask
    workers: dict[Connection, BaseProcess] = {}

    def start() -> None:
        ours, theirs = context.Pipe()
        workers[ours] = context.Process(target=_work, args=(store, address, theirs))
        # A worker inherits this mask, so Ctrl-C reaches only the supervisor, which then stops it.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        workers[ours].start()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        theirs.close()

    try:
        for _ in range(count):
            start()
        for pipe in workers:
            if failure := _hear(pipe):
                raise ServeError(failure)
        announce(address)
        while stop not in (ready := wait([stop, *workers])):
            for pipe in [pipe for pipe in workers if pipe in ready]:
                if failure := _hear(pipe):
                    log.warning("Replacing a worker: %s", failure)
                    pipe.close()
                    workers.pop(pipe).join()
                    time.sleep(RESTART_PAUSE)
                    start()
    finally:
        for pipe in workers:
            pipe.close()
        for worker in workers.values():
            worker.join()


def _hear(pipe: Connection) -> str:
    """Why a worker has failed, or "" if it is ready."""
    try:
        return str(pipe.recv())
    except (EOFError, ConnectionError):
        return "the worker process died"


def _work(store: Store, address: str, supervisor: Connection) -> None:
    """Serve until a signal comes or the pipe closes, as it does however the supervisor ends."""
    logging.basicConfig(format="%(message)s")
    logging.getLogger("matinee").setLevel(logging.INFO)
    with suppress(BrokenPipeError):
        try:
            with stop_signal() as stop, listening(store, address, shared=True):
                supervisor.send("")
                wait([stop, supervisor])
        except MatineeError as error:
            supervisor.send(str(error))
