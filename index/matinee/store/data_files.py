"""The user's data in a version. docs/store.md states this schema, and later releases must read it.

To change it, raise `versions.FORMAT`, and keep a reader for the old one as `format1` does.
"""

import json
from pathlib import Path

import numpy as np

from matinee.core.arrivals import Arrival
from matinee.core.dataset import Dataset, Events, Ratings, Users
from matinee.core.events import RECORD
from matinee.core.movies import JsonLines, Movies
from matinee.core.scale import Scale
from matinee.store.files import map_array, write_array, write_json

DATA_PREFIX = "data."

_OFFSETS, _EVENTS = "data.events.user_offset.npy", "data.events.npy"
_ATTRIBUTES, _ATTRIBUTE_OFFSETS = "data.movies.attributes.npy", "data.movies.attribute_offset.npy"
_WINDOWS = "data.movies.window.npy"
_EVENT = np.dtype([("movie_row", "<i4"), ("kind", "u1"), ("value", "<f4"), ("time", "<f8")])


def write_dataset(dataset: Dataset, folder: Path) -> None:
    movies, users, events, scale = dataset.movies, dataset.users, dataset.events, dataset.scale
    write_json(
        folder / "data.info.json",
        {
            "name": dataset.name,
            "simulated": dataset.simulated,
            "scale": {"low": scale.low, "high": scale.high},
            "withdrawn_movie_ids": dataset.withdrawn,
            "unlisted_movie_ids": dataset.unlisted,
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
            "genres": users.genres,
        },
    )
    write_json(
        folder / "data.arrivals.json",
        {
            movie_id: {"time": time, "shown": f"{shown:x}"}
            for movie_id, (time, shown) in dataset.arrivals.items()
        },
    )
    write_array(folder / _ATTRIBUTES, movies.attributes.text)
    write_array(folder / _ATTRIBUTE_OFFSETS, movies.attributes.starts)
    write_array(folder / _WINDOWS, movies.windows)
    write_array(folder / _OFFSETS, np.asarray(events.starts, np.int64))
    write_array(folder / _EVENTS, events.records.view(_EVENT))


def read_dataset(folder: Path, ratings: Ratings | None = None) -> Dataset:
    """The `ratings` are worked out from the events, unless they are at hand."""
    info, movies, users, arrivals = (
        json.loads((folder / f"data.{name}.json").read_bytes())
        for name in ("info", "movies", "users", "arrivals")
    )
    years, ages = np.array(movies["year"], np.int32), np.array(users["age"], np.int32)
    events = Events(map_array(folder / _OFFSETS), map_array(folder / _EVENTS).view(RECORD))
    scale = Scale(info["scale"]["low"], info["scale"]["high"])
    favorites = [genres or () for genres in users["genres"]]  # Most share the one empty tuple.
    shared: dict[tuple[str, ...], list[str]] = {}
    genres = [shared.setdefault(tuple(each), each) for each in movies["genres"]]
    attributes = JsonLines(map_array(folder / _ATTRIBUTE_OFFSETS), map_array(folder / _ATTRIBUTES))
    return Dataset(
        info["name"],
        Movies(
            movies["movie_id"],
            movies["title"],
            years,
            genres,
            attributes,
            map_array(folder / _WINDOWS),
        ),
        Users(users["user_id"], users["gender"], ages, users["occupation"], favorites),
        events,
        Ratings.of(events, scale) if ratings is None else ratings,
        scale,
        info["simulated"],
        info["withdrawn_movie_ids"],
        info["unlisted_movie_ids"],
        {key: Arrival(each["time"], int(each["shown"], 16)) for key, each in arrivals.items()},
    )
