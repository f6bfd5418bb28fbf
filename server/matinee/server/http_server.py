"""The service as JSON over HTTP, with /metrics and the explorer."""

import asyncio
import logging
import mimetypes
import re
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.resources import files
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler
from grpc import StatusCode
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from matinee.core.errors import ServeError, quoted
from matinee.server import json_writer, protojson
from matinee.server.bulk import caller
from matinee.server.dispatcher import SHUTDOWN_TIMEOUT, Dispatcher
from matinee.server.http_connections import Connections, flushed
from matinee.server.options import Options
from matinee.server.reply_budget import SMALL
from matinee.server.requests import MAX_REQUEST_BYTES
from matinee.server.rpcs import RPCS, SERVICE, Rpc
from matinee.server.slow_senders import BODY_TIMEOUT
from matinee.server.status import GONE, OVERLOADED, RefusedError
from matinee.server.thread_pool import current

MAX_HELD = 32 * MAX_REQUEST_BYTES  # bytes of the requests in progress, past which it sheds

_STATUSES = {
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.UNAUTHENTICATED: 401,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.UNAVAILABLE: 503,
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Server": "matinee",
    "X-Content-Type-Options": "nosniff",
}
# Another site can point a name of its own at us, but it cannot be at a bare address of ours.
_ADDRESS = re.compile(r"\d+\.\d+\.\d+\.\d+|\[[0-9a-f:.]+\]")


@contextmanager
def service(dispatcher: Dispatcher, options: Options, port: int) -> Iterator[int]:
    """Serve on a thread of its own, and yield the port."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)

    def run[T](step: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(step, loop).result()

    # aiohttp would log the header that it cannot parse, and that may be the one with the key.
    silent = logging.Logger("aiohttp", logging.CRITICAL)  # noqa: LOG001
    connections = Connections()
    runner = web.AppRunner(
        _Routes(dispatcher, options, connections).application(),
        access_log=None,
        logger=silent,
        auto_decompress=False,
        handler_cancellation=True,
        keepalive_timeout=75,
        shutdown_timeout=SHUTDOWN_TIMEOUT,
    )
    with ExitStack() as stack:
        stack.callback(loop.close)
        thread.start()
        stack.callback(thread.join)
        stack.callback(loop.call_soon_threadsafe, loop.stop)
        run(runner.setup())
        stack.callback(lambda: run(runner.cleanup()))
        context = options.tls.for_http() if options.tls else None
        assert runner.server
        try:
            sockets = run(
                connections.listen(
                    runner.server, options.host, port, context, shared=options.shared
                )
            )
        except OSError as error:
            raise ServeError(
                f"cannot listen on {options.address(port)}: {error.strerror}"
            ) from None
        stack.callback(lambda: run(connections.close()))
        yield sockets[0].getsockname()[1]


class _Routes:
    def __init__(self, dispatcher: Dispatcher, options: Options, connections: Connections) -> None:
        self._dispatcher, self._connections, self._held = dispatcher, connections, 0
        self._names = {name.lower() for name in ("localhost", options.host, *options.http_hosts)}

    def application(self) -> web.Application:
        app = web.Application(middlewares=[self._guard])
        for rpc in RPCS:
            app.router.add_post(f"/{SERVICE.full_name}/{rpc.name}", partial(self._call, rpc))
        app.router.add_get("/metrics", self._metrics_page)
        for file in (files(__package__) / "explorer").iterdir():
            page = partial(_page, file.read_bytes(), mimetypes.guess_type(file.name)[0])
            app.router.add_get("/" if file.name == "index.html" else f"/{file.name}", page)
        return app

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._connections.heard(request)
        try:
            if not self._dispatcher.keys and request.path != "/metrics":
                self._check_host(request.headers.get("Host", ""))
            response = await handler(request)
        except RefusedError as refusal:
            response = _error(refusal.code, refusal.message, refusal.http_status)
        except web.HTTPMethodNotAllowed as wrong:
            allowed = ", ".join(sorted(wrong.allowed_methods))
            response = _error(StatusCode.UNIMPLEMENTED, f"this path takes {allowed}", 405)
            response.headers["Allow"] = allowed
        except web.HTTPNotFound:
            response = _error(StatusCode.UNIMPLEMENTED, "there is no such method or page", 404)
        response.headers.update(_HEADERS)
        return response

    def _check_host(self, header: str) -> None:
        name = re.sub(r":\d*$", "", header.lower())
        if name not in self._names and not _ADDRESS.fullmatch(name):
            raise RefusedError(
                StatusCode.PERMISSION_DENIED,
                f"a server with no keys answers to the host {quoted(name)} only with --http-host",
            )

    async def _call(self, rpc: Rpc, request: web.Request) -> web.StreamResponse:
        authorization, arrived = request.headers.get("Authorization", ""), time.perf_counter()
        body = bytearray()
        try:
            try:
                self._dispatcher.keys.check(authorization, writes=rpc.writes)
                with self._connections.receiving(request):
                    await self._read(request, body)
            except RefusedError as failure:
                self._dispatcher.refusal(rpc, failure, arrived)
                raise
            with self._connections.answering(request):
                return await self._answer(rpc, request, authorization, body)
        finally:
            self._held -= len(body)

    async def _answer(
        self, rpc: Rpc, request: web.Request, authorization: str, body: bytearray
    ) -> web.StreamResponse:
        answer, loop, transport = Future[bytes](), asyncio.get_running_loop(), request.transport
        assert transport
        held = ExitStack()

        def send(serialized: bytes) -> bytes:
            if len(reply := json_writer.to_json(rpc.response, serialized)) > SMALL:
                drop = partial(loop.call_soon_threadsafe, transport.abort)
                held.callback(self._dispatcher.unread.hold(len(reply), drop, done=rpc.writes))
            return reply

        def handle() -> bytes:
            caller.waiting = lambda: not transport.is_closing()
            receive = partial(protojson.request, rpc, body)
            return self._dispatcher.handle(rpc, authorization, receive, send)

        try:
            self._dispatcher.threads(rpc).submit(self._run, rpc, handle, answer)
            reply = await asyncio.wrap_future(answer)
            response = web.Response(body=reply, content_type="application/json", headers=_HEADERS)
            await response.prepare(request)
            await response.write_eof()
            await flushed(transport)
            response.body = None  # An idle connection keeps its last response.
            return response
        finally:
            answer.add_done_callback(lambda _: held.close())

    async def _read(self, request: web.Request, body: bytearray) -> None:
        """Here, so that a slow sender holds none of the service's threads."""
        # A browser lets another site's page send only the types of a form.
        if request.content_type != "application/json" or "Content-Encoding" in request.headers:
            message = "send `Content-Type: application/json`, uncompressed"
            raise RefusedError(StatusCode.INVALID_ARGUMENT, message, http_status=415)
        try:
            async with asyncio.timeout(BODY_TIMEOUT):
                async for chunk in request.content.iter_any():
                    body += chunk
                    self._held += len(chunk)
                    if len(body) > MAX_REQUEST_BYTES:
                        message = f"the request is over {MAX_REQUEST_BYTES:,} bytes"
                        raise RefusedError(StatusCode.RESOURCE_EXHAUSTED, message, http_status=413)
                    if self._held > MAX_HELD:
                        raise RefusedError(*OVERLOADED)
        except TimeoutError, ConnectionError, web.RequestPayloadError:
            message = "the request did not arrive whole"
            raise RefusedError(StatusCode.INVALID_ARGUMENT, message) from None

    def _run(self, rpc: Rpc, handle: Callable[[], bytes], answer: Future[bytes]) -> None:
        if not answer.set_running_or_notify_cancel():
            self._dispatcher.refusal(rpc, RefusedError(*GONE), current.arrival)
            return
        try:
            answer.set_result(handle())
        except RefusedError as refusal:
            answer.set_exception(refusal)

    async def _metrics_page(self, request: web.Request) -> web.Response:
        self._dispatcher.keys.check(request.headers.get("Authorization", ""))
        page = generate_latest(self._dispatcher.metrics)
        return web.Response(body=page, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


async def _page(body: bytes, kind: str | None, _request: web.Request) -> web.Response:
    return web.Response(body=body, content_type=kind, charset="utf-8")


def _error(code: StatusCode, message: str, http_status: int = 0) -> web.Response:
    return web.json_response(
        {"code": code.value[0], "status": code.name, "message": message},
        status=http_status or _STATUSES.get(code, 500),
        headers={"WWW-Authenticate": "Bearer"} if code is StatusCode.UNAUTHENTICATED else None,
    )
