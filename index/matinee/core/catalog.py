"""The movies: their ids, genres and titles, and which of them a filter allows."""

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from itertools import filterfalse
from typing import NamedTuple

import numpy as np

from matinee.core import titles
from matinee.core.arrays import Mask, Rows, without
from matinee.core.dataset import Movies
from matinee.core.errors import InvalidRequestError, NotFoundError, quoted
from matinee.core.writes import Listing, MovieChanges, Write

FILTER_CACHE_SIZE = 64  # masks of genres and years that are kept for reuse


class Filter(NamedTuple):
    movie_ids: Sequence[str] = ()
    exclude_movie_ids: Sequence[str] = ()
    genres: tuple[str, ...] = ()
    exclude_genres: tuple[str, ...] = ()
    min_year: int = 0
    max_year: int = 0
    include_seen: bool = False


NO_FILTER = Filter()


class Catalog:
    """Never changes: `after` gives a new one. A withdrawn movie keeps its row, for histories."""

    def __init__(
        self, movies: Movies, search_keys: list[str], withdrawn: Iterable[str] = ()
    ) -> None:
        self.movies = movies
        self.search_keys = search_keys
        self.rows = {movie_id: row for row, movie_id in enumerate(movies.ids)}
        self.available = without(np.ones(len(movies.ids), bool), self.known(withdrawn))
        self._filter_cache: dict[tuple[object, ...], Mask] = {}

    def __len__(self) -> int:
        return len(self.movies.ids)

    def after(self, writes: Iterable[Write]) -> "Catalog":
        if not (changes := [write for write in writes if isinstance(write, MovieChanges)]):
            return self
        listed: dict[str, Listing] = {}
        withdrawn = set(self.withdrawn)
        for change in changes:
            listed |= {each.movie_id: each for each in change.listed if each.title}
            withdrawn -= {each.movie_id for each in change.listed}
            withdrawn |= set(change.withdrawn)
        if not listed:  # The movies, and all that was worked out from them, can be shared.
            catalog = copy(self)
            catalog.available = without(np.ones(len(self), bool), self.known(withdrawn))
            catalog._filter_cache = {}
            return catalog
        new = [movie_id for movie_id in listed if movie_id not in self.rows]
        old, blanks = self.movies, [""] * len(new)
        movies = Movies(
            old.ids + new,
            old.titles + blanks,
            np.pad(old.years, (0, len(new))),
            old.genres + [[]] * len(new),
        )
        catalog = Catalog(movies, self.search_keys + blanks, withdrawn)
        for movie_id, title, year, genres in listed.values():
            row = catalog.rows[movie_id]
            movies.titles[row], movies.years[row], movies.genres[row] = title, year, list(genres)
            catalog.search_keys[row] = titles.search_key(title, year)
        return catalog

    @property
    def withdrawn(self) -> list[str]:
        return [self.movies.ids[row] for row in np.flatnonzero(~self.available)]

    def find(self, movie_id: str) -> int | None:
        """The row of a movie that is available."""
        row = self.rows.get(movie_id)
        return row if row is not None and self.available[row] else None

    def row(self, movie_id: str) -> int:
        if (row := self.find(movie_id)) is None:
            raise NotFoundError(
                f"{'withdrawn' if movie_id in self.rows else 'unknown'} movie {quoted(movie_id)}"
            )
        return row

    def known(self, movie_ids: Iterable[str]) -> list[int]:
        return [row for row in map(self.rows.get, movie_ids) if row is not None]

    def unknown(self, movie_ids: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(filterfalse(self.rows.__contains__, movie_ids)))

    def unavailable(self, movie_ids: Iterable[str]) -> list[str]:
        """Those that are unknown or withdrawn."""
        return [movie_id for movie_id in dict.fromkeys(movie_ids) if self.find(movie_id) is None]

    @cached_property
    def genres(self) -> list[str]:
        spellings = sorted({genre for genres in self.movies.genres for genre in genres})
        return list({genre.casefold(): genre for genre in reversed(spellings)}.values())[::-1]

    def allowed(self, wanted: Filter) -> Mask:
        """The movies that pass, seen or not. The mask may be shared: copy it to change it."""
        if wanted is NO_FILTER:
            return self.available
        key = wanted.genres, wanted.exclude_genres, wanted.min_year, wanted.max_year
        if (mask := self._filter_cache.get(key)) is None:
            if len(self._filter_cache) >= FILTER_CACHE_SIZE:
                self._filter_cache.clear()
            mask = self._filter_cache[key] = self._matching(*key)
        if wanted.movie_ids:
            listed = np.zeros(len(self), bool)
            listed[self.known(wanted.movie_ids)] = True
            mask = mask & listed
        return (
            without(mask, self.known(wanted.exclude_movie_ids))
            if wanted.exclude_movie_ids
            else mask
        )

    def in_genres(self, genres: Iterable[str]) -> Mask:
        """A stored profile may name a genre that no movie has any longer."""
        return self._in_any(genre for genre in genres if genre.casefold() in self._members)

    def search(self, query: str) -> dict[int, float]:
        return titles.matches(query, self.search_keys, self.available)

    def _matching(
        self, genres: tuple[str, ...], exclude_genres: tuple[str, ...], min_year: int, max_year: int
    ) -> Mask:
        if min_year < 0 or max_year < 0:
            raise InvalidRequestError("min_year and max_year cannot be negative")
        if max_year and min_year > max_year:
            raise InvalidRequestError(f"min_year {min_year} is after max_year {max_year}")
        mask = self.available & ~self._in_any(exclude_genres)
        if genres:
            mask &= self._in_any(genres)
        if min_year or max_year:
            mask &= self.movies.years >= max(min_year, 1)
        if max_year:
            mask &= self.movies.years <= max_year
        return mask

    def _in_any(self, genres: Iterable[str]) -> Mask:
        mask = np.zeros(len(self), bool)
        for genre in dict.fromkeys(genres):
            if (members := self._members.get(genre.casefold())) is None:
                known = ", ".join(self.genres)[:1000] or "none"
                raise InvalidRequestError(f"unknown genre {quoted(genre)}; the genres are {known}")
            mask[members] = True
        return mask

    @cached_property
    def _members(self) -> dict[str, Rows]:
        members: dict[str, list[int]] = {}
        for row, genres in enumerate(self.movies.genres):
            for genre in genres:
                members.setdefault(genre.casefold(), []).append(row)
        return {genre: np.array(rows, np.int32) for genre, rows in members.items()}
