"""The order of a search's results: by how well they match, and then by how many rated them."""

import numpy as np

from matinee.core.arrays import Codes, Floats, Rows
from matinee.index.top_k import top_k


def best_matches(scores: Codes, rating_counts: Rows, count: int) -> tuple[Rows, Floats]:
    """From every movie's score, in hundredths, to the best movies and their scores out of 1."""
    best = scores == scores.max(initial=1)  # which are often enough, and far fewer
    movies = np.flatnonzero(best if np.count_nonzero(best) >= count else scores > 0)
    tie_breaks = np.log1p(rating_counts.take(movies), dtype=np.float32) / 32  # all under 1
    movies = top_k(movies.astype(np.int32), scores.take(movies) + tie_breaks, count)[0]
    return movies, scores[movies] / np.float32(100)
