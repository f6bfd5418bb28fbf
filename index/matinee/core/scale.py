"""The range of a service's ratings. The models work in stars, from 1 to 5."""

from typing import NamedTuple, Self

import numpy as np

from matinee.core.arrays import Floats

LIKED = 4.0
"""Stars from which a movie counts as liked. One watched but not rated is given as many."""
DISLIKED = 2.5  # stars, and below
USUAL_TOPS = 5.0, 10.0, 20.0, 100.0


class Scale(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"

    @classmethod
    def of(cls, values: Floats) -> Self:
        """The range that `values` span, or 1 to 5 if nothing was rated.

        No usual scale starts above 1, so such values are the top of one: 4s and 5s are all likes.
        """
        rated = values[~np.isnan(values)]
        low, high = (float(rated.min()), float(rated.max())) if len(rated) else (1.0, 5.0)
        if low <= 1:
            return cls(low, high)
        top = next((top for top in USUAL_TOPS if high <= top), high)
        liked = 1 + (high - 1) * 4 / (top - 1) >= LIKED
        return cls(1.0, top if liked or top == USUAL_TOPS[0] else high)

    def convert(self, value: float, other: Scale) -> float:
        """A rating that was given on the `other` scale."""
        low, high = other
        stars = LIKED if low == high else 1 + (value - low) * 4 / (high - low)
        return min(self.low + (stars - 1) * (self.high - self.low) / 4, self.high)

    def values(self, stars: Floats) -> Floats:
        values: Floats = self.low + (stars.clip(1, 5) - 1) * ((self.high - self.low) / 4)
        return values
