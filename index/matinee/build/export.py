"""Everyone's list, or the vectors, as a file."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from matinee.build.progress import Report
from matinee.core.arrays import Floats
from matinee.core.catalog import Status
from matinee.core.errors import InvalidRequestError, MatineeError
from matinee.models.embeddings import user_embedding
from matinee.online.user_state import UserState
from matinee.ranking.query import Query
from matinee.ranking.recommender import Recommender

_SCHEMA = pa.schema(
    {
        "user_id": pa.string(),
        "rank": pa.int32(),
        "movie_id": pa.string(),
        "title": pa.string(),
        "score": pa.float32(),
    }
)
_FORMULA = re.compile(r"\s*[=+\-@]")
_FORMULA_OR_NUMBER = re.compile(rf"{_FORMULA.pattern}|[\d.,/:%\- ]+$")


class Line(NamedTuple):
    user_id: str
    rank: int
    movie_id: str
    title: str
    score: float


def lists(
    recommender: Recommender, users: list[str], query: Query, path: Path, report: Report
) -> None:
    """Ask `query` for each user."""
    lines = _lines(recommender, users, query, report)
    with _draft(path, ".csv", ".parquet") as draft:
        if path.suffix.lower() == ".csv":
            _write_csv(lines, draft)
        else:
            _write_parquet(lines, _SCHEMA, draft)


def movie_vectors(recommender: Recommender, path: Path) -> int:
    """Of every movie that is not withdrawn. Gives how many there are."""
    catalog, index = recommender.catalog, recommender.model.item_embeddings
    rows = np.flatnonzero(catalog.statuses == Status.LISTED).tolist()
    _write_vectors(recommender, "movie_id", ((catalog.ids[row], index[row]) for row in rows), path)
    return len(rows)


def user_vectors(recommender: Recommender, users: UserState, path: Path, report: Report) -> None:
    """As they are now, and with zeros at the end, to be as long as a movie's."""
    model, ids = recommender.model, users.ids()

    def entries() -> Iterator[tuple[str, Floats]]:
        for done, user_id in enumerate(ids):
            if (row := users.unchanged_row(user_id)) is None:
                own = user_embedding(*model.encode(users.context(recommender.catalog, user_id)))
            else:
                own = model.user_embeddings[row]
            vector = np.zeros(model.item_embeddings.table.shape[1], np.float32)
            vector[: len(own)] = own
            yield user_id, vector
            report(done / len(ids), "")

    _write_vectors(recommender, "user_id", entries(), path)


@contextmanager
def _draft(path: Path, *suffixes: str) -> Iterator[Path]:
    """Where to write, so that the file appears whole or not at all."""
    if path.suffix.lower() not in suffixes:
        raise InvalidRequestError(f"{path} must end in {' or '.join(suffixes)}")
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".export-") as folder:
            yield (draft := Path(folder, path.name))
            draft.chmod(0o600)  # It shows what people watch.
            draft.replace(path)
    except OSError as error:
        raise MatineeError(f"cannot write {path}: {error.strerror}") from error


def _lines(
    recommender: Recommender, users: list[str], query: Query, report: Report
) -> Iterator[Line]:
    catalog = recommender.catalog
    for done, user_id in enumerate(users):
        page = recommender.recommend(query._replace(user_id=user_id))
        for rank, (movie, score) in enumerate(
            zip(page.movies.tolist(), page.scores.tolist(), strict=True), 1
        ):
            yield Line(user_id, rank, *catalog[movie][:2], score)
        report(done / len(users), "")


def _write_csv(lines: Iterator[Line], path: Path) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the mark for UTF-8
        writer = csv.writer(file)
        writer.writerow(Line._fields)
        writer.writerows(
            (
                _inert(user_id),
                rank,
                _inert(movie_id),
                _inert(title, _FORMULA_OR_NUMBER),
                f"{score:.7g}",
            )
            for user_id, rank, movie_id, title, score in lines
        )


def _inert(text: str, risky: re.Pattern[str] = _FORMULA) -> str:
    """A spreadsheet would run text that starts like a formula, and make a date of 9/11."""
    return f"'{text}" if risky.match(text) else text


def _write_vectors(
    recommender: Recommender, key: str, entries: Iterator[tuple[str, Floats]], path: Path
) -> None:
    width = recommender.model.item_embeddings.table.shape[1]
    schema = pa.schema({key: pa.string(), "vector": pa.list_(pa.float32(), width)})
    with _draft(path, ".parquet") as draft:
        _write_parquet(entries, schema, draft)


def _write_parquet(rows: Iterator[tuple[object, ...]], schema: pa.Schema, path: Path) -> None:
    with parquet.ParquetWriter(path, schema) as writer:
        while chunk := list(islice(rows, 100_000)):
            writer.write_table(pa.table(list(zip(*chunk, strict=True)), schema=schema))
