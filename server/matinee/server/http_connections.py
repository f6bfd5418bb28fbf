"""The HTTP port's connections. aiohttp alone would keep any number, and a silent one for long."""

import asyncio
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from aiohttp import web

from matinee.server import connections
from matinee.server.connections import GREETING_TIMEOUT


class Connections:
    """For the event loop's thread. At the limit, the one that has been idle longest is closed."""

    def __init__(self) -> None:
        self._idle: dict[asyncio.BaseProtocol, bool] = {}  # longest first: has it made a request?
        self._answering = 0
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
        for protocol in list(self._idle):
            self._drop(protocol)

    def heard(self, request: web.Request) -> None:
        self._idle.pop(request.protocol, None)
        self._idle[request.protocol] = True

    @contextmanager
    def answering(self, request: web.Request) -> Iterator[None]:
        self._idle.pop(request.protocol, None)
        self._answering += 1
        try:
            yield
        finally:
            self._answering -= 1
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
        self._idle.setdefault(protocol, False)
        loop.call_later(GREETING_TIMEOUT, self._drop_if_silent, protocol)

    def _make_room(self) -> bool:
        if len(self._idle) + len(self._opening) + self._answering < self._limit:
            return True
        if self._opening and len(self._opening) >= len(self._idle):
            self._opening.pop(oldest := next(iter(self._opening)))
            return oldest.cancel()
        if room := bool(self._idle):
            self._drop(next(iter(self._idle)))
        return room

    def _drop_if_silent(self, protocol: asyncio.BaseProtocol) -> None:
        if self._idle.get(protocol) is False or not getattr(protocol, "transport", None):
            self._drop(protocol)

    def _drop(self, protocol: asyncio.BaseProtocol) -> None:
        self._idle.pop(protocol, None)
        if transport := getattr(protocol, "transport", None):
            transport.abort()
