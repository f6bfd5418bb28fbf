"""Reading the user's data as format 1 wrote it. Its derived files are never read."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matinee.core.arrays import owners
from matinee.core.dataset import Dataset, Events, Ratings, Users, rating_records
from matinee.core.events import CLOCK_SKEW
from matinee.core.movies import Movies
from matinee.core.scale import Scale
from matinee.store.files import map_array

DATA_PREFIX = "model.dataset."


def read_dataset(folder: Path, build_time: float) -> Dataset:
    def value(name: str) -> Any:  # noqa: ANN401
        return json.loads((folder / f"{DATA_PREFIX}{name}.json").read_bytes())

    def array(name: str) -> NDArray[Any]:
        return map_array(folder / f"{DATA_PREFIX}{name}.npy")

    starts, movies, values, times = (
        array(f"ratings.{name}") for name in ("starts", "movies", "values", "times")
    )
    # That release took any date from a file. One that had not come by the build is not known.
    times = np.where(times > build_time + CLOCK_SKEW, np.nan, times)
    records, user_count = rating_records(movies, values, times), len(starts) - 1
    events = Events().combined(user_count, owners(starts), records, in_order=True)
    scale = Scale(value("scale.low"), value("scale.high"))
    return Dataset(
        value("name"),
        Movies(
            value("movies.ids"),
            value("movies.titles"),
            array("movies.years"),
            value("movies.genres"),
        ),
        Users(
            value("users.ids"),
            value("users.genders"),
            array("users.ages"),
            value("users.occupations"),
            [()] * user_count,
        ),
        events,
        Ratings.of(events, scale),
        scale,
        value("simulated"),
        value("withdrawn"),
    )


def name_fields(kind: str, values: list[Any]) -> dict[str, Any]:
    """An event's body, which format 1 wrote as nested lists, with today's names.

    A server of that release may go on adding such events after a migration.
    """
    match kind:
        case "feedback":
            fields = _named(values, "user_id", "ratings", "removed_movie_ids", "scale", "time")
            ratings = [_named(each, "movie_id", "rating", "time") for each in fields["ratings"]]
            return fields | {"ratings": ratings, "scale": _named(fields["scale"], "low", "high")}
        case "movies":
            fields = _named(values, "movies", "withdrawn_movie_ids")
            names = "movie_id", "title", "year", "genres"
            return fields | {"movies": [_named(each, *names) for each in fields["movies"]]}
    return _named(values, "tombstone")


def _named(values: list[Any], *names: str) -> dict[str, Any]:
    fields = dict(zip(names, values, strict=False))
    return fields | {"unnamed": values[len(names) :]} if len(values) > len(names) else fields
