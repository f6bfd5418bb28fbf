"""Simulated people: what they like, and a profile that hints at it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from matinee.data.simulator.catalogue import numbered
from matinee.data.simulator.library import Indexes, Library, unit
from matinee.index.dataset import Floats, Movies, Users

_OCCUPATIONS = ("artist", "clerk", "doctor", "engineer", "farmer", "lawyer", "teacher", "writer")
_PRESENT = 2025


@dataclass(frozen=True)
class Audience:
    favorites: Indexes  # (users, 4), the copies that their visits set out from
    tastes: Floats  # (users, style size), unit length
    generosity: Floats  # (users,), in stars above the average

    @classmethod
    def of(cls, count: int, library: Library, rng: np.random.Generator) -> Self:
        """Everyone has a main genre, which gives two of their favourites, and two sidelines."""
        main, second, third = (library.anywhere(count, rng) for _ in range(3))
        favorites = np.stack((main, library.same_aisle(main, rng), second, third), axis=1)
        tastes = unit(library.styles[library.films[favorites]].sum(axis=1))
        return cls(favorites, tastes, rng.normal(0, 0.35, count).astype(np.float32))

    def affinity(self, users: Indexes, styles: Floats) -> Floats:
        """How well each film suits each user, pair by pair, from -1 to 1."""
        cosines: Floats = np.einsum("ij,ij->i", self.tastes[users], styles)
        return cosines

    def profiles(self, movies: Movies, library: Library, rng: np.random.Generator) -> Users:
        """Age and gender follow taste loosely, so that a model has something to learn from them."""
        count = len(self.tastes)
        years = movies.years[library.films[self.favorites[:, 0]]]
        vintage = np.where(years > 0, _PRESENT - years, 30)
        ages = rng.normal(22 + vintage / 2, 9).clip(13, 85).astype(np.int32)
        leaning = self.tastes[:, 0] - np.median(self.tastes[:, 0])
        genders = np.where(rng.normal(leaning, 0.3) > 0, "F", "M")
        jobs = rng.choice(_OCCUPATIONS, count)
        jobs = np.where(ages < 23, "student", np.where(ages > 66, "retired", jobs))
        return Users(numbered(count), genders.tolist(), ages, jobs.tolist())
