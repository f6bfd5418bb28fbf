"""The kinds of array that the packages exchange, and a few things done to all of them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Rows = NDArray[np.signedinteger[Any]]  # int32 wherever it is stored
type Offsets = NDArray[np.int64]
type Floats = NDArray[np.floating[Any]]  # float32 wherever it is stored
type Times = NDArray[np.float64]
type Mask = NDArray[np.bool_]
type Codes = NDArray[np.uint8]  # members of an enum


def offsets(rows: Rows, count: int) -> Offsets:
    """Where each of `count` groups starts, and the last one ends, once `rows` is sorted."""
    return np.concatenate(([0], np.bincount(rows, minlength=count).cumsum()))


def owners(starts: Offsets) -> Rows:
    """The group of each entry: what `offsets` was given."""
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def without(mask: Mask, rows: Rows | list[int]) -> Mask:
    mask = mask.copy()
    mask.put(rows, False)
    return mask


def normalize(vectors: Floats) -> Floats:
    """To unit length, along the last axis. A zero vector stays zero."""
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, np.float32(1e-12))


def freeze(*arrays: NDArray[Any]) -> None:
    """Make arrays read-only, as mapped ones are, so that Numba compiles one loop for both."""
    for array in arrays:
        array.flags.writeable = False


def read_only[Array: NDArray[Any]](array: Array) -> Array:
    """The same, as a view, for an array that others may still write to."""
    freeze(view := array.view())
    return view


class _Buffer(np.ndarray[Any, Any]):
    used: int


def appended[Array: NDArray[Any]](array: Array, more: ArrayLike) -> Array:
    """`np.append` in amortised constant time: the result shares `array`'s memory where it can."""
    more = np.asarray(more, array.dtype).reshape(-1, *array.shape[1:])
    buffer, size = array.base, len(array) + len(more)
    if not isinstance(buffer, _Buffer) or buffer.used != len(array) or len(buffer) < size:
        buffer = _Buffer((2 * size, *array.shape[1:]), array.dtype)
        buffer[: len(array)] = array
    buffer[len(array) : size], buffer.used = more, size
    return np.ndarray((size, *array.shape[1:]), array.dtype, buffer)  # type: ignore[return-value]
