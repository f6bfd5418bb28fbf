"""The ratings table: who saw what, and perhaps how they liked it and when."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from matinee.core.arrays import Floats, Times
from matinee.core.dataset import Movies
from matinee.data import times
from matinee.data.columns import RATING_NAMES, Layout, plain
from matinee.data.formats import Tabular
from matinee.data.grid import Grid, ShapeError, is_missing
from matinee.data.movies import movies_in
from matinee.data.numerals import NUMBER, parse_numbers
from matinee.data.options import Options
from matinee.data.tables import Ids, ReadReport, Table, locate, require

_T = TypeVar("_T")

_THUMBS = {
    **dict.fromkeys(("up", "thumbs up", "like", "liked", "yes", "y", "true", "t", "👍"), "1"),
    **dict.fromkeys(("down", "thumbs down", "dislike", "disliked", "no", "n", "false", "f"), "0"),
    "👎": "0",
}
_VERDICT = "(thumbs?.)?(up|down)|(dis)?liked?|true|false|👍|👎"
_CATALOGUE_ID = r"tt\d{7,}|B[0-9A-Z]{9}|\d{9}[\dX]"  # IMDb, Amazon and ISBN


@dataclass(frozen=True)
class RatingLog:
    """The good rows of a ratings file, in its order."""

    user_ids: Ids
    movie_ids: Ids
    values: Floats
    times: Times
    movies: Movies | None  # if the same file describes them
    report: ReadReport


def read_ratings(file: Tabular, options: Options, *, with_movies: bool = False) -> RatingLog:
    """`with_movies` also takes titles, years and genres from a file that has them."""
    if not with_movies:
        options = replace(options, columns=_without_movies(options.columns))
    grid, places = locate(file, Layout(RATING_NAMES, _by_position), options)
    if "movie" not in places and "title" in places:
        places["movie"] = places["title"]
    require(grid, places, "user", "movie")
    if "rating" not in places and "rating" not in options.columns:
        _check_unrated(grid, places)
    if not (with_movies and "title" in places):
        places = _without_movies(places)
    table = Table(grid, places, options)

    users, movies = table.ids("user"), table.ids("movie")
    values = _values(table) if "rating" in table else np.full(len(users), np.nan, np.float32)
    moments = times.read_times(table) if "time" in table else np.full(len(users), np.nan)
    for role in ("rating", "time"):
        if role not in table:
            table.note(f"has no {role} column")
    listed = movies_in(table, "movie") if "title" in table else None
    report, good = table.finish(), table.good
    if not good.all():
        users, movies = (ids[good].remove_unused_categories() for ids in (users, movies))
        values, moments = values[good], moments[good]
    return RatingLog(users, movies, values, moments, listed, report)


def _without_movies(roles: Mapping[str, _T]) -> dict[str, _T]:
    return {role: roles[role] for role in roles if role not in ("title", "year", "genres")}


def _by_position(grid: Grid) -> dict[str, int]:
    places = grid.filled()
    problem = ""
    if len(places) > 4:
        problem = f"has {len(places)} columns, where one rating a row needs at most 4"
    elif len(places) < 2:
        return {}
    elif grid.looks_like(places[0], _CATALOGUE_ID) > grid.looks_like(places[1], _CATALOGUE_ID):
        problem = "its first column looks like movies, not users"
    elif len(places) == 4 and grid.separator == "," and grid.looks_like(places[3], r"\d\d?"):
        problem = "its last column is too small for times, and may be the decimals of the ratings"
    if problem:
        raise ShapeError(
            f"{grid.source}: has no header, and {problem}; "
            "give the order, as in --columns movie,user,rating,time"
        )
    timed = len(places) > 2 and grid.looks_like(places[2], times.LOOKS_LIKE)
    rest = ("time", "rating") if timed else ("rating", "time")
    return dict(zip(("user", "movie", *rest), places, strict=False))


def _check_unrated(grid: Grid, places: dict[str, int]) -> None:
    """Ratings under a name that we do not know would otherwise all count as likes."""
    for place, name in enumerate(grid.header or []):
        if (
            place not in places.values()
            and not plain(name).endswith(("id", "index", "unnamed0"))
            and plain(name)
            and grid.looks_like(place, f"(?i)(?:{NUMBER}|{_VERDICT})")
            and not grid.looks_like(place, times.LOOKS_LIKE)
        ):
            raise ShapeError(
                f"{grid.source}: {grid.label(place)} may hold the ratings; "
                f"pass --columns rating={place + 1} if so, or --columns rating=none"
            )


def _values(table: Table) -> Floats:
    text, codes = table.distinct("rating")
    missing, text = is_missing(text).to_numpy(), text.str.lower()
    values = parse_numbers(text.str.replace(r" ?(stars?|%)$", "", regex=True))
    if np.isnan(values).all():
        values = parse_numbers(
            text.str.replace(r"[_-]", " ", regex=True).map(_THUMBS).astype("str")
        )
    table.refuse("rating", (np.isnan(values) & ~missing)[codes], "is not a number")
    grouped = text.str.fullmatch(r"[1-9]\d{0,2},\d{3}")
    if grouped.any() and grouped.equals(text.str.contains(",")):
        table.refuse("rating", grouped.to_numpy()[codes], "may be thousands; write it with a dot")

    rated = np.unique(values[~np.isnan(values)])
    if len(rated) > 2 and rated[0] == -1 and rated[1] >= 1 and rated[-1] >= 5:
        table.note("-1 lies off the scale, so it means watched but not rated, as on anime sites")
        values[values == -1], rated = np.nan, rated[1:]
    elif len(rated) > 2 and rated[0] < 0 and rated[-2] <= 10 and rated[-1] == 99:
        unseen, rated = (values == 99)[codes], rated[:-1]
        table.note(f"99 lies off the scale, so it means not seen, as in Jester: {unseen.sum():,}")
        table.good[unseen] = False
    table.describe("rating", f"{rated[0]:g} to {rated[-1]:g}" if len(rated) else "empty")
    if unrated := np.count_nonzero(missing[codes] & table.good):
        table.note(f"empty ratings, read as watched but not rated: {unrated:,}")
    if len(rated) > 2 and rated[0] == 0 and (values == 0)[codes].mean() > 0.5:
        table.note("most ratings are 0, read as the lowest; if 0 means unrated, leave those empty")
    return values.astype(np.float32)[codes]
