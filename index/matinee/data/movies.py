"""The movie table: titles, years, genres, licence windows and attributes."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from matinee.core import titles
from matinee.core.errors import InvalidRequestError, quoted
from matinee.core.movie_limits import check_listing
from matinee.core.movies import Listing
from matinee.data.attributes import attribute_places, read_attribute, split
from matinee.data.columns import MOVIE_NAMES, Layout, plain
from matinee.data.formats import Tabular
from matinee.data.grid import MISSING, NULLS, Grid, ShapeError, as_prose, is_missing
from matinee.data.options import Options
from matinee.data.tables import ReadReport, Table, locate, require
from matinee.data.times import read_window_end

# MovieLens 100K ends each row with a 0 or 1 for each of these.
_FLAGS = (
    "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama",
    "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War",
    "Western",
)  # fmt: skip
_WIDTH_100K = 24
_YEAR = r"(?:18|19|20)\d\d"
_GENRES = rf"(?i)(?:{'|'.join(_FLAGS)})(?: *[|,;/].*)?"
_NO_GENRE = {*MISSING, "(no genres listed)", "unknown"}


def read_movies(file: Tabular, options: Options, key: str = "") -> tuple[list[Listing], ReadReport]:
    """`key` names the events' movie column. One of that name wins over other columns of ids."""
    ids = MOVIE_NAMES["movies.id"]
    if any(re.fullmatch(pattern, plain(key)) for pattern in ids[:4]):
        ids = (plain(key), *ids)
    grid, places = locate(file, Layout({**MOVIE_NAMES, "movies.id": ids}, _by_position), options)
    require(grid, places, "movies.id")
    names = list(map(plain, grid.header or []))
    if "belongstocollection" in names and "movies.id" not in options.columns:
        raise ShapeError(
            f"{grid.source}: has TMDB's ids, and the ratings published with it have MovieLens's; "
            "join it to links.csv first, or pass --columns movies.id=id if yours are TMDB's"
        )
    numbered = {
        name: place
        for place, name in enumerate(names)
        if re.fullmatch(r"genres?\d+", name)
        and "genres" not in options.columns
        and not grid.looks_like(place, r"(?i)[\d.]+|true|false")  # flags, which name no genre
    }
    places |= numbered
    if "genres" not in places:
        places |= {flag: names.index(plain(flag)) for flag in _FLAGS if plain(flag) in names}
    if len(places) == 1:
        require(grid, places, "title")
    spaced = bool(grid.header and "genres" in places and "_seq" in grid.header[places["genres"]])
    others = attribute_places(grid, set(places.values()), options.attributes)
    places |= {_role(name): place for name, (place, _) in others.items()}
    table = Table(grid, places, options)
    table.check_listing("movies.id", "title", "available_from", "available_until")
    types = {name: kind for name, (_, kind) in others.items()}
    listings = listings_in(table, "movies.id", list(numbered), types, spaced=spaced)
    _note_namesakes(table, listings)
    return listings, table.report()


def listings_in(
    table: Table,
    key: str,
    more_genres: Sequence[str] = (),
    types: Mapping[str, str] | None = None,
    *,
    spaced: bool = False,
) -> list[Listing]:
    """Each movie as its first good row has it. RecBole's genres are `spaced`.

    `types` has each attribute's, or "" to guess it.
    """
    flags = [flag for flag in _FLAGS if flag in table]
    for flag in flags:
        table.refuse(flag, ~table.text(flag).isin(("0", "1")), "is not 0 or 1")
    if len(flags) > 1:
        table.describe_together(flags, "genres")
    starts = read_window_end(table, "available_from", -np.inf)
    ends = read_window_end(table, "available_until", np.inf)
    read = {
        name: read_attribute(table, _role(name), key, kind) for name, kind in (types or {}).items()
    }
    table.describe_apart("attributes", {_role(name): how for name, (_, how) in read.items()})

    rows = table.first_rows(key)
    ids, names, dates = (table.text(role).iloc[rows] for role in (key, "title", "year"))
    names = as_prose(names)
    years = dates.str.replace(r"^([12])[,. ](\d{3})$", r"\1\2", regex=True).str.extract(
        rf"(?:^|\D)({_YEAR})(?:\D|$|[01]\d[0-3]\d$)", expand=False
    )
    if unread := int((years.isna() & ~dates.str.lower().isin((*MISSING, "0"))).sum()):
        table.note(f"years that could not be read, and are left unknown: {unread:,}")
    marks = zip(*((table.text(flag).iloc[rows] == "1") for flag in flags), strict=True)
    genres = (
        [tuple(compress(flags, row)) for row in marks]
        if flags
        else _genres(table, key, ["genres", *more_genres], spaced)
    )
    listings = map(
        Listing,
        ids.tolist(),
        names.mask(names.isin(NULLS), ids).tolist(),
        years.fillna(names.map(titles.year).astype("str")).to_numpy(np.int32).tolist(),
        genres,
        ({name: own[id_] for name, (own, _) in read.items() if id_ in own} for id_ in ids.tolist()),
        zip(starts[rows].tolist(), ends[rows].tolist(), strict=True),
        strict=True,
    )
    return [each for row, each in zip(rows, listings, strict=True) if _passes(table, row, each)]


def _role(attribute: str) -> str:
    return f"the attribute {quoted(attribute)}:"


def _passes(table: Table, row: int, listing: Listing) -> bool:
    try:
        check_listing(listing)
    except InvalidRequestError as error:
        table.refuse_row(row, f"movie {quoted(listing.movie_id)}: {error}")
        return False
    return True


def _note_namesakes(table: Table, listings: list[Listing]) -> None:
    """They may be one movie under two ids, which would then be offered to those who saw it."""
    ids = defaultdict(list)
    for listing in listings:
        ids[listing.title.casefold().removesuffix(f" ({listing.year})"), listing.year].append(
            listing
        )
    if shared := [own for own in ids.values() if len(own) > 1]:
        first, second = shared[0][:2]
        table.note(
            f"titles that share a name and year: {sum(map(len, shared)):,}, such as "
            f"{quoted(first.title)}, with the ids "
            f"{quoted(first.movie_id)} and {quoted(second.movie_id)}"
        )


def _by_position(grid: Grid) -> dict[str, int]:
    if grid.width == _WIDTH_100K:
        flags = {flag: place for place, flag in enumerate(_FLAGS, _WIDTH_100K - len(_FLAGS))}
        return {"movies.id": 0, "title": 1, **flags}
    key, *rest = grid.filled() or [0]
    years = [place for place in rest if len(rest) > 1 and grid.looks_like(place, _YEAR)][-1:]
    if len(rest) == 2 and years == rest[:1]:  # Netflix has id, year, title, but 1917 is a title too
        if grid.looks_like(rest[1], _GENRES):
            years = []
        elif not grid.sample(rest[0]).str.fullmatch(r"\d{4}|0").all():
            raise ShapeError(
                f"{grid.source}: has no header, and {grid.label(rest[0])} may hold titles or "
                "years; name its columns, as in --columns movies.id=1,title=2,genres=3"
            )
    words = [place for place in rest if place not in years]
    if len(words) not in (1, 2) or (
        len(words) == 2 and grid.looks_like(words[1], r"[\d.]+|http.*")
    ):
        raise ShapeError(
            f"{grid.source}: has no header, and is not id, title and genres; "
            "name its columns, as in --columns movies.id=1,title=2"
        )
    places = {"movies.id": key, **dict(zip(("title", "genres"), words, strict=False))}
    return places | ({"year": years[0]} if years else {})


def _genres(table: Table, key: str, roles: list[str], spaced: bool) -> list[tuple[str, ...]]:
    """From all of a movie's rows, because a database join gives it a row for each genre."""
    rows = pd.concat(
        pd.DataFrame({"id": table.text(key), "genres": table.text(role)})[table.good]
        for role in roles
    ).drop_duplicates(ignore_index=True)
    cells = as_prose(rows["genres"])
    listed = cells[~is_missing(cells)]
    used = (mark for mark in "|,;/" if listed.str.contains(mark, regex=False).any())
    separator = next(used, " " if spaced else "|")
    genres: dict[str, list[str]] = {movie: [] for movie in rows["id"]}
    for movie, cell in zip(rows["id"], cells, strict=True):
        if cell.lower() not in _NO_GENRE:
            genres[movie] += split(cell, re.escape(separator))
    return [
        tuple(name for name in dict.fromkeys(each) if name.lower() not in _NO_GENRE)
        for each in genres.values()
    ]
