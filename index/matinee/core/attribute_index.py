"""An inverted index of movies' attributes, years and genres, and the conditions that it tests."""

import math
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple, Self

import numpy as np

from matinee.core.arrays import Mask, Offsets, Rows, Times, appended
from matinee.core.movies import Listing, Value

MOVIE_ID, YEAR, GENRES = BUILT_IN = "movie_id", "year", "genres"
TEXT, LIST, NUMBER = TYPES = "text", "list", "number"  # Of mixed values, the last here stands.


class Condition(NamedTuple):
    attribute: str
    any_of: tuple[str, ...] = ()
    none_of: tuple[str, ...] = ()
    min: float | None = None
    max: float | None = None


def fold(text: str) -> str:
    """Names and values are the same whatever their case, or the space around them."""
    return unicodedata.normalize("NFKC", text).casefold().strip()


@dataclass(frozen=True)
class AttributeIndex:
    """A listing has an entry for each attribute that it has, and one for each of its texts."""

    keys: Offsets  # a hash of the attribute's name, or of that and the text
    listings: Rows  # whose entry it is
    numbers: Times  # the attribute's value, or NaN
    ordered: bool  # by key
    names: dict[str, str]  # as first written, by their folded form
    types: dict[str, str]  # by folded name
    genres: dict[str, str]

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros(0), False, {}, {}, {})

    @classmethod
    def of(cls, listings: Iterable[Listing]) -> Self:
        index = cls.empty().extended(listings, 0)
        order = np.argsort(index.keys, kind="stable")
        keys, owners, numbers = index.keys[order], index.listings[order], index.numbers[order]
        return replace(index, keys=keys, listings=owners, numbers=numbers, ordered=True)

    def extended(self, listings: Iterable[Listing], first: int) -> Self:
        """With more listings, numbered from `first`. It takes time for those alone."""
        keys, owners, numbers = list[int](), list[int](), list[float]()
        found, spellings = dict[tuple[str, str], None](), dict[str, None]()
        for number, listing in enumerate(listings, first):
            spellings.update(dict.fromkeys(listing.genres))
            for name, value in _values(listing):
                keys.append(_key(name))
                if isinstance(value, str | tuple):
                    texts = (value,) if isinstance(value, str) else value
                    keys += [_key(name, text) for text in texts]
                    numbers += [math.nan] * (1 + len(texts))
                    found[name, LIST if texts is value else TEXT] = None
                else:
                    numbers.append(value)
                    found[name, NUMBER] = None
            owners += [number] * (len(keys) - len(owners))
        names, types = dict(self.names), dict(self.types)
        for name, kind in found:
            if (folded := fold(name)) not in BUILT_IN:
                names.setdefault(folded, name)
                types[folded] = max(kind, types.get(folded, TEXT), key=TYPES.index)
        new = {fold(g): g for g in sorted(spellings, reverse=True) if fold(g) not in self.genres}
        return replace(
            self,
            keys=appended(self.keys, keys),
            listings=appended(self.listings, owners),
            numbers=appended(self.numbers, numbers),
            ordered=False,
            names=names,
            types=types,
            genres=self.genres | new if new else self.genres,
        )

    def passing(self, condition: Condition, count: int) -> Mask:
        """Of the first `count` listings. One that lacks the attribute fails."""
        name, any_of, none_of, low, high = condition
        entries, mask = self._entries([_key(name)]), np.zeros(count, bool)
        owners = self.listings[entries]
        if low is not None or high is not None:
            numbers = self.numbers[entries]
            low, high = -math.inf if low is None else low, math.inf if high is None else high
            owners = owners[(numbers >= low) & (numbers <= high)]
        mask[owners] = True
        if any_of:
            mask &= self.having(name, any_of, count)
        if none_of:
            mask &= ~self.having(name, none_of, count)
        return mask

    def having(self, name: str, values: Sequence[str], count: int) -> Mask:
        """Those with any of the values: as a text, in a list or as a number."""
        mask, numbers = np.zeros(count, bool), []
        mask[self.listings[self._entries([_key(name, value) for value in values])]] = True
        for value in values:
            with suppress(ValueError):
                numbers.append(float(value))
        if numbers:
            entries = self._entries([_key(name)])
            mask[self.listings[entries][np.isin(self.numbers[entries], numbers)]] = True
        return mask

    def _entries(self, keys: list[int]) -> slice | Offsets:
        wanted = np.unique(np.array(keys, np.int64))
        if not self.ordered:
            return np.flatnonzero(np.isin(self.keys, wanted))
        starts, ends = self.keys.searchsorted(wanted), self.keys.searchsorted(wanted, "right")
        if len(wanted) == 1:
            return slice(starts[0], ends[0])
        sizes = ends - starts
        entries: Offsets = np.arange(sizes.sum()) + np.repeat(ends - sizes.cumsum(), sizes)
        return entries


def _values(listing: Listing) -> Iterator[tuple[str, Value]]:
    if listing.year:
        yield YEAR, listing.year
    if listing.genres:
        yield GENRES, listing.genres
    yield from listing.attributes.items()


@lru_cache(4096)
def _key(name: str, text: str | None = None) -> int:
    """Of 64 bits, so that among ten million values a false match is one in a trillion."""
    term = fold(name) if text is None else f"{fold(name)}\0{fold(text)}"
    return int.from_bytes(blake2b(term.encode(), digest_size=8).digest(), signed=True)
