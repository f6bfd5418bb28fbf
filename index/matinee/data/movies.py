"""The movie table: titles, years and genres."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from matinee.core import titles
from matinee.core.dataset import Movies
from matinee.data.columns import MOVIE_NAMES, Layout, plain
from matinee.data.formats import Tabular
from matinee.data.grid import MISSING, NULLS, Grid, ShapeError, as_prose, is_missing
from matinee.data.options import Options
from matinee.data.tables import ReadReport, Table, locate, require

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


def read_movies(file: Tabular, options: Options, key: str = "") -> tuple[Movies, ReadReport]:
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
    table = Table(grid, places, options)
    table.check_listing("movies.id", "title")
    return movies_in(table, "movies.id", list(numbered), spaced=spaced), table.report()


def movies_in(
    table: Table, key: str, more_genres: Sequence[str] = (), *, spaced: bool = False
) -> Movies:
    """Each movie as its first good row has it. RecBole's genres are `spaced`."""
    flags = [flag for flag in _FLAGS if flag in table]
    for flag in flags:
        table.refuse(flag, ~table.text(flag).isin(("0", "1")), "is not 0 or 1")
    if len(flags) > 1:
        table.describe_together(flags, "genres")
    rows = table.first_rows(key)
    ids, names, dates = (table.text(role).iloc[rows] for role in (key, "title", "year"))
    names = as_prose(names)
    years = dates.str.replace(r"^([12])[,. ](\d{3})$", r"\1\2", regex=True).str.extract(
        rf"(?:^|\D)({_YEAR})(?:\D|$|[01]\d[0-3]\d$)", expand=False
    )
    if unread := int((years.isna() & ~dates.str.lower().isin((*MISSING, "0"))).sum()):
        table.note(f"years that could not be read, and are left unknown: {unread:,}")
    marks = zip(*((table.text(flag).iloc[rows] == "1") for flag in flags), strict=True)
    return Movies(
        ids=ids.tolist(),
        titles=names.mask(names.isin(NULLS), ids).tolist(),
        years=years.fillna(names.map(titles.year).astype("str")).to_numpy(np.int32),
        genres=[list(compress(flags, row)) for row in marks]
        if flags
        else _genres(table, key, ["genres", *more_genres], spaced),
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


def _genres(table: Table, key: str, roles: list[str], spaced: bool) -> list[list[str]]:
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
            genres[movie] += map(str.strip, _split(cell, separator))
    return [
        [name for name in dict.fromkeys(each) if name.lower() not in _NO_GENRE]
        for each in genres.values()
    ]


def _split(cell: str, separator: str) -> list[str]:
    """A cell may also hold a list as JSON, Python or PostgreSQL writes one."""
    if cell.startswith("[{"):
        return [name for _, name in re.findall(r"""['"]name['"]: *(['"])(.*?)\1""", cell)]
    if cell[:1] + cell[-1:] in ("[]", "{}"):
        return [name.strip(" '\"") for name in cell[1:-1].split(",")]
    return cell.split(separator)
