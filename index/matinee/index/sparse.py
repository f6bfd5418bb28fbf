"""Sparse weights between rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from matinee.core.arrays import Floats, Mask, Offsets, Rows, freeze
from matinee.core.compiled import compiled

EMPTY_ROW = np.zeros(0, np.int32), np.zeros(0, np.float32)
type Matrix = tuple[Offsets, Rows, Floats]
"""`SparseRows`, for compiled code."""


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

    @property
    def arrays(self) -> Matrix:
        return self.starts, self.targets, self.weights

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> tuple[Rows, Floats]:
        if row + 1 >= len(self.starts):
            return EMPTY_ROW
        start, end = self.starts.item(row), self.starts.item(row + 1)
        return self.targets[start:end], self.weights[start:end]

    def first(self, row: int, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        """The row's first `count` allowed entries, or as many as it has."""
        return first_allowed(*self[row], allowed, count)


@compiled()
def first_allowed(targets: Rows, weights: Floats, allowed: Mask, count: int) -> tuple[Rows, Floats]:
    rows, scores, size = np.empty(count + 1, np.int32), np.empty(count + 1, np.float32), 0
    for entry in range(len(targets)):
        if size == count:
            break
        rows[size], scores[size] = targets[entry], weights[entry]
        size += allowed[targets[entry]]
    return rows[:size], scores[:size]
