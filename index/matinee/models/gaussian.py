"""The Gaussian posterior of a linear regression: the inner loop of fitting and of folding in."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, types
from numba.extending import intrinsic

from matinee.core.arrays import Floats, Rows
from matinee.core.compiled import compiled

TALL, WIDE = 4, 16  # a tile of a matrix, which fills eight AVX2 registers
BATCH = 64  # ratings at a time, so that they stay in the fastest cache


@compiled(nogil=True, fastmath=True, error_model="numpy")
def posterior(
    known: Floats,
    trust: Floats,
    others: Rows,
    stars: Floats,
    precision: Floats,
    mean: Floats,
    noise: Floats,
) -> float:
    """Of one user's or movie's (factors, bias), given the `stars` that it shares with `others`.

    Those have rows of (factors, 1, bias) in `known`, and weigh by their `trust`. In place, `mean`
    goes from the prior's to the posterior's, and standard normal `noise`, unless it is empty, to a
    draw from about that mean. Returns the weighted sum of squares that is left unexplained.
    """
    size = len(precision)
    padded = -(-size // WIDE) * WIDE
    gram, shift = np.zeros((padded, padded), np.float32), np.zeros(size, np.float32)
    batch, misfit = np.zeros((min(BATCH, len(stars)), padded), np.float32), np.float32(0)
    for first in range(0, len(stars), BATCH):
        count = min(BATCH, len(stars) - first)
        for k in range(count):
            other = np.uint32(others[first + k])
            weight, error = np.sqrt(trust[other]), stars[first + k] - known[other, size]
            for j in range(size):
                batch[k, j] = weight * known[other, j]
                error -= known[other, j] * mean[j]
            error *= weight
            misfit += error * error
            for j in range(size):
                shift[j] += error * batch[k, j]
        for i in range(0, size, TALL):
            for j in range(i - i % WIDE, size, WIDE):
                _add_tile(gram, i, j, batch, batch, count)

    # Gaussian elimination. Row i of `steps` is how much of row i goes into each later one.
    steps = np.zeros((padded, padded), np.float32)
    for i in range(size):
        if i % TALL == 0:
            for j in range(i - i % WIDE, size, WIDE):
                _add_tile(gram, i, j, steps, gram, i)
        for k in range(i - i % TALL, i):
            step = steps[k, i]
            for j in range(padded):
                gram[i, j] += step * gram[k, j]
        # Only rounding can make the ratings' part of a pivot negative.
        inverse, own = np.float32(1) / (max(gram[i, i], np.float32(0)) + precision[i]), shift[i]
        for j in range(size):
            step = -gram[i, j] * inverse if j > i else np.float32(0)
            steps[i, j] = step
            shift[j] += own * step
        shift[i] = own * inverse
        misfit -= own * own * inverse
        if len(noise):
            noise[i] *= np.sqrt(inverse)
    _substitute(steps, noise)
    _substitute(steps, shift)
    for i in range(size):
        mean[i] += shift[i]
    return max(float(misfit), 0.0)


@compiled(fastmath=True)
def _substitute(steps: Floats, values: Floats) -> None:
    for i in range(len(values) - 1, -1, -1):
        total = values[i]
        for j in range(len(values)):
            total += steps[i, j] * values[j]
        values[i] = total


def _tile_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:  # noqa: ANN401
    sums, row, column, left, right, count = arguments
    matrix, lanes = signature.args[0], ir.VectorType(ir.FloatType(), WIDE)
    first_lane = ir.VectorType(ir.IntType(32), WIDE)(None)

    def at(array: object, i: object, j: object, kind: ir.Type) -> object:
        view = context.make_array(matrix)(context, builder, array)
        place = cgutils.get_item_pointer(context, builder, matrix, view, [i, j])  # type: ignore[no-untyped-call]
        return builder.bitcast(place, kind.as_pointer())

    rows = [builder.add(row, row.type(i)) for i in range(TALL)]
    tile = [cgutils.alloca_once_value(builder, lanes(None)) for _ in rows]  # type: ignore[no-untyped-call]
    with cgutils.for_range(builder, count) as loop:
        values = builder.load(at(right, loop.index, column, lanes), align=4)
        for i, total in zip(rows, tile, strict=True):
            one = builder.load(at(left, loop.index, i, lanes.element))
            one = builder.insert_element(lanes(None), one, row.type(0))
            repeated = builder.shuffle_vector(one, one, first_lane)
            term = builder.fmul(repeated, values, flags=["fast"])
            builder.store(builder.fadd(builder.load(total), term, flags=["fast"]), total)
    for i, total in zip(rows, tile, strict=True):
        place = at(sums, i, column, lanes)
        builder.store(builder.fadd(builder.load(place, align=4), builder.load(total)), place, 4)


def _tile_types(_typing, sums, row, column, left, right, count):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
    """Add to `sums` the tile at (`row`, `column`) of `left[:count].T @ right[:count]`.

    It is written for LLVM, since Numba would keep the tile in memory and take over twice as long.
    """
    matrix = types.float32[:, ::1]
    return types.void(matrix, types.intp, types.intp, matrix, matrix, types.intp), _tile_code


_add_tile = cast("Callable[[Floats, int, int, Floats, Floats, int], None]", intrinsic(_tile_types))
