"""A closed-loop load generator for unary gRPC calls to a server on loopback.

grpcio's Python client costs more CPU than a fast server does, and h2load repeats one request,
which rewards a response cache. This speaks HTTP/2 directly, in a few microseconds a call.
"""

import itertools
import math
import selectors
import socket
import struct
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

from benchmarks.speed.processes import Server

SERVICE = "matinee.v1.Recommender"
IN_FLIGHT = 16
TIMEOUT = 60.0  # seconds for the last calls to end, after which they count as failed

DATA, HEADERS, RST_STREAM, SETTINGS, PING, GOAWAY, WINDOW_UPDATE = 0, 1, 3, 4, 6, 7, 8
END_STREAM = ACK = 1
END_HEADERS = INITIAL_WINDOW_SIZE = PATH = 4
WINDOW = 1 << 30
LARGEST_FRAME, FIRST_WINDOW = 1 << 14, 8192  # The second is what Matinee allows a new call.


@dataclass
class Result:
    seconds: float = 0.0
    failed: int = 0  # calls that ended with no message
    latencies: list[float] = field(default_factory=list)  # of the others

    @property
    def per_second(self) -> float:
        return len(self.latencies) / self.seconds

    def millis(self, quantile: float) -> float:
        ordered = sorted(self.latencies)
        return 1e3 * ordered[math.ceil(quantile * len(ordered)) - 1] if ordered else math.nan


type FollowUp = tuple[str, Callable[[bytes], bytes]]
"""A second call that follows each one's answer: its RPC, and its body from that of the first."""


def run(
    server: Server,
    rpc: str,
    bodies: Iterable[bytes],
    seconds: float,
    in_flight: int = IN_FLIGHT,
    connections: int = 1,
    then: FollowUp | None = None,
) -> Result:
    """Keep `in_flight` calls open on each connection, until `seconds` or `bodies` run out.

    The last calls are waited for, so that they do not slow whatever is measured next.
    """
    result = Result()
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        address = ("127.0.0.1", server.port)
        sockets = [
            stack.enter_context(socket.create_connection(address, TIMEOUT))
            for _ in range(connections)
        ]
        start = time.perf_counter()
        due = itertools.takewhile(lambda _: time.perf_counter() < start + seconds, bodies)
        opened = [_Connection(each, rpc, server.key, due, result, then) for each in sockets]
        for connection in opened:
            selector.register(connection.socket, selectors.EVENT_READ, connection)
            connection.socket.sendall(b"".join(connection.call() for _ in range(in_flight)))
        while any(each.started for each in opened) and (ready := selector.select(TIMEOUT)):
            for key, _ in ready:
                key.data.pump()
            if time.perf_counter() > start + seconds + TIMEOUT:
                break
        result.seconds = time.perf_counter() - start
        result.failed += sum(len(each.started) for each in opened)
    return result


def _frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


class _Connection:
    def __init__(
        self,
        connected: socket.socket,
        rpc: str,
        key: str,
        bodies: Iterator[bytes],
        result: Result,
        then: FollowUp | None,
    ) -> None:
        self.socket, self.bodies, self.result = connected, bodies, result
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.started: dict[int, float] = {}
        self.then, self.following = then, dict[int, bytes]()
        self.answered: set[int] = set()
        self.streams = itertools.count(1, 2)
        self.inbox, self.unacknowledged = b"", 0
        self.window = 0xFFFF  # how much more the server will take on this connection
        self.unsent: dict[int, tuple[bytes, int]] = {}  # a request's rest, and its own window
        fields = {
            ":method": "POST", ":scheme": "http", ":path": f"/{SERVICE}/{rpc}",
            ":authority": "localhost", "content-type": "application/grpc", "te": "trailers",
        }  # fmt: skip
        if key:
            fields["authorization"] = f"Bearer {key}"
        # The first call puts the headers in the HPACK table; later calls name them by index.
        self.indexed = bytes(range(0x80 + 61 + len(fields), 0x80 + 61, -1))
        self.headers = b"".join(
            bytes([0x40, len(name)]) + name.encode() + bytes([len(value)]) + value.encode()
            for name, value in fields.items()
        )
        self.socket.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + _frame(SETTINGS, 0, 0, struct.pack(">HI", INITIAL_WINDOW_SIZE, WINDOW))
            + _frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", WINDOW))
        )

    def call(self, ended: int = 0) -> bytes:
        """The frames of the next call, if there is one, after the stream that has `ended`."""
        stream, headers = next(self.streams), self.headers
        if self.then and (body := self.following.pop(ended, None)) is not None:
            path = f"/{SERVICE}/{self.then[0]}".encode()  # It is the third header.
            headers = headers[:2] + bytes([PATH, len(path)]) + path + headers[3:]
        elif (body := next(self.bodies, None)) is None:
            return b""
        elif self.then:
            self.following[stream] = self.then[1](body)
        message = struct.pack(">BI", 0, len(body)) + body
        self.started[stream] = time.perf_counter()
        frames = _frame(HEADERS, END_HEADERS, stream, headers)
        self.headers = self.indexed
        return frames + self._data(stream, message, FIRST_WINDOW)

    def _data(self, stream: int, message: bytes, window: int) -> bytes:
        frames = b""
        while size := min(window, self.window, len(message), LARGEST_FRAME):
            part, message = message[:size], message[size:]
            frames += _frame(DATA, 0 if message else END_STREAM, stream, part)
            window, self.window = window - size, self.window - size
        if message:
            self.unsent[stream] = message, window
        return frames

    def _widen(self, stream: int, more: int) -> bytes:
        """The frames that a wider window lets through. Stream 0 is the connection."""
        if not stream:
            self.window += more
            return b"".join(self._data(each, *self.unsent.pop(each)) for each in list(self.unsent))
        message, window = self.unsent.pop(stream, (b"", 0))
        return self._data(stream, message, window + more)

    def pump(self) -> None:
        """Read what has arrived, and start one new call for each that ended."""
        received = self.socket.recv(1 << 16)
        if not received:
            raise ConnectionError("the server closed the connection")
        data, at, out = self.inbox + received, 0, []
        while len(data) - at >= 9:
            size = int.from_bytes(data[at : at + 3], "big")
            if len(data) - at < 9 + size:
                break
            kind, flags, stream = struct.unpack_from(">BBI", data, at + 3)
            if kind == DATA:
                self.answered.add(stream)
                self.unacknowledged += size
            elif kind in (SETTINGS, PING) and not flags & ACK:
                out.append(_frame(kind, ACK, 0, data[at + 9 : at + 17] if kind == PING else b""))
            elif kind == WINDOW_UPDATE:
                out.append(self._widen(stream, int.from_bytes(data[at + 9 : at + 13], "big")))
            elif kind == GOAWAY:
                raise ConnectionError("the server sent GOAWAY")
            ended = kind == RST_STREAM or (kind == HEADERS and flags & END_STREAM)
            if ended and stream in self.started:
                self.unsent.pop(stream, None)
                elapsed = time.perf_counter() - self.started.pop(stream)
                if stream in self.answered:
                    self.answered.remove(stream)
                    self.result.latencies.append(elapsed)
                else:
                    self.result.failed += 1
                out.append(self.call(stream))
            at += 9 + size
        self.inbox = data[at:]
        if self.unacknowledged > 1 << 24:
            out.append(_frame(WINDOW_UPDATE, 0, 0, struct.pack(">I", self.unacknowledged)))
            self.unacknowledged = 0
        if out:
            self.socket.sendall(b"".join(out))
