"""What the columns mean in the three MovieLens layouts: 100K, 1M and 10M, and CSV."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from matinee.data.sources import File
from matinee.data.tables import Column, Format, Table, csv_formats, read_table
from matinee.index.dataset import Floats, Movies, Times, Users
from matinee.index.titles import year

_GENRE_FLAGS = (
    "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama",
    "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War",
    "Western",
)  # fmt: skip
_OCCUPATION_CODES = (
    "other", "academic/educator", "artist", "clerical/admin", "college/grad student",
    "customer service", "doctor/health care", "executive/managerial", "farmer", "homemaker",
    "K-12 student", "lawyer", "programmer", "retired", "sales/marketing", "scientist",
    "self-employed", "technician/engineer", "tradesman/craftsman", "unemployed", "writer",
)  # fmt: skip

_RATING_COLUMNS = ("userId", "movieId", "rating", "timestamp")
_RATINGS = (
    *csv_formats(*_RATING_COLUMNS),
    Format("::", _RATING_COLUMNS),
    Format("\t", _RATING_COLUMNS),
    *csv_formats("userId", "movieId", "rating"),
    *csv_formats("userId", "movieId", "timestamp"),
    *csv_formats("userId", "movieId"),
)
_MOVIES_100K = Format("|", ("movieId", "title", "date", "video", "url", "unknown", *_GENRE_FLAGS))
_MOVIES = (
    *csv_formats("movieId", "title", "genres"),
    Format("::", ("movieId", "title", "genres")),
    _MOVIES_100K,
)
_USERS_1M = Format("::", ("userId", "gender", "age", "occupation", "zip"))
_USERS = (
    *csv_formats("userId", "gender", "age", "occupation"),
    _USERS_1M,
    Format("|", ("userId", "age", "gender", "occupation", "zip")),
)

_NO_GENRE = {"", "(no genres listed)"}
_MAX_SECONDS = 1e11  # the year 5138 in seconds, but only 1973 in milliseconds
_MAX_AGE = 150


@dataclass(frozen=True)
class RatingLog:
    """The rows of a ratings file, in its order."""

    user_ids: Column
    movie_ids: Column
    values: Floats
    times: Times


def read_ratings(file: File) -> RatingLog:
    table = read_table(file, _RATINGS)
    absent = np.full(len(table.cells), np.nan)
    values = (table.numbers("rating") if "rating" in table.cells else absent).astype(np.float32)
    times = table.numbers("timestamp") if "timestamp" in table.cells else absent
    table.refuse("timestamp", np.abs(times) > _MAX_SECONDS, "is not in seconds since 1970")
    return RatingLog(table.ids("userId"), table.ids("movieId"), values, times)


def read_movies(file: File) -> Movies:
    table = read_table(file, _MOVIES)
    ids, titles = table.unique_ids("movieId"), table.text("title").tolist()
    return Movies(
        ids=ids,
        titles=[title or movie_id for movie_id, title in zip(ids, titles, strict=True)],
        years=np.array([year(title) for title in titles], dtype=np.int32),
        genres=_flagged_genres(table) if table.format is _MOVIES_100K else _listed_genres(table),
    )


def read_users(file: File) -> Users:
    table = read_table(file, _USERS)
    ages = table.numbers("age", blank="0")
    table.refuse("age", ~np.isin(ages, np.arange(_MAX_AGE + 1)), "is not an age in whole years")
    occupations = table.text("occupation")
    if table.format is _USERS_1M:
        names = {str(code): name for code, name in enumerate(_OCCUPATION_CODES)} | {"": ""}
        table.refuse("occupation", ~occupations.isin(names), "is not a code from 0 to 20")
        occupations = occupations.map(names)
    return Users(
        ids=table.unique_ids("userId"),
        genders=table.text("gender").tolist(),
        ages=ages.astype(np.int32),
        occupations=occupations.tolist(),
    )


def _listed_genres(table: Table) -> list[list[str]]:
    lists = (map(str.strip, cell.split("|")) for cell in table.text("genres").tolist())
    return [[name for name in dict.fromkeys(names) if name not in _NO_GENRE] for names in lists]


def _flagged_genres(table: Table) -> list[list[str]]:
    for genre in _GENRE_FLAGS:
        table.refuse(genre, ~table.text(genre).isin(("0", "1")), "is not 0 or 1")
    flags = (table.cells[list(_GENRE_FLAGS)] == "1").to_numpy()
    return [list(compress(_GENRE_FLAGS, row)) for row in flags]
