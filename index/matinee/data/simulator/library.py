"""A catalogue as its simulated audience sees it: shelves to browse, and each film's traits."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from matinee.index.dataset import Floats, Movies

Indexes: TypeAlias = NDArray[np.intp]

_ERA_STARTS = (1975, 1990, 2005)
_ERAS = len(_ERA_STARTS) + 1
_STYLE_SIZE = 16
_CIRCLE_SIZE = 6  # films listed this close together share a trait that no column shows
# Zipf-Mandelbrot, a long tail as in real data: 1% of 60,000 films get a third of the ratings.
_FAME_OFFSET, _FAME_EXPONENT = 200, 1.5


@dataclass(frozen=True)
class Library:
    """A film has one copy for each of its genres. Copies stand in order of genre, then era.

    So a shelf (one genre in one era), an aisle (one genre) and the whole library are each a run
    of copies, and a draw by popularity from any of them is one binary search.
    """

    styles: Floats  # (movies, style size), unit length; alike for similar films
    quality: Floats  # (movies,), in stars above the average
    films: Indexes  # (copies,), the movie of each
    shelves: Indexes  # (copies,), ascending
    demand: NDArray[np.float64]  # (copies + 1,), the popularity of all the copies before each

    @classmethod
    def of(cls, movies: Movies, rng: np.random.Generator) -> Self:
        count = len(movies.ids)
        labels = [genres or [""] for genres in movies.genres]
        copies = np.array([len(genres) for genres in labels])
        films = np.repeat(np.arange(count), copies)
        _, genres = np.unique([genre for each in labels for genre in each], return_inverse=True)
        eras = np.searchsorted(_ERA_STARTS, movies.years, side="right")

        def traits(groups: Indexes) -> Floats:
            return rng.standard_normal((groups.max() + 1, _STYLE_SIZE), dtype=np.float32)[groups]

        styles = unit(np.add.reduceat(traits(genres), copies.cumsum() - copies))
        styles += 0.3 * unit(traits(eras)) + 0.5 * unit(traits(np.arange(count) // _CIRCLE_SIZE))

        ranks = rng.permutation(count)
        popularity = (ranks + _FAME_OFFSET) ** -_FAME_EXPONENT
        quality = rng.normal(0.4 * (0.5 - ranks / count), 0.35).astype(np.float32)

        shelves = genres * _ERAS + eras[films]
        order = np.argsort(shelves, kind="stable")
        demand = np.concatenate(([0], (popularity / copies)[films[order]].cumsum()))
        return cls(unit(styles), quality, films[order], shelves[order], demand)

    def anywhere(self, count: int, rng: np.random.Generator) -> Indexes:
        """Copies drawn by popularity."""
        return self._draw(rng.uniform(0, self.demand[-1], count))

    def same_shelf(self, copies: Indexes, rng: np.random.Generator) -> Indexes:
        """For each of `copies`, one drawn by popularity from its genre and era."""
        return self._browse(self.shelves[copies], 1, rng)

    def same_aisle(self, copies: Indexes, rng: np.random.Generator) -> Indexes:
        """For each of `copies`, one drawn by popularity from its genre."""
        return self._browse(self.shelves[copies] // _ERAS * _ERAS, _ERAS, rng)

    def _browse(self, first: Indexes, width: int, rng: np.random.Generator) -> Indexes:
        starts = np.searchsorted(self.shelves, np.arange(self.shelves[-1] + _ERAS + 1))
        edges = self.demand[starts]
        return self._draw(rng.uniform(edges[first], edges[first + width]))

    def _draw(self, points: NDArray[np.float64]) -> Indexes:
        return np.searchsorted(self.demand[1:-1], points, side="right")


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return scaled
