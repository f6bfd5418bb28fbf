"""Keeping what has been worked out, within a bound."""

from collections.abc import Callable
from typing import Any, cast
from weakref import WeakKeyDictionary, proxy


class Memo[Key, Value](dict[Key, Value]):
    """Makes what it lacks, and starts afresh when the values' `size`s add up to `limit`.

    Threads may share it. At worst, two of them make the same value.
    """

    def __init__(
        self, make: Callable[[Key], Value], limit: int, size: Callable[[Any], int] = len
    ) -> None:
        self._make, self._limit, self._size, self._used = make, limit, size, 0

    def __missing__(self, key: Key) -> Value:
        if self._used >= self._limit:
            self.clear()
            self._used = 0
        value = self[key] = self._make(key)
        self._used += self._size(value)
        return value


def once_each[Key, Value](make: Callable[[Key], Value]) -> Callable[[Key], Value]:
    """Like `functools.cache`, but a value goes when its argument does, and is of no use after."""
    made = WeakKeyDictionary[Key, Value]()

    def get(owner: Key) -> Value:
        if (value := made.get(owner)) is None:
            value = made[owner] = make(cast("Key", proxy(owner)))
        return value

    return get
