"""Choosing the highest scores, with ties in a stable order."""

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.compiled import compiled

IN_ORDER = np.zeros(0, np.int32)  # in place of rows that are 0, 1, 2 and so on
LOWEST = -3e38  # below every score, yet finite, as fast arithmetic needs


@compiled(fastmath=True)
def top_k_allowed(
    rows: Rows, scores: Floats, allowed: Mask, count: int, floor: float
) -> tuple[Rows, Floats]:
    """`top_k` of the allowed rows whose scores are above `floor`."""
    size = len(rows) or len(scores)
    own, lowest = np.empty(size, np.float32), np.float32(LOWEST)
    if len(rows):
        for place in range(size):
            own[place] = scores[place] if allowed[np.uint32(rows[place])] else lowest
    else:
        for place in range(size):
            own[place] = scores[place] if allowed[place] else lowest
    bar, size = _bar(own, count, np.float32(floor))
    kept, values, size = np.empty(size, np.int32), np.empty(size, np.float32), 0
    for place in range(len(own)):
        if own[place] > bar and size < len(kept):
            kept[size], values[size] = rows[place] if len(rows) else place, own[place]
            size += 1
    return top_k(kept[:size], values[:size], count)


@compiled(fastmath=True)
def _bar(scores: Floats, count: int, floor: np.float32) -> tuple[np.float32, int]:
    """A value from `floor` up that a little over `count` scores exceed, and how many do.

    It bisects the floats' bits. Counting is done many at a time, and has no branch to mispredict.
    """
    bar, above = floor, _count_above(scores, floor)
    low, high = _as_ordinal(floor), _as_ordinal(np.float32(-LOWEST))
    while above > count + count // 4 + 4 and high - low > 1:
        middle = (low + high) // 2
        value = np.int32(middle if middle >= 0 else -middle | -(2**31)).view(np.float32)
        found = _count_above(scores, value)
        if found >= count:
            low, bar, above = middle, value, found
        else:
            high = middle
    return bar, above


@compiled()
def _as_ordinal(value: np.float32) -> int:
    bits = np.int64(np.float32(value).view(np.int32))
    return int(bits if bits >= 0 else -(bits & 0x7FFFFFFF))


@compiled(fastmath=True)
def _count_above(scores: Floats, bar: np.float32) -> int:
    total = np.float32(0)  # exact up to 16 million, and twice as many fit a register as integers
    for place in range(len(scores)):
        total += np.float32(1) if scores[place] > bar else np.float32(0)
    return int(total)


@compiled()
def top_k(rows: Rows, scores: Floats, count: int) -> tuple[Rows, Floats]:
    """The `count` highest of float32 `scores` with their int32 `rows`; ties go to the lower row."""
    # A histogram of the floats' leading bits finds the few that are worth sorting.
    bits, bins = scores.view(np.int32), np.empty(len(scores), np.uint16)
    histogram, floor = np.zeros(4096, np.int32), 0
    for place in range(len(scores)):
        bins[place] = 2048 + (np.sign(bits[place]) * (bits[place] & 0x7FFFFFFF) >> 20)
        floor = max(floor, bins[place])
    for each in bins:
        histogram[each] += 1
    # From the top down, each bin's count gives way to where its places start in `order`.
    above, histogram[floor] = histogram[floor], 0
    while above < count and floor > 0:
        floor -= 1
        above, histogram[floor] = above + histogram[floor], above
    order = np.empty(above, np.int32)
    for place, each in enumerate(bins):
        if each >= floor:
            order[histogram[each]] = place
            histogram[each] += 1

    # An insertion sort, which now has to move an entry only within its bin.
    chosen, values = np.empty(count + 1, np.int32), np.empty(count + 1, np.float32)
    size = 0
    for place in order:
        row, score, at = rows[place], scores[place], size
        while at and (values[at - 1] < score or (values[at - 1] == score and chosen[at - 1] > row)):
            chosen[at], values[at] = chosen[at - 1], values[at - 1]
            at -= 1
        chosen[at], values[at] = row, score
        size = min(size + 1, count)
    return chosen[:size], values[:size]
