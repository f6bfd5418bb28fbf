"""Weighted sums of sparse rows, in a few channels. Their work grows with the entries alone."""

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.compiled import compiled
from matinee.index.sparse import Matrix
from matinee.index.top_k import top_k_allowed

DENSE = 16_384  # up to this many targets, it is faster to give each its slot at once

type Sums = tuple[Rows, Rows, Floats]
"""Each target's slot, each slot's target, and (channels, slots).

If it is dense, the first two are empty. Otherwise a target gets a slot when it is first touched.
Slot 0 stays zero for all the others, and in place of its target is the number of slots in use.
"""


@compiled()
def zeros(size: int, channels: int) -> Sums:
    if size <= DENSE:
        return np.empty(0, np.int32), np.empty(0, np.int32), np.zeros((channels, size), np.float32)
    targets, values = np.empty(size + 2, np.int32), np.empty((channels, size + 1), np.float32)
    targets[0], values[:, 0] = 1, 0
    return np.zeros(size, np.int32), targets, values


@compiled(fastmath=True)
def add(sums: Sums, first: int, matrix: Matrix, rows: Rows, amounts: Floats) -> None:
    """Add weight x amount to each target, for `amounts` of (rows, channels from the `first`)."""
    (slots, _, values), (starts, targets, weights) = sums, matrix
    for place in range(len(rows)):
        row = rows[place]
        if row + 1 >= len(starts):
            continue
        own, strengths = targets[starts[row] : starts[row + 1]], weights[starts[row] :]
        if len(slots):
            _give_slots(sums, own)
        for channel in range(amounts.shape[1]):
            amount, column = amounts[place, channel], values[first + channel]
            if amount != 0 and len(slots):
                for entry in range(len(own)):  # An unsigned index skips a check.
                    column[np.uint32(slots[np.uint32(own[entry])])] += amount * strengths[entry]
            elif amount != 0:
                for entry in range(len(own)):
                    column[np.uint32(own[entry])] += amount * strengths[entry]


@compiled()
def best(sums: Sums, channel: int, allowed: Mask, count: int) -> tuple[Rows, Floats]:
    """The allowed targets with the highest sums above 0."""
    slots, targets, values = sums
    if len(slots):
        used = targets[0]
        return top_k_allowed(targets[1:used], values[channel, 1:used], allowed, count, 0.0)
    return top_k_allowed(targets, values[channel], allowed, count, 0.0)


@compiled()
def gather(sums: Sums, targets: Rows, found: Floats) -> None:
    """Into `found`, of (channels, targets)."""
    slots, _, values = sums
    for place, target in enumerate(targets):
        slot = slots[target] if len(slots) else target
        for channel in range(len(values)):
            found[channel, place] = values[channel, slot]


@compiled()
def _give_slots(sums: Sums, new: Rows) -> None:
    slots, targets, values = sums
    used = before = targets[0]
    for target in new:  # with no branch to mispredict
        slot = slots[np.uint32(target)]
        targets[np.uint32(used)] = target
        slots[np.uint32(target)] = slot + used * (slot == 0)
        used += slot == 0
    targets[0], values[:, before:used] = used, 0
