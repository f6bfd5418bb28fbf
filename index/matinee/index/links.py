"""Sparse weights between rows, and the compiled loops that sum and rank them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numba
import numpy as np

from matinee.index.dataset import Floats, Mask, Offsets, Rows, freeze

NO_LINKS = np.zeros(0, np.int32), np.zeros(0, np.float32)
DENSE = 16_384  # up to this many targets, it is faster to give each its slot at once
_COUNTING = np.arange(-1, DENSE + 1, dtype=np.int32)


@dataclass(frozen=True)
class Links:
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
        targets, weights = zip(NO_LINKS, *rows, strict=True)
        return cls(
            starts,
            np.concatenate(targets, dtype=np.int32),
            np.concatenate(weights, dtype=np.float32),
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, row: int) -> tuple[Rows, Floats]:
        if row + 1 >= len(self.starts):
            return NO_LINKS
        start, end = self.starts.item(row), self.starts.item(row + 1)
        return self.targets[start:end], self.weights[start:end]

    def first(self, row: int, allowed: Mask, count: int) -> tuple[Rows, Floats] | None:
        """The row's first `count` allowed links, if it has that many."""
        found: tuple[Rows, Floats] = _first(
            self.starts, self.targets, self.weights, row, allowed, count
        )
        return found if len(found[0]) == count else None

    def towards(self, rows: Rows, target: int) -> Floats:
        """The weight from each of `rows` to `target`."""
        linked = map(self.__getitem__, rows.tolist())
        return np.array(
            [weights[targets == target].sum() for targets, weights in linked], np.float32
        )


class Tally:
    """Sums of link weights, in a few channels. Its work grows with the links, not the catalogue."""

    def __init__(self, size: int, channels: int) -> None:
        # A target gets a slot when it is first touched. Slot 0 stays zero, for all the others.
        if size > DENSE:
            self._slots, self._targets = np.zeros(size, np.int32), np.empty(size + 2, np.int32)
            self._sums, self._used = np.empty((channels, size + 1), np.float32), 1
            self._sums[:, 0] = 0
        else:
            self._slots, self._targets = _COUNTING[2 : size + 2], _COUNTING
            self._sums, self._used = np.zeros((channels, size + 1), np.float32), size + 1

    def add(self, channel: int, links: Links, rows: Rows, amounts: Floats) -> None:
        """Add weight x amount to each target, for `amounts` of (rows, channels from `channel`)."""
        self._used = _add(
            links.starts, links.targets, links.weights, rows.copy(), amounts.copy(), channel,
            self._slots, self._targets, self._sums, self._used,
        )  # fmt: skip

    def best(self, channel: int, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        """The allowed targets with the highest sums above 0."""
        return _best_of(self._targets[: self._used], self._sums[channel], allowed, count)

    def __getitem__(self, targets: Rows) -> Floats:
        """(channels, targets)"""
        return self._sums.take(self._slots.take(targets), axis=1)


@numba.njit(cache=True)
def _first(
    starts: Offsets, targets: Rows, weights: Floats, row: int, allowed: Mask, count: int
) -> tuple[Rows, Floats]:
    rows, scores, size = np.empty(count, np.int32), np.empty(count, np.float32), 0
    if row + 1 < len(starts):
        for link in range(starts[row], starts[row + 1]):
            rows[size], scores[size] = targets[link], weights[link]
            size += allowed[targets[link]]
            if size == count:
                break
    return rows[:size], scores[:size]


@numba.njit(cache=True)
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
                for link in range(len(own)):
                    column[np.uint32(slots[np.uint32(own[link])])] += amount * strengths[link]
    return used


@numba.njit(cache=True)
def _best_of(targets: Rows, sums: Floats, allowed: Mask, count: int) -> tuple[Rows, Floats]:
    rows, scores = np.empty(len(targets), np.int32), np.empty(len(targets), np.float32)
    size = 0
    for slot in range(1, len(targets)):
        rows[size], scores[size] = targets[slot], sums[slot]
        size += (scores[size] > 0) & allowed[np.uint32(targets[slot])]
    return best(rows[:size], scores[:size], count)


@numba.njit(cache=True)
def best_allowed(scores: Floats, allowed: Mask, count: int) -> Rows:
    """The allowed places with the `count` highest `scores`, which it overwrites."""
    rows, size = np.empty(len(scores), np.int32), 0
    for row in range(len(scores)):
        rows[size], scores[size] = row, scores[row]
        size += allowed[row]
    return best(rows[:size], scores[:size], count)[0]


@numba.njit(cache=True)
def best(rows: Rows, scores: Floats, count: int) -> tuple[Rows, Floats]:
    """The `count` highest of float32 `scores` with their int32 `rows`; ties go to the lower row."""
    # A histogram of the floats' leading bits finds the few that are worth sorting.
    bits, bins = scores.view(np.int32), np.empty(len(scores), np.uint16)
    tallies, floor = np.zeros(4096, np.int32), 0
    for place in range(len(scores)):
        bins[place] = 2048 + (np.sign(bits[place]) * (bits[place] & 0x7FFFFFFF) >> 20)
        floor = max(floor, bins[place])
    for each in bins:
        tallies[each] += 1
    above = tallies[floor]
    while above < count and floor > 0:
        floor -= 1
        above += tallies[floor]

    chosen, values = np.empty(count + 1, np.int32), np.empty(count + 1, np.float32)
    size = 0
    for place in range(len(scores)):
        if bins[place] >= floor:
            row, score, at = rows[place], scores[place], size
            while at and (
                values[at - 1] < score or (values[at - 1] == score and chosen[at - 1] > row)
            ):
                chosen[at], values[at] = chosen[at - 1], values[at - 1]
                at -= 1
            chosen[at], values[at] = row, score
            size = min(size + 1, count)
    return chosen[:size], values[:size]
