"""What is known of a movie: of one, as a `Listing`, and of many, as a table."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import NamedTuple, Self

import msgspec
import numpy as np

from matinee.core.arrays import Codes, Offsets, Rows, Times

type Value = str | float | tuple[str, ...]
type Attributes = Mapping[str, Value]

ALWAYS = -math.inf, math.inf

_decode = msgspec.json.Decoder(dict[str, Value]).decode


class Listing(NamedTuple):
    movie_id: str
    title: str = ""  # "": bring the movie back as it was
    year: int = 0
    genres: tuple[str, ...] = ()
    attributes: Attributes = MappingProxyType({})
    window: tuple[float, float] = ALWAYS  # it is licensed from the first time, until the second


def encode_attributes(attributes: Attributes) -> bytes:
    return msgspec.json.encode(dict(attributes)) + b"\n"


def decode_attributes(line: bytes) -> Attributes:
    return _decode(line)


@dataclass(frozen=True)
class JsonLines:
    """A line for each row. It can be mapped from disk, and so shared among processes."""

    starts: Offsets = field(default_factory=lambda: np.zeros(1, np.int64))
    text: Codes = field(default_factory=lambda: np.zeros(0, np.uint8))

    @classmethod
    def of(cls, lines: list[bytes]) -> Self:
        return cls(np.cumsum([0, *map(len, lines)]), np.frombuffer(b"".join(lines), np.uint8))

    def __getitem__(self, row: int) -> bytes:
        if row + 1 >= len(self.starts):
            return b"{}"
        return self.text[self.starts.item(row) : self.starts.item(row + 1)].tobytes()


@dataclass(frozen=True)
class Movies:
    """A movie past the end of `attributes`, or of `windows`, has none."""

    ids: list[str]
    titles: list[str]
    years: Rows  # 0 where unknown
    genres: list[list[str]]
    attributes: JsonLines = field(default_factory=JsonLines)
    windows: Times = field(default_factory=lambda: np.zeros((0, 2)))

    @classmethod
    def of(cls, listings: Iterable[Listing]) -> Self:
        ids, titles, years, genres, lines, windows = [], [], [], [], [], []
        for listing in listings:
            ids.append(listing.movie_id)
            titles.append(listing.title)
            years.append(listing.year)
            genres.append(list(listing.genres))
            lines.append(encode_attributes(listing.attributes))
            windows.append(listing.window)
        times = np.array(windows, np.float64).reshape(-1, 2)
        return cls(ids, titles, np.array(years, np.int32), genres, JsonLines.of(lines), times)

    def __getitem__(self, row: int) -> Listing:
        windows = self.windows
        return Listing(
            self.ids[row],
            self.titles[row],
            self.years.item(row),
            tuple(self.genres[row]),
            decode_attributes(self.attributes[row]),
            (windows.item(row, 0), windows.item(row, 1)) if row < len(windows) else ALWAYS,
        )

    def __iter__(self) -> Iterator[Listing]:
        return map(self.__getitem__, range(len(self.ids)))
