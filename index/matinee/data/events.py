"""The table of events: who did what with which movie, and when. It is read piece by piece."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.dataset import Events
from matinee.core.errors import DataError
from matinee.core.events import RECORD, Kind, Records, moved_before
from matinee.core.movies import Listing
from matinee.core.scale import Scale
from matinee.data import scales
from matinee.data.event_columns import LAYOUT, event_places
from matinee.data.event_values import read_values
from matinee.data.formats import Tabular, read_pieces
from matinee.data.grid import EmptyError, Grid
from matinee.data.kinds import IGNORED
from matinee.data.movies import listings_in
from matinee.data.options import Options
from matinee.data.parts import with_partitions
from matinee.data.tables import Ids, ReadReport, Table, check_shape
from matinee.data.times import read_times

MIN_WAITING = 2_000_000  # events that are gathered before they are combined with those held


@dataclass(frozen=True)
class EventTable:
    """What the good rows come to. Users and movies are numbered as they first appear."""

    user_ids: list[str]
    movie_ids: list[str]
    events: Events
    scale: Scale
    scale_known: bool  # rather than taken from the ratings that happen to be there
    count: int  # of the rows that say something of taste
    movie_column: str  # its name, if it has one
    movies: list[Listing]  # if the same table describes them
    report: ReadReport


def read_events(
    parts: Sequence[Tabular], options: Options, *, with_movies: bool = False
) -> EventTable:
    """`with_movies` also takes titles, years and genres from a table that has them."""
    if not with_movies:
        options = replace(options, columns=_without_movies(options.columns))
    reader, notes = _Reader(parts, options, with_movies), list[str]()
    thumbs = "thumbs" in reader.settled
    if not options.scale and reader.settled.get("thumbs") != "words":
        settled, notes = scales.settle(reader.ratings(), options, reader.rating_column())
        if settled != options:  # The rows that it rules out may have outranked others.
            del reader
            reader = _Reader(parts, settled, with_movies)
    scale = options.scale or (Scale(0.0, 1.0) if thumbs else Scale.of(reader.ratings()))
    return EventTable(
        list(reader.users),
        list(reader.movies),
        reader.events,
        scale,
        bool(options.scale or thumbs),
        reader.count,
        reader.movie_column,
        reader.listed(),
        reader.report(scale, notes),
    )


def _without_movies[T](roles: Mapping[str, T]) -> dict[str, T]:
    return {role: roles[role] for role in roles if role not in ("title", "year", "genres")}


class _Reader:
    """One pass over the parts. Its memory follows the users and movies that meet, not the rows."""

    def __init__(self, parts: Sequence[Tabular], options: Options, with_movies: bool) -> None:
        self._parts, self._options, self._with_movies = parts, options, with_movies
        self.users, self.movies = dict[str, int](), dict[str, int]()
        self.events, self.count, self.movie_column = Events(), 0, ""
        self.settled: dict[str, str] = {}
        self._waiting: list[tuple[Rows, Records]] = []
        self._reports: list[ReadReport] = []
        self._meanings = Counter[tuple[str, str]]()
        self._listings: dict[str, Listing] = {}
        for grid in self._pieces():
            self._read(grid)
            waiting = sum(len(users) for users, _ in self._waiting)
            if waiting > max(MIN_WAITING, len(self.events) / 2):
                self._combine()
        if not self._reports:
            raise EmptyError(f"{parts[0]}: is empty, and so is every other part")
        if not self._meanings:
            raise self._reports[0].unusable()
        self._combine()

    def ratings(self) -> Floats:
        records = self.events.records
        ratings: Floats = records["value"][records["kind"] == Kind.RATE]
        return ratings

    def rating_column(self) -> str:
        columns = self._reports[0].columns
        return f"{self._reports[0].source}: {columns.get('rating') or columns.get('value')}"

    def listed(self) -> list[Listing]:
        return list(self._listings.values())

    def report(self, scale: Scale, notes: list[str]) -> ReadReport:
        first, skipped = self._reports[0], sum(report.skipped for report in self._reports)
        columns = {
            role: max((report.columns[role] for report in self._reports), key=len)
            for role in first.columns
        }
        if role := next((role for role in ("rating", "value") if role in columns), None):
            if len(self.ratings()):
                columns[role] += f" ({scale})" if role == "rating" else f" (ratings, {scale})"
            elif role == "rating":
                columns[role] += " (empty)"
        faulty = next((report for report in self._reports if report.skipped), first)
        fault = f"{faulty.source}, " * (len(self._parts) > 1) + faulty.first_fault
        notes = [*first.notes, *notes]
        for (word, meaning), count in self._meanings.most_common():
            notes.append(f"{count:,} {word or 'rows'}, each read as {meaning}")
        more = len(self._parts) - 1
        source = first.source + f" and {more:,} more part{'s' * (more > 1)}" * (more > 0)
        return ReadReport(source, columns, notes, skipped, fault)

    def _pieces(self) -> Iterator[Grid]:
        recognizes = partial(LAYOUT.recognizes, chosen=self._options.columns)
        for part in self._parts:
            try:
                for grid in read_pieces(part, recognizes, self._options.encoding):
                    check_shape(grid, part, LAYOUT, self._options)
                    yield grid if isinstance(part, pd.DataFrame) else with_partitions(grid, part)
            except EmptyError:
                if len(self._parts) == 1:
                    raise

    def _read(self, grid: Grid) -> None:
        places = event_places(grid, self._options.columns)
        if not (self._with_movies and "title" in places):
            places = _without_movies(places)
        if self._reports and places.keys() != (first := self._reports[0]).columns.keys():
            raise DataError(
                f"{grid.source}: has {', '.join(places)}, but {first.source} has "
                f"{', '.join(first.columns)}; every part needs the same columns"
            )
        self.movie_column = grid.header[places["movie"]] if grid.header else ""
        table = Table(grid, places, self._options, self.settled)
        users, movies = table.ids("user"), table.ids("movie")
        times = read_times(table) if "time" in table else np.full(len(users), np.nan)
        kinds, values, meanings = read_values(table)
        if "time" not in table:
            table.note("has no time column")
        if "title" in table:
            for listing in listings_in(table, "movie"):
                self._listings.setdefault(listing.movie_id, listing)
        self._reports.append(table.report(whole=len(self._parts) == 1 and not self._reports))
        self._meanings += meanings
        good = table.good & (kinds != IGNORED)
        del table  # Its text is most of the memory in use.
        pa.default_memory_pool().release_unused()
        records = np.empty(len(good), RECORD)
        records["kind"], records["value"], records["time"] = kinds, values, times
        records["movie"][good] = _numbers(movies, good, self.movies)
        good &= kinds != Kind.IMPRESSION
        self._waiting.append(
            (
                _numbers(users, good, self.users),
                moved_before(records if good.all() else records[good], time.time()),
            )
        )
        self.count += int(good.sum())

    def _combine(self) -> None:
        if self._waiting:
            users, records = map(np.concatenate, zip(*self._waiting, strict=True))
            self._waiting.clear()
            self.events = self.events.combined(len(self.users), users, records, in_order=True)


def _numbers(ids: Ids, rows: Mask, known: dict[str, int]) -> Rows:
    """The number of each of the `rows`' ids. Those that are new are added to the `known`."""
    codes = ids.codes[rows]
    used = np.bincount(codes, minlength=len(ids.categories)) > 0
    numbers = np.zeros(len(used), np.int32)
    numbers[used] = [known.setdefault(each, len(known)) for each in ids.categories[used].tolist()]
    return numbers.take(codes)
