"""Sparse weights between rows, and the compiled loops that sum them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from matinee.core.arrays import Floats, Mask, Offsets, Rows, freeze
from matinee.core.compiled import compiled
from matinee.index.top_k import top_k_allowed

EMPTY_ROW = np.zeros(0, np.int32), np.zeros(0, np.float32)
DENSE = 16_384  # up to this many targets, it is faster to give each its slot at once
_COUNTING = np.arange(-1, DENSE + 1, dtype=np.int32)


@dataclass(frozen=True)
class SparseRows:
    """Row `r` points at `targets[starts[r]:starts[r + 1]]`, with those `weights`.

    A row past the end, such as a movie added since the build, points at nothing.
    """

    starts: Offsets
    targets: Rows
    weights: Floats

    def __post_init__(self) -> None:
        freeze(self.starts, self.targets, self.weights)

    @classmethod
    def of(cls, rows: Sequence[tuple[Rows, Floats]]) -> Self:
        starts = np.cumsum([0, *(len(targets) for targets, _ in rows)])
        targets, weights = zip(EMPTY_ROW, *rows, strict=True)
        return cls(
            starts,
            np.concatenate(targets, dtype=np.int32),
            np.concatenate(weights, dtype=np.float32),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> tuple[Rows, Floats]:
        if row + 1 >= len(self.starts):
            return EMPTY_ROW
        start, end = self.starts.item(row), self.starts.item(row + 1)
        return self.targets[start:end], self.weights[start:end]

    def first(self, row: int, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        """The row's first `count` allowed entries, or as many as it has."""
        return _first(self.starts, self.targets, self.weights, row, allowed, count)


class Accumulator:
    """Weighted sums of sparse rows, in a few channels. Its work grows with their entries alone."""

    def __init__(self, size: int, channels: int) -> None:
        # A target gets a slot when it is first touched. Slot 0 stays zero, for all the others.
        if size > DENSE:
            self._slots, self._targets = np.zeros(size, np.int32), np.empty(size + 2, np.int32)
            self._sums, self._used = np.empty((channels, size + 1), np.float32), 1
            self._sums[:, 0] = 0
        else:
            self._slots, self._targets = _COUNTING[2 : size + 2], _COUNTING
            self._sums, self._used = np.zeros((channels, size + 1), np.float32), size + 1

    def add(self, channel: int, matrix: SparseRows, rows: Rows, amounts: Floats) -> None:
        """Add weight x amount to each target, for `amounts` of (rows, channels from `channel`)."""
        self._used = _add(
            matrix.starts, matrix.targets, matrix.weights, rows.copy(), amounts.copy(), channel,
            self._slots, self._targets, self._sums, self._used,
        )  # fmt: skip

    def top_k(self, channel: int, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        """The allowed targets with the highest sums above 0."""
        targets, sums = self._targets[1 : self._used], self._sums[channel, 1:]
        return top_k_allowed(targets, sums, allowed, count, 0.0)

    def __getitem__(self, targets: Rows) -> Floats:
        """(channels, targets)"""
        return self._sums.take(self._slots.take(targets), axis=1)


@compiled()
def _first(
    starts: Offsets, targets: Rows, weights: Floats, row: int, allowed: Mask, count: int
) -> tuple[Rows, Floats]:
    rows, scores, size = np.empty(count, np.int32), np.empty(count, np.float32), 0
    if row + 1 < len(starts):
        for entry in range(starts[row], starts[row + 1]):
            rows[size], scores[size] = targets[entry], weights[entry]
            size += allowed[targets[entry]]
            if size == count:
                break
    return rows[:size], scores[:size]


@compiled()
def _add(
    starts: Offsets,
    targets: Rows,
    weights: Floats,
    rows: Rows,
    amounts: Floats,
    first: int,
    slots: Rows,
    touched: Rows,
    sums: Floats,
    used: int,
) -> int:
    for place, row in enumerate(rows):
        if row + 1 >= len(starts):
            continue
        own = targets[starts[row] : starts[row + 1]]
        strengths = weights[starts[row] : starts[row + 1]]
        if used <= len(slots):  # Some targets have no slot yet.
            before = used
            for target in own:  # with no branch to mispredict; unsigned indexes skip a check too
                slot = slots[np.uint32(target)]
                touched[np.uint32(used)] = target
                slots[np.uint32(target)] = slot + used * (slot == 0)
                used += slot == 0
            for channel in range(len(sums)):
                for fresh in range(before, used):
                    sums[channel, fresh] = 0
        for channel in range(amounts.shape[1]):
            amount, column = amounts[place, channel], sums[first + channel]
            if amount != 0:
                for entry in range(len(own)):
                    column[np.uint32(slots[np.uint32(own[entry])])] += amount * strengths[entry]
    return used
