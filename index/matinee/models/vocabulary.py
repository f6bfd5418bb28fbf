"""Titles, genres, years and profiles as the small integers that the towers embed. 0 is "none"."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, Self

import numpy as np

from matinee.core.arrays import Rows
from matinee.core.dataset import Users
from matinee.core.movies import Movies
from matinee.core.titles import names

MAX_WORDS = 20_000

_TOKEN = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")  # a CJK character, or a word


class MovieFeatures(NamedTuple):
    words: Rows  # (movies, title_length)
    genres: Rows  # (movies, genres_length)
    eras: Rows  # (movies,)


@dataclass(frozen=True)
class Vocabulary:
    """Each kind's values, numbered from 1."""

    words: dict[str, int]
    genres: dict[str, int]
    genders: dict[str, int]
    occupations: dict[str, int]
    title_length: int = 15  # the words of a title that are read
    genres_length: int = 8
    eras: int = 50  # of three years each, from 1900
    age_bands: Sequence[int] = (1, 18, 25, 35, 45, 50, 56)  # MovieLens 1M's

    @classmethod
    def of(cls, movies: Movies, users: Users) -> Self:
        # A word of one title says nothing about any other movie.
        uses = Counter(
            word for title in movies.titles for word in dict.fromkeys(title_words(title))
        )
        return cls(
            _numbered([word for word, count in uses.most_common(MAX_WORDS) if count > 1]),
            _numbered([genre for genres in movies.genres for genre in genres]),
            _numbered(users.genders),
            _numbered(users.occupations),
        )

    @cached_property
    def trait_sizes(self) -> tuple[int, int, int]:
        return len(self.genders) + 1, len(self.age_bands) + 1, len(self.occupations) + 1

    def traits(self, gender: str, age: int, occupation: str) -> tuple[int, int, int]:
        return (
            self.genders.get(gender.casefold(), 0),
            bisect_right(self.age_bands, age),
            self.occupations.get(occupation.casefold(), 0),
        )

    def encode_users(self, users: Users) -> Rows:
        """Each one's `traits`."""
        profiles = users.genders, users.ages.tolist(), users.occupations
        return np.array(list(map(cache(self.traits), *profiles, strict=True)), np.int32)

    def encode(self, movies: Movies) -> MovieFeatures:
        eras = np.where(movies.years > 0, ((movies.years - 1900) // 3).clip(1, self.eras - 1), 0)
        return MovieFeatures(
            _padded([title_words(title) for title in movies.titles], self.words, self.title_length),
            _padded(movies.genres, self.genres, self.genres_length),
            eras.astype(np.int32),
        )


def title_words(title: str) -> list[str]:
    return _TOKEN.findall(names(title)[0])


def _numbered(values: list[str]) -> dict[str, int]:
    distinct = sorted({value.casefold() for value in set(values) if value})
    return {value: number for number, value in enumerate(distinct, 1)}


def _padded(lists: list[list[str]], numbers: dict[str, int], width: int) -> Rows:
    table = np.zeros((len(lists), width), np.int32)
    for row, values in zip(table, lists, strict=True):
        known = [number for value in values if (number := numbers.get(value.casefold()))][:width]
        row[: len(known)] = known
    return table
