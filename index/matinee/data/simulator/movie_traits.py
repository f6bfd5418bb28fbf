"""What the simulator knows of each film: its style, its quality and its popularity."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from matinee.core.arrays import Floats, normalize
from matinee.core.movies import Movies

type Indexes = NDArray[np.intp]

_ERA_STARTS = (1975, 1990, 2005)
_ERAS = len(_ERA_STARTS) + 1
_STYLE_SIZE = 16
_CIRCLE_SIZE = 6  # films listed this close together share a trait that no column shows
# Zipf-Mandelbrot, a long tail as in real data: 1% of 60,000 films get a third of the ratings.
_FAME_OFFSET, _FAME_EXPONENT = 200, 1.5


@dataclass(frozen=True)
class MovieTraits:
    """A film has one entry for each of its genres. They are in order of genre, then era.

    So a segment (one genre in one era), a genre and the whole catalogue are each a run
    of entries, and a draw by popularity from any of them is one binary search.
    """

    styles: Floats  # (movies, style size), unit length; alike for similar films
    quality: Floats  # (movies,), in stars above the average
    films: Indexes  # (entries,), the movie of each
    segments: Indexes  # (entries,), ascending
    cumulative: NDArray[np.float64]  # (entries + 1,), the popularity of all the entries before each

    @classmethod
    def of(cls, movies: Movies, rng: np.random.Generator) -> Self:
        count = len(movies.ids)
        labels = [genres or [""] for genres in movies.genres]
        entries = np.array([len(genres) for genres in labels])
        films = np.repeat(np.arange(count), entries)
        _, genres = np.unique([genre for each in labels for genre in each], return_inverse=True)
        eras = np.searchsorted(_ERA_STARTS, movies.years, side="right")

        def traits(groups: Indexes) -> Floats:
            return rng.standard_normal((groups.max() + 1, _STYLE_SIZE), dtype=np.float32)[groups]

        styles = normalize(np.add.reduceat(traits(genres), entries.cumsum() - entries))
        styles += 0.3 * normalize(traits(eras)) + 0.5 * normalize(
            traits(np.arange(count) // _CIRCLE_SIZE)
        )

        ranks = rng.permutation(count)
        popularity = (ranks + _FAME_OFFSET) ** -_FAME_EXPONENT
        quality = rng.normal(0.4 * (0.5 - ranks / count), 0.35).astype(np.float32)

        segments = genres * _ERAS + eras[films]
        order = np.argsort(segments, kind="stable")
        cumulative = np.concatenate(([0], (popularity / entries)[films[order]].cumsum()))
        return cls(normalize(styles), quality, films[order], segments[order], cumulative)

    def anywhere(self, count: int, rng: np.random.Generator) -> Indexes:
        """Entries drawn by popularity."""
        return self._draw(rng.uniform(0, self.cumulative[-1], count))

    def same_segment(self, entries: Indexes, rng: np.random.Generator) -> Indexes:
        """For each of `entries`, one drawn by popularity from its genre and era."""
        return self._browse(self.segments[entries], 1, rng)

    def same_genre(self, entries: Indexes, rng: np.random.Generator) -> Indexes:
        """For each of `entries`, one drawn by popularity from its genre."""
        return self._browse(self.segments[entries] // _ERAS * _ERAS, _ERAS, rng)

    def _browse(self, first: Indexes, width: int, rng: np.random.Generator) -> Indexes:
        starts = np.searchsorted(self.segments, np.arange(self.segments[-1] + _ERAS + 1))
        edges = self.cumulative[starts]
        return self._draw(rng.uniform(edges[first], edges[first + width]))

    def _draw(self, points: NDArray[np.float64]) -> Indexes:
        return np.searchsorted(self.cumulative[1:-1], points, side="right")
