"""Finds the ratings, movie and user files behind a folder, a zip, a file or a name."""

import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from matinee.core.errors import DataError, quoted
from matinee.data.downloads import CHECKSUMS, download

File: TypeAlias = Path | zipfile.Path

MAX_UNPACKED_BYTES = 2 * 2**30  # twice the ratings of ML-32M, the largest set

_TABLE = r"\.(csv|tsv|txt|dat|psv|parquet|jsonl|ndjson|xlsx)(\.gz)?"
_TABLES = (f".*{_TABLE}",)
# The usual names of each file in a folder, surest first.
_RATINGS = (
    rf"u\.data|.*\.inter|ratings?{_TABLE}",
    rf".*(ratings?|interactions).*{_TABLE}",
)
_MOVIES = (rf"u\.item|.*\.item|(movies?|items?|films?|anime|(bx-)?books){_TABLE}",)
_USERS = (rf"u\.user|.*\.user|(bx-)?(users?|customers){_TABLE}",)
# zipfile raises RuntimeError for a password, or for a compression method that it lacks.
_READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Source:
    name: str
    ratings: File
    movies: File | None = None
    users: File | None = None
    others: tuple[str, ...] = ()  # tables beside them that play no part


@contextmanager
def open_source(source: str | Path) -> Iterator[Source]:
    """A zip is never unpacked to disk, so its members can be read only inside the block."""
    if not source:
        raise DataError("no data was named; pass a folder, a zip, a ratings file or a name")
    path = Path(source)
    with _reading(path):
        if not path.exists():
            if str(source) not in CHECKSUMS:
                raise DataError(
                    f"{quoted(str(source))} is not a file, a folder or a data set to download "
                    f"({', '.join(CHECKSUMS)})"
                )
            path = download(str(source))
        if path.is_dir():
            yield _search(path, path.resolve().name)
        elif path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                check_size(path, archive)
                yield _search(zipfile.Path(archive), path.stem)
        else:
            yield Source(path.name, path)


def read_bytes(file: File) -> bytes:
    """The file's content, unpacked if it is gzip."""
    with _reading(file):
        raw = file.read_bytes()
        if raw.startswith(b"\x1f\x8b"):
            unpacked = io.BytesIO()
            with gzip.open(io.BytesIO(raw)) as packed:
                while unpacked.write(packed.read(2**24)):
                    _limit(file, unpacked.tell())
            return unpacked.getvalue()
        return raw


def check_size(file: File, archive: zipfile.ZipFile) -> None:
    """The declared sizes can be trusted, because zipfile returns no more than them."""
    _limit(file, sum(member.file_size for member in archive.infolist()))


def _search(root: File, name: str) -> Source:
    """The one data set in `root`, or failing that in the folders directly under it."""
    found = _sources_in(root, name) or [
        source
        for folder in root.iterdir()
        if folder.is_dir()
        for source in _sources_in(folder, folder.name)
    ]
    if not found:
        only = _only(_named(_files(root), _TABLES))
        if only and not _named([only], _MOVIES + _USERS):
            return Source(name, only)
        raise DataError(f"{root}: found no file named like ratings.csv; pass the file itself")
    if len(found) > 1:
        choices = ", ".join(sorted(str(source.ratings) for source in found))
        raise DataError(f"{root}: holds several data sets ({choices}); pass one of them")
    return found[0]


def _files(folder: File) -> list[File]:
    # Dots and "~$" mark what macOS and Excel leave beside the real files.
    return [f for f in folder.iterdir() if f.is_file() and not f.name.startswith((".", "~$"))]


def _sources_in(folder: File, name: str) -> list[Source]:
    files = _files(folder)
    tables = _named(files, _TABLES)
    movies, users = _only(_named(files, _MOVIES)), _only(_named(files, _USERS))
    sources = []
    for ratings in _named(files, _RATINGS):
        others = sorted(file.name for file in tables if file not in (ratings, movies, users))
        sources.append(Source(name, ratings, movies, users, tuple(others)))
    return sources


def _named(files: Sequence[File], patterns: Sequence[str]) -> list[File]:
    fits = ([f for f in files if re.fullmatch(pattern, f.name.lower())] for pattern in patterns)
    return next(filter(None, fits), [])


def _only(files: list[File]) -> File | None:
    return files[0] if len(files) == 1 else None


def _limit(file: File, unpacked_bytes: int) -> None:
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise DataError(
            f"{file}: unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB; "
            "if you trust it, unpack it first"
        )


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{file}: cannot be read: {cause}") from error
