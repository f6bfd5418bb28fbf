"""Which movies follow which, summed over a user's last few."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.core.user import UserContext
from matinee.index.sparse import SparseRows


@dataclass(frozen=True)
class Transitions:
    weights: SparseRows  # from a movie to those that come soon after it
    half_life: float  # in movies, of the sum

    def inputs(self, user: UserContext, confidence: Floats) -> tuple[Rows, Floats]:
        """The user's movies that still count, and a weight for each: (movies, 1)."""
        movies = user.movies[-len(self._decay) :]
        decay = self._decay[-len(movies) :]
        return movies, (decay.mean() if user.unordered else decay) * confidence[
            -len(movies) :, None
        ]

    @cached_property
    def _decay(self) -> Floats:
        ages = np.arange(math.ceil(self.half_life * math.log2(100)))[::-1, None]  # down to 1%
        return np.asarray(0.5 ** (ages / self.half_life), np.float32)
