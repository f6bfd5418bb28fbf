"""The sizes of a model. A version keeps its own, so serving depends on none of these defaults."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matinee.core.arrays import Floats


@dataclass(frozen=True)
class Architecture:
    width: int = 96  # of a movie's vector, and of the queries that are matched with it
    rating_width: int = 32  # of the towers' rating heads, besides a bias
    factors: int = 47  # of the factorization; with its bias, that fills whole vector registers
    history: int = 200  # the steps that the user tower reads
    lstm_steps: int = 24  # those that its LSTM reads when serving; the decayed sums carry the rest
    half_lives: Sequence[float] = (4.0, 25.0, 10_000.0)  # in steps, of the decayed sums
    title_windows: Sequence[int] = (2, 3, 4, 5)  # of the title CNN, in words
    title_filters: int = 8  # for each window

    def __post_init__(self) -> None:
        if self.width % 4:
            raise ValueError("the width must be a multiple of 4, as the LSTM takes 4 rows at once")

    @cached_property
    def decays(self) -> list[Floats]:
        """For histories of 1 step and up, each step's weight in each sum: (half-lives, steps)."""
        return [self._decay(steps) for steps in range(1, self.history + 1)]

    def _decay(self, steps: int) -> Floats:
        weights = 0.5 ** (np.arange(steps)[::-1] / np.array(self.half_lives)[:, None])
        # Scaled so that long and short histories give sums of a like size.
        size = np.sqrt((weights**2).sum(axis=1)) * weights.sum(axis=1) ** 0.25
        return np.asarray(weights / size[:, None], np.float32)
