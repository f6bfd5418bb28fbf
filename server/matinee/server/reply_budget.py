"""Bounds on replies: on the size of one, and on all those that their callers have not yet read."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from grpc import StatusCode

from matinee.server.status import OVERLOADED, RefusedError

MAX_REPLY_BYTES = 4 * 2**20  # which is what stock gRPC clients take
MAX_UNREAD_BYTES = 48 * 2**20
SMALL = 4096  # bytes. Such a reply takes less memory than its call does, so it is not counted.
READ_TIMEOUT = 2.0  # seconds, after which an unread reply gives way to a new one


def check_size(size: int) -> None:
    if size > MAX_REPLY_BYTES:
        raise RefusedError(
            StatusCode.RESOURCE_EXHAUSTED,
            f"the reply would be over {MAX_REPLY_BYTES >> 20} MiB: ask for fewer movies, entries "
            "or attributes in each call, or leave out explain",
            http_status=400,
        )


def within_limit(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Refuses as soon as they add up to too much, and before the rest are made."""
    size = 0
    for part in parts:
        check_size(size := size + len(part))
        yield part


class UnreadReplies:
    def __init__(self) -> None:
        self._lock, self._bytes = threading.Lock(), 0
        self._held: dict[object, tuple[float, int, Callable[[], object]]] = {}  # oldest first

    def __bool__(self) -> bool:
        return bool(self._held)

    def hold(self, size: int, drop: Callable[[], object], *, done: bool) -> Callable[[], None]:
        """Gives what to call once it is sent. `drop` ends its call, if the room is needed.

        A write that is `done` is too late to refuse.
        """
        key, now, dropped = object(), time.monotonic(), []
        with self._lock:
            while self._held and self._bytes + size > MAX_UNREAD_BYTES:
                oldest, (since, _, own_drop) = next(iter(self._held.items()))
                if now - since < READ_TIMEOUT:
                    break
                self._bytes -= self._held.pop(oldest)[1]
                dropped.append(own_drop)
            if fits := done or self._bytes + size <= MAX_UNREAD_BYTES:
                self._held[key], self._bytes = (now, size, drop), self._bytes + size
        for each in dropped:
            each()
        if not fits:
            raise RefusedError(*OVERLOADED)
        return partial(self._release, key)

    def _release(self, key: object) -> None:
        with self._lock:
            self._bytes -= self._held.pop(key, (0, 0))[1]
