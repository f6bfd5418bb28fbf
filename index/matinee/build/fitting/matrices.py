"""The ratings as a sparse matrix, and what is done to one on every core."""

from collections.abc import Sequence

import numpy as np

from matinee.build.parallel import shares, spread
from matinee.core.arrays import Floats, Offsets, Rows, offsets
from matinee.core.compiled import compiled
from matinee.index.sparse import SparseRows
from matinee.models.content import product

type Packed = tuple[Rows, Rows, Floats]
"""Some sparse rows: the length of each, then all their targets and weights."""


def grouped(keys: Rows, count: int) -> tuple[Offsets, Rows]:
    """`offsets`, and a stable `argsort` in linear time."""
    starts = offsets(keys, count)
    return starts, _order(np.require(keys, np.int32, "W"), starts[:-1].copy())


def transposed(matrix: SparseRows, columns: int) -> SparseRows:
    """Each row's targets ascend."""
    starts = offsets(matrix.targets, columns)
    rows, weights = _transpose(matrix.starts, matrix.targets, matrix.weights, starts[:-1].copy())
    return SparseRows(starts, rows, weights)


def joined(parts: Sequence[Packed], rows: Rows, count: int) -> SparseRows:
    """Of `count` rows. The parts hold `rows`, which ascend, and the others are empty."""
    own, targets, weights = map(np.concatenate, zip(*parts, strict=True))
    lengths = np.zeros(count + 1, np.int64)
    lengths[rows + 1] = own
    return SparseRows(lengths.cumsum(), targets, weights)


def times(matrix: SparseRows, dense: Floats) -> Floats:
    """`matrix @ dense`"""
    dense = np.ascontiguousarray(dense, np.float32)

    def part(rows: slice) -> Floats:
        starts = matrix.starts[rows.start : rows.stop + 1]
        return product(starts, matrix.targets, matrix.weights, dense)

    return np.concatenate(spread(part, shares(np.diff(matrix.starts) + 1)))


def moments(left: Floats, right: Floats) -> Floats:
    """`left.T @ right`, for many rows."""
    parts = spread(lambda rows: left[rows].T @ right[rows], shares(np.ones(len(left), np.int32)))
    return np.asarray(np.sum(parts, axis=0, dtype=np.float64))


def sketch(
    matrix: SparseRows, columns: int, width: int, passes: int, random: np.random.Generator
) -> Floats:
    """A randomised SVD: each column, projected on about the first `width` left singular vectors."""
    flipped = transposed(matrix, columns)
    found: Floats = random.standard_normal((columns, width), np.float32)
    for _ in range(passes):
        left = times(matrix, found @ _whitening(found))
        found = times(flipped, left) @ _whitening(left)
    return found


def _whitening(table: Floats) -> Floats:
    """What makes the columns orthonormal, or zero where they depend on the others."""
    spreads, axes = np.linalg.eigh(moments(table, table))
    kept = spreads > 1e-6 * spreads[-1]
    return np.asarray(axes * kept / np.sqrt(np.where(kept, spreads, 1)), np.float32)


@compiled(nogil=True)
def _order(keys: Rows, places: Offsets) -> Rows:
    order = np.empty(len(keys), np.int32)
    for entry, key in enumerate(keys):
        order[places[key]] = entry
        places[key] += 1
    return order


@compiled(nogil=True)
def _transpose(
    starts: Offsets, targets: Rows, weights: Floats, places: Offsets
) -> tuple[Rows, Floats]:
    rows, moved = np.empty(len(targets), np.int32), np.empty(len(targets), np.float32)
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            place = places[targets[entry]]
            rows[place], moved[place], places[targets[entry]] = row, weights[entry], place + 1
    return rows, moved
