"""Counting which movies follow which."""

import numpy as np

from matinee.build.fitting.matrices import Packed, grouped, joined
from matinee.build.fitting.pruning import KEPT, strongest
from matinee.build.parallel import shares, spread
from matinee.core.arrays import Floats, Offsets, Rows
from matinee.core.compiled import compiled
from matinee.core.dataset import Dataset
from matinee.models.transitions import Transitions


def fit_transitions(dataset: Dataset, within: int, half_life: float) -> Transitions:
    """How often B comes at most `within` movies after A, discounted by how common each is."""
    ratings, counts = dataset.ratings, dataset.rating_counts
    movies = np.require(ratings.movies, None, "W")
    starts, entries = grouped(movies, len(counts))
    ends = ratings.starts[1:].astype(np.int32)[ratings.users]
    rarity, rated = (counts.astype(np.float32) + 10) ** -0.5, np.flatnonzero(counts)
    parts = spread(
        lambda part: _follow(rated[part], starts, entries, ends, movies, rarity, within),
        shares(counts[rated] + KEPT),
    )
    return Transitions(joined(parts, rated, len(counts)), half_life)


@compiled(nogil=True)
def _follow(
    rows: Rows,
    starts: Offsets,
    entries: Rows,
    ends: Rows,
    movies: Rows,
    rarity: Floats,
    within: int,
) -> Packed:
    """`entries` are the ratings by movie, and `ends` tell where each rating's user's end."""
    sums, met = np.zeros(len(rarity), np.float32), np.empty(len(rarity) + 1, np.int32)
    lengths, used = np.empty(len(rows), np.int32), 0
    targets, weights = np.empty(len(rows) * KEPT, np.int32), np.empty(len(rows) * KEPT, np.float32)
    for place, movie in enumerate(rows):
        size = 0
        for entry in entries[starts[movie] : starts[movie + 1]]:
            for later in range(entry + 1, min(entry + 1 + within, ends[entry])):
                target = np.uint32(movies[np.uint32(later)])
                met[np.uint32(size)] = target
                size += sums[target] == 0
                sums[target] += 1
        for target in met[:size]:
            sums[target] *= rarity[target] * rarity[movie]
        kept = strongest(met[:size], sums)
        lengths[place] = len(kept)
        for target in kept:
            targets[used], weights[used], used = target, sums[target], used + 1
        for target in met[:size]:
            sums[target] = 0
    return lengths, targets[:used].copy(), weights[:used].copy()
