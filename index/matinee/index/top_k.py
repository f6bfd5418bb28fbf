"""Choosing the highest scores, with ties in a stable order."""

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.compiled import compiled


@compiled()
def top_k_allowed(
    rows: Rows, scores: Floats, allowed: Mask, count: int, floor: float
) -> tuple[Rows, Floats]:
    """`top_k` of the allowed rows whose scores are above `floor`."""
    kept, values, size = np.empty(len(rows), np.int32), np.empty(len(rows), np.float32), 0
    for place in range(len(rows)):
        kept[size], values[size] = rows[place], scores[place]
        size += (scores[place] > floor) & allowed[np.uint32(rows[place])]
    return top_k(kept[:size], values[:size], count)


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
