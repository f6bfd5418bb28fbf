"""Joins the ratings to the movies and users that they name."""

from pathlib import Path

import numpy as np
import pandas as pd

from matinee.data.movielens import read_movies, read_ratings, read_users
from matinee.data.sources import File, open_source
from matinee.data.tables import Column
from matinee.index.dataset import Dataset, Movies, Ratings, Rows, Scale, Users
from matinee.index.errors import DataError, quoted


def load(source: str | Path, *, movies: Path | None = None, users: Path | None = None) -> Dataset:
    """Read a MovieLens folder, zip or ratings file, or download a set by name, such as "ml-1m".

    `movies` and `users` take the place of the source's own files. Rows follow those files, and
    then come the ids that only the ratings name. Any fault is a `DataError`.
    """
    with open_source(source) as found:
        movie_file, user_file = movies or found.movies, users or found.users
        none = np.zeros(0, dtype=np.int32)
        listed_movies = read_movies(movie_file) if movie_file else Movies([], [], none, [])
        listed_users = read_users(user_file) if user_file else Users([], [], none, [])
        log = read_ratings(found.ratings)

    movie_rows, unlisted_movies = _number(log.movie_ids, listed_movies.ids, movie_file)
    user_rows, unlisted_users = _number(log.user_ids, listed_users.ids, user_file)
    all_users = _with_users(listed_users, unlisted_users)
    ratings = Ratings.collect(len(all_users.ids), user_rows, movie_rows, log.values, log.times)
    all_movies = _with_movies(listed_movies, unlisted_movies)
    return Dataset(found.name, all_movies, all_users, ratings, Scale.of(ratings.values))


def _number(ids: Column, listed: list[str], file: File | None) -> tuple[Rows, list[str]]:
    """The row of each of `ids`, and those that `listed` lacks, which take the rows after it."""
    codes, uniques = ids.factorize()
    distinct = pd.Index(uniques, dtype=str)
    rows = pd.Index(listed, dtype=str).get_indexer(distinct).astype(np.int32)
    unlisted = rows < 0
    if file and unlisted.all():
        raise DataError(
            f"{file}: none of its ids, such as {quoted(listed[0])}, is in the ratings, "
            f"which have {quoted(ids.iloc[0])}; check that the two files belong together"
        )
    rows[unlisted] = len(listed) + np.arange(unlisted.sum())
    return rows[codes], distinct[unlisted].tolist()


def _with_movies(movies: Movies, ids: list[str]) -> Movies:
    return Movies(
        ids=movies.ids + ids,
        titles=movies.titles + ids,
        years=np.pad(movies.years, (0, len(ids))),
        genres=movies.genres + [[] for _ in ids],
    )


def _with_users(users: Users, ids: list[str]) -> Users:
    unknown = [""] * len(ids)
    return Users(
        ids=users.ids + ids,
        genders=users.genders + unknown,
        ages=np.pad(users.ages, (0, len(ids))),
        occupations=users.occupations + unknown,
    )
