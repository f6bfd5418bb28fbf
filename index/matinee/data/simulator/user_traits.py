"""Simulated people: what they like, and a profile that hints at it."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from matinee.core.arrays import Floats, normalize
from matinee.core.dataset import Users
from matinee.core.movies import Movies
from matinee.data.simulator.catalogue import numbered
from matinee.data.simulator.movie_traits import Indexes, MovieTraits

_OCCUPATIONS = ("artist", "clerk", "doctor", "engineer", "farmer", "lawyer", "teacher", "writer")
_PRESENT = 2025


@dataclass(frozen=True)
class UserTraits:
    favorites: Indexes  # (users, 4), the entries that their sessions set out from
    preferences: Floats  # (users, style size), unit length
    generosity: Floats  # (users,), in stars above the average

    @classmethod
    def of(cls, count: int, movie_traits: MovieTraits, rng: np.random.Generator) -> Self:
        """Everyone has a main genre, which gives two of their favourites, and two sidelines."""
        main, second, third = (movie_traits.anywhere(count, rng) for _ in range(3))
        favorites = np.stack((main, movie_traits.same_genre(main, rng), second, third), axis=1)
        preferences = normalize(movie_traits.styles[movie_traits.films[favorites]].sum(axis=1))
        return cls(favorites, preferences, rng.normal(0, 0.35, count).astype(np.float32))

    def affinity(self, users: Indexes, styles: Floats) -> Floats:
        """How well each film suits each user, pair by pair, from -1 to 1."""
        cosines: Floats = np.einsum("ij,ij->i", self.preferences[users], styles)
        return cosines

    def profiles(
        self, movies: Movies, movie_traits: MovieTraits, rng: np.random.Generator
    ) -> Users:
        """Age and gender follow preferences loosely, so that a model can learn from them."""
        count = len(self.preferences)
        years = movies.years[movie_traits.films[self.favorites[:, 0]]]
        vintage = np.where(years > 0, _PRESENT - years, 30)
        ages = rng.normal(22 + vintage / 2, 9).clip(13, 85).astype(np.int32)
        leaning = self.preferences[:, 0] - np.median(self.preferences[:, 0])
        genders = np.where(rng.normal(leaning, 0.3) > 0, "F", "M")
        jobs = rng.choice(_OCCUPATIONS, count)
        jobs = np.where(ages < 23, "student", np.where(ages > 66, "retired", jobs))
        return Users(numbered(count), genders.tolist(), ages, jobs.tolist(), [()] * count)
