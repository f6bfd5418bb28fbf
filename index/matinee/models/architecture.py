"""The sizes of a model. A version keeps its own, so serving depends on none of these defaults."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    width: int = 96  # of a movie's vector, and of the queries that are matched with it
    rating_width: int = 32  # of the towers' rating heads, besides a bias
    factors: int = 31  # of the factorization; with its bias, that fills whole vector registers
    history: int = 200  # the steps that the user tower reads
    hidden: int = 256  # units in the user tower's hidden layer
    half_lives: Sequence[float] = (1.0, 4.0, 25.0, 200.0)  # in steps, of the sums before training
    title_windows: Sequence[int] = (2, 3, 4, 5)  # of the title CNN, in words
    title_filters: int = 8  # for each window
