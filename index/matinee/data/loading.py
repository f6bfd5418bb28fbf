"""Joins the events to the movies and users that they name."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np
import pandas as pd

from matinee.core.arrays import Rows, owners
from matinee.core.dataset import Dataset, Events, Users
from matinee.core.errors import DataError, quoted
from matinee.core.movies import Listing, Movies
from matinee.data.events import read_events
from matinee.data.files import File
from matinee.data.formats import Tabular
from matinee.data.grid import ShapeError
from matinee.data.kinds import parse_kinds
from matinee.data.movies import read_movies
from matinee.data.options import DateOrder, Options, parse_columns, parse_scale
from matinee.data.sources import open_source
from matinee.data.tables import ReadReport
from matinee.data.users import read_users

type Input = str | Path | pd.DataFrame

_NONE = np.zeros(0, dtype=np.int32)


class Inputs(TypedDict, total=False):
    """The keywords of `read`."""

    movies: Input | None
    users: Input | None
    columns: str | Mapping[str, str | int]
    dates: DateOrder | None
    skip_bad_rows: bool
    event_kinds: str | Mapping[str, str]
    scale: str | tuple[float, float] | None
    unrated: float | None
    encoding: str


@dataclass(frozen=True)
class Reading:
    """A dataset, and how it came from its files."""

    dataset: Dataset
    reports: list[ReadReport]
    notices: list[str]
    event_count: int  # less the impressions
    unlisted_movies: int  # rated, but missing from the movie table
    scale_known: bool  # rather than taken from the ratings that happen to be there

    @property
    def skipped_rows(self) -> int:
        return sum(report.skipped for report in self.reports)

    @property
    def repeats(self) -> int:
        """The events beyond one for each user and movie."""
        return self.event_count - len(self.dataset.ratings)

    def summary(self) -> list[str]:
        counts = (
            f"User and movie pairs: {len(self.dataset.ratings):,}, "
            f"from {self.event_count:,} events. "
            f"Movies not in a movie file: {self.unlisted_movies:,}. "
            f"Bad rows skipped: {self.skipped_rows:,}."
        )
        return [*(line for each in self.reports for line in each.lines()), *self.notices, counts]


def load(source: Input, **inputs: Unpack[Inputs]) -> Dataset:
    """`read`, for a caller who wants only the data."""
    return read(source, **inputs).dataset


def read(
    source: Input,
    *,
    movies: Input | None = None,
    users: Input | None = None,
    columns: str | Mapping[str, str | int] = "",
    dates: DateOrder | None = None,
    skip_bad_rows: bool = False,
    event_kinds: str | Mapping[str, str] = "",
    scale: str | tuple[float, float] | None = None,
    unrated: float | None = None,
    encoding: str = "",
) -> Reading:
    """Read a folder, zip, file of events or DataFrame, or download a set by name, such as "ml-1m".

    `movies` and `users` take the place of the source's own files. Rows follow those files, and
    then come the ids that only the events name. Any fault is a `DataError`.
    """
    roles, attributes = parse_columns(columns)
    options = Options(
        roles,
        dates,
        skip_bad_rows,
        parse_kinds(event_kinds),
        parse_scale(scale),
        unrated,
        attributes=attributes,
        encoding=encoding,
    )
    notices: list[str] = []
    with nullcontext() if isinstance(source, pd.DataFrame) else open_source(source) as found:
        parts, movie_file = (found.events, found.movies) if found else ([_tabular(source)], None)
        listed_users, user_report = _listing(
            read_users, users, found.users if found else None, options, notices
        )
        log = read_events(parts, options, with_movies=movies is None and movie_file is None)
        listed_movies, movie_report = _listing(
            partial(read_movies, key=log.movie_column), movies, movie_file, options, notices
        )
        if movie_file and not listed_movies:
            log = read_events(parts, options, with_movies=True)
    if found and found.others:
        notices.append(f"Other files there, not read: {', '.join(found.others)}")

    if attributes and not movie_report:
        raise DataError(
            f"--columns: {quoted(min(attributes))} is not a role, and there is no movie table"
        )
    listed_movies = listed_movies or log.movies
    listed_users = listed_users or Users([], [], _NONE, [], [])
    movie_rows, unlisted_movies = _number(
        log.movie_ids, [each.movie_id for each in listed_movies], movie_report, notices
    )
    user_rows, unlisted_users = _number(log.user_ids, listed_users.ids, user_report, notices)
    all_users = _with_users(listed_users, unlisted_users)
    dataset = Dataset.of(
        found.name if found else "DataFrame",
        Movies.of([*listed_movies, *(Listing(each, each) for each in unlisted_movies)]),
        all_users,
        _renumbered(log.events, user_rows, len(all_users.ids), movie_rows),
        log.scale,
    )
    if movie_report:
        dataset = replace(dataset, unlisted=unlisted_movies)
    if movie_report and unlisted_movies:
        notices.append(
            f"Movies that {movie_report.source} lacks are learned from, but not offered: "
            f"{len(unlisted_movies):,}, such as {quoted(unlisted_movies[0])}."
        )
    for kind, ids in (("user", log.user_ids), ("movie", log.movie_ids)):
        if len(ids) == 1:
            notices.append(f"The ratings have only one {kind}: too few to learn anything from.")
    return Reading(
        dataset,
        [report for report in (log.report, movie_report, user_report) if report],
        notices,
        event_count=log.count,
        unlisted_movies=len(unlisted_movies),
        scale_known=log.scale_known,
    )


def read_catalog(
    file: Input,
    *,
    columns: str = "",
    dates: DateOrder | None = None,
    skip_bad_rows: bool = False,
    encoding: str = "",
) -> tuple[list[Listing], list[str]]:
    """A movie table by itself, and the summary of how it was read."""
    roles, attributes = parse_columns(columns)
    options = Options(roles, dates, skip_bad_rows, attributes=attributes, encoding=encoding)
    listings, report = read_movies(_tabular(file), options)
    return listings, report.lines()


def _renumbered(events: Events, users: Rows, user_count: int, movies: Rows) -> Events:
    """Changes `events`, which may be most of the memory in use."""
    records, lengths = events.records, np.zeros(user_count + 1, np.int64)
    records["movie"] = movies[records["movie"]]
    lengths[users + 1] = np.diff(events.starts)
    if (np.diff(users) < 0).any():
        records = records[np.argsort(users[owners(events.starts)], kind="stable")]
    return Events(lengths.cumsum(), records)


def _tabular(given: Input) -> Tabular:
    return given if isinstance(given, pd.DataFrame) else Path(given)


def _listing[Table: (list[Listing], Users)](
    reader: Callable[[Tabular, Options], tuple[Table, ReadReport]],
    given: Input | None,
    found: File | None,
    options: Options,
    notices: list[str],
) -> tuple[Table | None, ReadReport | None]:
    """A table that the user named has to be understood. One that we came across need not be."""
    if given is not None:
        return reader(_tabular(given), options)
    try:
        return reader(found, options) if found else (None, None)
    except ShapeError as error:
        notices.append(f"Left out {error}")
        return None, None


def _number(
    ids: list[str], listed: list[str], report: ReadReport | None, notices: list[str]
) -> tuple[Rows, list[str]]:
    """The row of each of `ids`, and those that `listed` lacks, which take the rows after it."""
    rows = pd.Index(listed, dtype=str).get_indexer(pd.Index(ids, dtype=str)).astype(np.int32)
    unlisted = rows < 0
    if report and ids and unlisted.all():
        raise DataError(
            f"{report.source}: none of its ids, such as {quoted(listed[0])}, is in the ratings, "
            f"which have {quoted(ids[0])}; check that the two files belong together"
        )
    if report and 2 * unlisted.sum() > len(ids):
        notices.append(f"{report.source} lacks most ids in the ratings: do they belong together?")
    rows[unlisted] = len(listed) + np.arange(unlisted.sum())
    return rows, list(compress(ids, unlisted))


def _with_users(users: Users, ids: list[str]) -> Users:
    unknown = [""] * len(ids)
    return Users(
        ids=users.ids + ids,
        genders=users.genders + unknown,
        ages=np.pad(users.ages, (0, len(ids))),
        occupations=users.occupations + unknown,
        genres=users.genres + [()] * len(ids),
    )
