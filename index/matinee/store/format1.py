"""Reading the user's data as format 1 wrote it. Its derived files are never read."""

import json
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from matinee.core.dataset import Dataset, Movies, Ratings, Scale, Users
from matinee.store.files import map_array

DATA_PREFIX = "model.dataset."


def read_dataset(folder: Path) -> Dataset:
    def value(name: str) -> Any:  # noqa: ANN401
        return json.loads((folder / f"{DATA_PREFIX}{name}.json").read_bytes())

    def array(name: str) -> NDArray[Any]:
        return map_array(folder / f"{DATA_PREFIX}{name}.npy")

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
        ),
        Ratings(*(array(f"ratings.{name}") for name in ("starts", "movies", "values", "times"))),
        Scale(value("scale.low"), value("scale.high")),
        value("simulated"),
        value("withdrawn"),
    )


def name_fields(kind: str, values: list[Any]) -> dict[str, Any]:
    """An event's body, which format 1 wrote as nested lists, with today's names.

    Such events stay in a log for good, and a server of that release may go on adding them.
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
