"""The user's data in a version. docs/store.md states this schema, and later releases must read it.

To change it, raise `versions.FORMAT`, and keep a reader for the old one as `format1` does.
"""

import json
from pathlib import Path

import numpy as np

from matinee.core.dataset import Dataset, Movies, Ratings, Scale, Users
from matinee.store.files import map_array, write_array, write_json

DATA_PREFIX = "data."

_RATINGS = {
    "data.ratings.user_offset.npy": np.int64,
    "data.ratings.movie_row.npy": np.int32,
    "data.ratings.rating.npy": np.float32,
    "data.ratings.time.npy": np.float64,
}


def write_dataset(dataset: Dataset, folder: Path) -> None:
    movies, users, ratings, scale = dataset.movies, dataset.users, dataset.ratings, dataset.scale
    write_json(
        folder / "data.info.json",
        {
            "name": dataset.name,
            "simulated": dataset.simulated,
            "scale": {"low": scale.low, "high": scale.high},
            "withdrawn_movie_ids": dataset.withdrawn,
        },
    )
    write_json(
        folder / "data.movies.json",
        {
            "movie_id": movies.ids,
            "title": movies.titles,
            "year": movies.years.tolist(),
            "genres": movies.genres,
        },
    )
    write_json(
        folder / "data.users.json",
        {
            "user_id": users.ids,
            "gender": users.genders,
            "age": users.ages.tolist(),
            "occupation": users.occupations,
        },
    )
    columns = ratings.starts, ratings.movies, ratings.values, ratings.times
    for (name, kind), column in zip(_RATINGS.items(), columns, strict=True):
        write_array(folder / name, np.asarray(column, kind))


def read_dataset(folder: Path) -> Dataset:
    info, movies, users = (
        json.loads((folder / f"data.{name}.json").read_bytes())
        for name in ("info", "movies", "users")
    )
    years, ages = np.array(movies["year"], np.int32), np.array(users["age"], np.int32)
    return Dataset(
        info["name"],
        Movies(movies["movie_id"], movies["title"], years, movies["genres"]),
        Users(users["user_id"], users["gender"], ages, users["occupation"]),
        Ratings(*(map_array(folder / name) for name in _RATINGS)),
        Scale(info["scale"]["low"], info["scale"]["high"]),
        info["simulated"],
        info["withdrawn_movie_ids"],
    )
