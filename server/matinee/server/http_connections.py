"""The HTTP port's connections. aiohttp alone would keep any number, and a silent one for long."""

import asyncio
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from aiohttp import web

from matinee.server import connections
from matinee.server.connections import GREETING_TIMEOUT

_POLL = 0.01  # seconds


class Connections:
    """For the event loop's thread. At the limit, the one that has been idle longest is closed."""

    def __init__(self) -> None:
        self._idle: dict[asyncio.BaseProtocol, bool] = {}  # longest first: has it made a request?
        self._receiving: set[asyncio.BaseProtocol] = set()  # which count as idle too
        self._answering: set[asyncio.BaseProtocol] = set()
        self._limit = connections.limit(connections.HTTP)
        self._acceptors: list[asyncio.Task[None]] = []
        self._opening: dict[asyncio.Task[object], None] = {}

    async def listen(
        self, server: web.Server, host: str, port: int, tls: ssl.SSLContext | None, *, shared: bool
    ) -> Sequence[socket.socket]:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        listeners: list[socket.socket] = []
        for family, address in dict.fromkeys((each[0], each[4]) for each in found):
            place = address[0], listeners[0].getsockname()[1] if listeners else port
            listeners.append(
                socket.create_server(place, family=family, backlog=1024, reuse_port=shared)
            )
            listeners[-1].setblocking(False)
        self._acceptors = [
            asyncio.create_task(self._accept(each, server, tls)) for each in listeners
        ]
        return listeners

    async def close(self) -> None:
        tasks = [*self._acceptors, *self._opening]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        arriving = set(self._receiving)  # Once aiohttp is stopping, it reads no more of a request.
        while arriving := arriving & self._receiving:  # noqa: ASYNC110
            await asyncio.sleep(_POLL)
        for protocol in list(self._idle):
            self._drop(protocol)

    def heard(self, request: web.Request) -> None:
        self._idle.pop(request.protocol, None)
        self._idle[request.protocol] = True

    @contextmanager
    def receiving(self, request: web.Request) -> Iterator[None]:
        self._receiving.add(request.protocol)
        try:
            yield
        finally:
            self._receiving.discard(request.protocol)

    @contextmanager
    def answering(self, request: web.Request) -> Iterator[None]:
        self._idle.pop(request.protocol, None)
        self._answering.add(request.protocol)
        try:
            yield
        finally:
            self._answering.discard(request.protocol)
            self.heard(request)

    async def _accept(
        self, listener: socket.socket, server: web.Server, tls: ssl.SSLContext | None
    ) -> None:
        loop = asyncio.get_running_loop()
        with listener:
            while True:
                try:
                    accepted, _ = await loop.sock_accept(listener)
                except OSError:
                    await asyncio.sleep(0.1)
                    continue
                if not self._make_room():
                    accepted.close()
                    continue
                task = loop.create_task(self._open(accepted, server, tls))
                self._opening[task] = None
                task.add_done_callback(lambda done: self._opening.pop(done, None))
                await asyncio.sleep(0)  # so that whatever was dropped is closed

    async def _open(
        self, accepted: socket.socket, server: web.Server, tls: ssl.SSLContext | None
    ) -> None:
        loop, timeout = asyncio.get_running_loop(), GREETING_TIMEOUT if tls else None
        try:
            _, protocol = await loop.connect_accepted_socket(
                server, accepted, ssl=tls, ssl_handshake_timeout=timeout
            )
        except OSError:
            return
        if protocol not in self._answering:
            self._idle.setdefault(protocol, False)
        loop.call_later(GREETING_TIMEOUT, self._drop_if_silent, protocol)

    def _full(self) -> bool:
        return len(self._idle) + len(self._opening) + len(self._answering) >= self._limit

    def _make_room(self) -> bool:
        if self._full():  # aiohttp does not say when one closes.
            self._idle = {each: heard for each, heard in self._idle.items() if _transport(each)}
        if not self._full():
            return True
        if self._opening and len(self._opening) >= len(self._idle):
            self._opening.pop(oldest := next(iter(self._opening)))
            return oldest.cancel()
        if room := bool(self._idle):
            self._drop(next(iter(self._idle)))
        return room

    def _drop_if_silent(self, protocol: asyncio.BaseProtocol) -> None:
        if self._idle.get(protocol) is False or not _transport(protocol):
            self._drop(protocol)

    def _drop(self, protocol: asyncio.BaseProtocol) -> None:
        self._idle.pop(protocol, None)
        if transport := _transport(protocol):
            transport.abort()


async def flushed(transport: asyncio.Transport) -> None:
    """Wait until the kernel has all that was written. A TLS transport's own count leaves out the
    buffer of the socket under it, which takes a reply of any size.
    """
    under = getattr(getattr(transport, "_ssl_protocol", None), "_transport", None) or transport
    while not transport.is_closing() and (  # noqa: ASYNC110
        transport.get_write_buffer_size() or under.get_write_buffer_size()
    ):
        await asyncio.sleep(_POLL)


def _transport(protocol: asyncio.BaseProtocol) -> asyncio.Transport | None:
    return getattr(protocol, "transport", None)
