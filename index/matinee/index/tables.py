"""Compiled loops over a table of vectors, which may have rows added after its own."""

import numpy as np
from numpy.typing import NDArray

from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.compiled import compiled
from matinee.index.top_k import LOWEST, top_k, top_k_allowed

type Table = tuple[Floats, Floats]
"""The rows of the build, and those added since."""
type Quantized = tuple[NDArray[np.int8], Floats]
"""A byte for each value, as (columns, rows), and each column's scale. It fits a core's cache."""

_LANES = 32  # floats to each turn of a vectorised loop
_BLOCK = 8  # columns to each pass of a scan


@compiled(fastmath=True)
def dots(table: Table, rows: Rows, query: Floats) -> Floats:
    """Each is the same to the last bit, whichever rows are asked for with it."""
    built, added = table
    found, size = np.empty(len(rows), np.float32), np.uint32(len(built))
    for place in range(len(rows)):
        total, row = np.float32(0), np.uint32(rows[place])
        if row < size:
            for column in range(len(query)):
                total += built[row, column] * query[column]
        else:
            for column in range(len(query)):
                total += added[row - size, column] * query[column]
        found[place] = total
    return found


@compiled(nogil=True)
def best(table: Table, rows: Rows, query: Floats, count: int) -> tuple[Rows, Floats]:
    return top_k(rows, dots(table, rows, query), count)


@compiled()
def take(table: Table, rows: Rows) -> Floats:
    """Padded with zeros to whole registers, since a loop's remainder is taken one at a time.

    A row past the end is zero.
    """
    built, added = table
    width = built.shape[1]
    found = np.zeros((len(rows), -(-width // _LANES) * _LANES), np.float32)
    for place in range(len(rows)):
        row = np.uint32(rows[place])
        if row < len(built):
            for column in range(width):
                found[place, column] = built[row, column]
        elif row < len(built) + len(added):
            for column in range(width):
                found[place, column] = added[row - len(built), column]
    return found


def quantize(table: Floats) -> Quantized:
    table = np.pad(table, ((0, 0), (0, -table.shape[1] % _BLOCK)))
    scales = np.maximum(np.abs(table).max(axis=0), np.float32(1e-12)) / 127
    return np.ascontiguousarray((table / scales).round().astype(np.int8).T), scales


@compiled(fastmath=True, nogil=True)
def scan(table: Quantized, query: Floats, allowed: Mask, count: int) -> tuple[Rows, Floats]:
    """The best allowed rows, by scores that are good to about two digits."""
    codes, scales = table
    weights, scores = np.zeros(len(codes), np.float32), np.zeros(codes.shape[1], np.float32)
    for column in range(len(query)):
        weights[column] = query[column] * scales[column]
    for first in range(0, len(codes), _BLOCK):
        block, own = codes[first : first + _BLOCK], weights[first : first + _BLOCK]
        a, b, c, d, e, f, g, h = own[0], own[1], own[2], own[3], own[4], own[5], own[6], own[7]
        for i in range(len(scores)):
            scores[i] += (a * block[0, i] + b * block[1, i] + c * block[2, i] + d * block[3, i]) + (
                e * block[4, i] + f * block[5, i] + g * block[6, i] + h * block[7, i]
            )
    return top_k_allowed(np.empty(0, np.int32), scores, allowed, count, LOWEST)
