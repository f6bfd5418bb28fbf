"""Finds the ratings, movie and user files behind a folder, a zip, a file or a name."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from matinee.data.downloads import CHECKSUMS, download
from matinee.index.errors import DataError, quoted

File: TypeAlias = Path | zipfile.Path

MAX_UNPACKED_BYTES = 2 * 2**30  # twice the ratings of ML-32M, the largest set

# Each layout's ratings file, with the movie and user files that may lie beside it.
_LAYOUTS = {
    "u.data": ("u.item", "u.user"),
    "ratings.dat": ("movies.dat", "users.dat"),
    "ratings.csv": ("movies.csv", "users.csv"),
}
# zipfile raises RuntimeError for a password, or for a compression method that it lacks.
_READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Source:
    name: str
    ratings: File
    movies: File | None = None
    users: File | None = None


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
                _check_size(archive)
                yield _search(zipfile.Path(archive), path.stem)
        else:
            yield Source(path.name, path)


def read_bytes(file: File) -> bytes:
    with _reading(file):
        return file.read_bytes()


def _search(root: File, name: str) -> Source:
    """The one data set in `root`, or failing that in the folders directly under it."""
    found = _sources_in(root, name) or [
        source
        for folder in root.iterdir()
        if folder.is_dir()
        for source in _sources_in(folder, folder.name)
    ]
    if not found:
        raise DataError(
            f"{root}: found none of {', '.join(_LAYOUTS)}; pass the ratings file itself"
        )
    if len(found) > 1:
        choices = ", ".join(sorted(str(source.ratings) for source in found))
        raise DataError(f"{root}: holds several data sets ({choices}); pass one of them")
    return found[0]


def _sources_in(folder: File, name: str) -> list[Source]:
    files: dict[str, File] = {file.name.lower(): file for file in folder.iterdir()}
    return [
        Source(name, files[ratings], files.get(movies), files.get(users))
        for ratings, (movies, users) in _LAYOUTS.items()
        if ratings in files
    ]


def _check_size(archive: zipfile.ZipFile) -> None:
    """The declared sizes can be trusted, because zipfile returns no more than them."""
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise DataError(
            f"{archive.filename}: unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB; "
            "if you trust it, unpack it and pass the folder"
        )


@contextmanager
def _reading(file: File) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{file}: cannot be read: {cause}") from error
