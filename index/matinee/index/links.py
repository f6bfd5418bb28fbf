"""Sparse weights between rows, and the two loops that scoring spends its time in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

from matinee.index.dataset import Floats, Mask, Offsets, Rows


@dataclass(frozen=True)
class Links:
    """Row `r` points at `targets[starts[r]:starts[r + 1]]`, with those `weights`."""

    starts: Offsets
    targets: Rows
    weights: Floats

    @classmethod
    def of(cls, rows: Sequence[tuple[Rows, Floats]]) -> Self:
        starts = np.cumsum([0, *(len(targets) for targets, _ in rows)])
        targets, weights = zip(*rows, strict=True) if rows else ([[]], [[]])
        return cls(
            starts,
            np.concatenate(targets).astype(np.int32),
            np.concatenate(weights).astype(np.float32),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> tuple[Rows, Floats]:
        start, end = self.starts[row : row + 2].tolist()
        return self.targets[start:end], self.weights[start:end]

    def spread(self, rows: Rows, amounts: Floats, size: int) -> Floats:
        """(channels, size): each target's sum of weight x amount, for `amounts` (channels, rows).

        A row past the end, such as a movie added since the build, points at nothing.
        """
        sums = np.zeros((len(amounts), size), np.float32)
        _spread(self.starts, self.targets, self.weights, rows, amounts, sums)
        return sums

    def towards(self, rows: Rows, target: int) -> Floats:
        """The weight from each of `rows` to `target`."""
        found = np.zeros(len(rows), np.float32)
        for place in np.flatnonzero(rows < len(self)):
            targets, weights = self[rows[place]]
            found[place] = weights[targets == target].sum()
        return found


@numba.njit(cache=True, nogil=True)
def _spread(
    starts: Offsets, targets: Rows, weights: Floats, rows: Rows, amounts: Floats, sums: Floats
) -> None:
    for channel in range(len(amounts)):
        out = sums[channel]
        for place, row in enumerate(rows):
            amount = amounts[channel, place]
            if row < len(starts) - 1 and amount != 0:
                for link in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                    out[np.uint32(targets[link])] += amount * weights[link]


@numba.njit(cache=True, nogil=True)
def top(scores: Floats, allowed: Mask, count: int, above: float = -np.inf) -> Rows:
    """The `count` best allowed rows that score over `above`, best first; ties go to the lower."""
    rows = np.empty(count + 1, np.int32)
    best = np.empty(count + 1, np.float32)
    size = 0
    for row, score in enumerate(scores):
        if score > above and allowed[row]:
            place = size
            while place and best[place - 1] < score:
                rows[place], best[place] = rows[place - 1], best[place - 1]
                place -= 1
            rows[place], best[place] = row, score
            size = min(size + 1, count)
            if size == count:
                above = best[count - 1]
    return rows[:size]


def ranked(rows: Rows, scores: Floats) -> tuple[Rows, Floats]:
    """Best first; ties go to the lower row."""
    order = np.lexsort((rows, -scores))
    return rows[order], scores[order]
