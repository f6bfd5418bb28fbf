"""The movies as they are now: their details, and which of them are available.

A change copies no details. Each new listing is appended to tables that all of a version's
catalogues share, and is known by its number there: its *revision*. The built listings come first,
so each one's revision is its row. A catalogue says which revision stands for each row.
"""

import math
import time
from collections.abc import Iterable
from copy import copy
from enum import IntEnum
from functools import cached_property
from typing import Self

import numpy as np

from matinee.core.arrays import Codes, Mask, Rows, Times, appended
from matinee.core.attribute_index import TYPES, AttributeIndex, Condition
from matinee.core.dataset import Dataset
from matinee.core.errors import NotFoundError, quoted
from matinee.core.movies import Listing, decode_attributes, encode_attributes
from matinee.core.title_index import TitleIndex
from matinee.core.title_search import TitleSearch
from matinee.core.writes import MovieChanges, Write


class Status(IntEnum):
    LISTED = 0
    WITHDRAWN = 1
    UNLISTED = 2  # Events name it, but the movie table does not, so it has no details.


class Catalog:
    """Never changes: `after` and `at` give a new one. Only the newest may be given writes.

    A movie is available if it is listed and within its window. Any other keeps its row.
    """

    def __init__(
        self,
        dataset: Dataset,
        index: AttributeIndex | None = None,
        titles: TitleIndex | None = None,
    ) -> None:
        """A build's `index` saves making it here. With no `titles`, it cannot be searched."""
        self._built = movies = dataset.movies
        self._given_index = index
        self._titles = None if titles is None else TitleSearch((titles,))  # by revision
        # These three are shared, so they may hold movies that came after this catalogue.
        self.ids = list(movies.ids)
        self.rows = {movie_id: row for row, movie_id in enumerate(movies.ids)}
        self._changes: list[tuple[Listing, bytes]] = []  # with the attributes apart, as JSON
        self._changed_index, self._changed_windows = AttributeIndex.empty(), np.zeros((0, 2))
        self._changed_rows: Rows = np.zeros(0, np.int32)
        self._revisions: Rows = np.arange(len(self.ids), dtype=np.int32)
        self.statuses = np.zeros(len(self.ids), np.uint8)
        self.statuses[self.known(dataset.withdrawn)] = Status.WITHDRAWN
        self.statuses[self.known(dataset.unlisted or ())] = Status.UNLISTED
        self._open(time.time())

    def __len__(self) -> int:
        return len(self.statuses)

    def __getitem__(self, row: int) -> Listing:
        if (change := self._revisions.item(row) - len(self._built.ids)) < 0:
            return self._built[row]
        listing, attributes = self._changes[change]
        return listing._replace(attributes=decode_attributes(attributes))

    def outdated(self, now: float) -> bool:
        """Whether a window has opened or closed."""
        return not self._since <= now < self._until

    def at(self, now: float) -> Self:
        if not self.outdated(now):
            return self
        catalog = copy(self)
        catalog._open(now)
        return catalog

    def after(self, writes: Iterable[Write]) -> Self:
        listed, statuses = dict[str, Listing](), dict[str, Status]()
        for change in writes:
            if isinstance(change, MovieChanges):
                listed |= {each.movie_id: each for each in change.listed if each.title}
                # An id alone can neither withdraw nor bring back a movie that has no details.
                for ids, status in (
                    ([each.movie_id for each in change.listed], Status.LISTED),
                    (change.withdrawn, Status.WITHDRAWN),
                ):
                    statuses |= {each: status for each in ids if each in listed or self.has(each)}
        return self._with(list(listed.values()), statuses) if statuses else self

    def with_unlisted(self, movie_ids: Iterable[str]) -> Self:
        """With a row for each of these that has none, so that its events count."""
        new = dict.fromkeys(self.unknown(movie_ids), Status.UNLISTED)
        return self._with([Listing(each, each) for each in new], new) if new else self

    def changes_to(self, other: Catalog) -> MovieChanges:
        """What would give this catalogue the other's movies and details."""
        theirs = (other[row] for row in np.flatnonzero(other.statuses != Status.UNLISTED).tolist())
        offered, own = (set(each.with_status(Status.LISTED)) for each in (other, self))
        differing = [
            each
            for each in theirs
            if (each.movie_id in offered) > (each.movie_id in own)
            or not self.has(each.movie_id)
            or self[self.rows[each.movie_id]] != each
        ]
        return MovieChanges(differing, sorted(own.union(each[0] for each in differing) - offered))

    def changed_since(self, earlier: Catalog) -> Rows:
        """The rows that have been given details since then."""
        return np.unique(self._changed_rows[len(earlier._changed_rows) :])

    def with_status(self, status: Status) -> list[str]:
        return [self.ids[row] for row in np.flatnonzero(self.statuses == status)]

    def has(self, movie_id: str) -> bool:
        """Whether it has details, available or not."""
        row = self.rows.get(movie_id, len(self))
        return row < len(self) and self.statuses.item(row) != Status.UNLISTED

    def find(self, movie_id: str) -> int | None:
        """The row of a movie that is available."""
        row = self.rows.get(movie_id)
        return (
            row if row is not None and row < len(self.available) and self.available[row] else None
        )

    def row(self, movie_id: str, *, upcoming: bool = False) -> int:
        """Of a movie that is available or, if `upcoming`, that will be."""
        if (row := self.find(movie_id)) is not None:
            return row
        if not (known := self.known([movie_id])):
            raise NotFoundError(f"unknown movie {quoted(movie_id)}")
        if self.statuses[known[0]] == Status.LISTED:
            if upcoming and self.licence_starts[known[0]] > self._since:
                return known[0]
            raise NotFoundError(f"movie {quoted(movie_id)} is outside its licence window")
        raise NotFoundError(f"withdrawn movie {quoted(movie_id)}")

    def known(self, movie_ids: Iterable[str]) -> list[int]:
        size = len(self)
        return [row for row in map(self.rows.get, movie_ids) if row is not None and row < size]

    def unknown(self, movie_ids: Iterable[str]) -> list[str]:
        size, find = len(self), self.rows.get
        return list({each: None for each in movie_ids if find(each, size) >= size})

    def unavailable(self, movie_ids: Iterable[str]) -> list[str]:
        return [movie_id for movie_id in dict.fromkeys(movie_ids) if self.find(movie_id) is None]

    @property
    def genres(self) -> dict[str, str]:
        """As written, by their folded form. One that has gone out of use stays until a build."""
        return self._changed_index.genres | self._index.genres

    @property
    def attributes(self) -> dict[str, tuple[str, str]]:
        """Each one's name as written, and its type, by its folded name."""
        both = self._index, self._changed_index
        names = both[0].names | {k: v for k, v in both[1].names.items() if k not in both[0].names}
        return {
            key: (name, max((each.types.get(key, TYPES[0]) for each in both), key=TYPES.index))
            for key, name in names.items()
        }

    @property
    def years(self) -> Rows:
        """0 where unknown."""
        changed = [listing.year for listing, _ in self._changes[: len(self._changed_rows)]]
        return np.append(self._built.years, np.array(changed, np.int32)).take(self._revisions)

    def passing(self, condition: Condition) -> Mask:
        """Available or not."""
        built = self._index.passing(condition, len(self._built.ids))
        if not len(self._changed_rows):
            return built
        changed = self._changed_index.passing(condition, len(self._changed_rows))
        return np.concatenate((built, changed)).take(self._revisions)

    def search(self, query: str, allowed: Mask) -> Codes:
        """Each movie's score, in hundredths."""
        assert self._titles
        revisions = self._revisions if len(self._changed_rows) else slice(None)
        return self._titles.scores(query, revisions, allowed)

    @cached_property
    def _index(self) -> AttributeIndex:
        return self._given_index or AttributeIndex.of(self._built)

    def _with(self, listings: list[Listing], statuses: dict[str, Status]) -> Self:
        for listing in listings:
            if listing.movie_id not in self.rows:
                self.ids.append(listing.movie_id)
                self.rows[listing.movie_id] = len(self.ids) - 1
            self._changes.append(
                (listing._replace(attributes=_NONE), encode_attributes(listing.attributes))
            )
        new, first, size = copy(self), len(self._changed_rows), len(self.ids)
        rows = [self.rows[listing.movie_id] for listing in listings]
        new._changed_index = self._changed_index.extended(listings, first)
        if self._titles and listings:
            new._titles = self._titles.extended((each.title, each.year) for each in listings)
        new._changed_windows = appended(self._changed_windows, [each.window for each in listings])
        new._changed_rows = appended(self._changed_rows, rows)
        new._revisions = _resized(self._revisions, size)
        new._revisions[rows] = len(self._built.ids) + first + np.arange(len(rows))
        new.statuses, new.available = _resized(self.statuses, size), _resized(self.available, size)
        # This one is shared, since an earlier catalogue does no harm with a later start.
        new.licence_starts = appended(self.licence_starts, np.zeros(size - len(self)))
        touched = np.array([self.rows[movie_id] for movie_id in statuses], np.int32)
        new.statuses[touched] = list(statuses.values())
        if not self.outdated(now := time.time()):
            new._since = now  # or a window that opened a moment ago would redo every row
        new._update(touched)
        return new

    def _open(self, now: float) -> None:
        self._since, self._until = now, math.inf
        self.available: Mask = np.zeros(len(self), bool)
        self.licence_starts: Times = np.zeros(len(self))
        self._update(np.arange(len(self)))

    def _update(self, rows: Rows) -> None:
        """Work out whether these are available, and when that will next change."""
        windows = self._windows(self._revisions[rows])
        licensed = (windows[:, 0] <= self._since) & (self._since < windows[:, 1])
        self.licence_starts[rows] = windows[:, 0]
        self.available[rows] = licensed & (self.statuses[rows] == Status.LISTED)
        self._until = float(windows.min(where=windows > self._since, initial=self._until))
        self.masks: dict[object, Mask] = {}
        """For `filters` to keep what it has worked out from this catalogue."""

    def _windows(self, revisions: Rows) -> Times:
        windows, built = np.tile(Listing("").window, (len(revisions), 1)), len(self._built.ids)
        given, changed = revisions < len(self._built.windows), revisions >= built
        windows[given] = self._built.windows[revisions[given]]
        windows[changed] = self._changed_windows[revisions[changed] - built]
        return windows


_NONE = Listing("").attributes


def _resized(array: np.ndarray, size: int) -> np.ndarray:
    return np.concatenate((array, np.zeros(size - len(array), array.dtype)))
