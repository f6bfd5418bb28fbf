"""Everyone's list, as a CSV or Parquet file."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pyarrow as pa
from pyarrow import parquet

from matinee.build.progress import Report
from matinee.core.errors import InvalidRequestError, MatineeError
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


def export(
    recommender: Recommender, users: list[str], query: Query, path: Path, report: Report
) -> None:
    """Ask `query` for each user. The file appears whole, or not at all."""
    write = {".csv": _write_csv, ".parquet": _write_parquet}.get(path.suffix.lower())
    if write is None:
        raise InvalidRequestError(f"{path} must end in .csv or .parquet")
    try:
        with TemporaryDirectory(dir=path.parent, prefix=".export-") as folder:
            write(_lines(recommender, users, query, report), Path(folder, path.name))
            Path(folder, path.name).chmod(0o600)  # It shows what people watch.
            Path(folder, path.name).replace(path)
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


def _write_parquet(lines: Iterator[Line], path: Path) -> None:
    with parquet.ParquetWriter(path, _SCHEMA) as writer:
        while chunk := list(islice(lines, 100_000)):
            writer.write_table(pa.table(list(zip(*chunk, strict=True)), schema=_SCHEMA))
