"""Finds the event, movie and user files behind a folder, a zip, a file or a name."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from matinee.core.errors import DataError, quoted
from matinee.data.downloads import CHECKSUMS, download
from matinee.data.files import File, check_size, reading
from matinee.data.parts import TABLE, alike, tables_in

_LOG = "ratings?|interactions|events|plays|history"
# The usual names of each file in a folder, surest first.
_EVENTS = (
    rf"u\.data|.*\.inter|ratings?{TABLE}",
    rf".*(ratings?|interactions).*{TABLE}",
    rf".*({_LOG}).*{TABLE}",
)
_MOVIES = (rf"u\.item|.*\.item|(movies?|items?|films?|anime|(bx-)?books){TABLE}",)
_USERS = (rf"u\.user|.*\.user|(bx-)?(users?|customers){TABLE}",)


@dataclass(frozen=True)
class Source:
    name: str
    events: Sequence[File]  # one file, or its parts
    movies: File | None = None
    users: File | None = None
    others: tuple[str, ...] = ()  # tables beside them that play no part


@contextmanager
def open_source(source: str | Path) -> Iterator[Source]:
    """A zip is never unpacked to disk, so its members can be read only inside the block."""
    if not source:
        raise DataError("no data was named; pass a folder, a zip, a ratings file or a name")
    path = Path(source)
    with reading(path):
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
            yield Source(path.name, [path])


def _search(root: File, name: str) -> Source:
    """The one data set in `root`, or else in the folders directly under it.

    One that is named as such wins over one that is merely the only table in its place.
    """
    for named in (True, False):
        found = _sources_in(root, name, named=named) or [
            source
            for folder in _folders(root)
            for source in _sources_in(folder, folder.name, named=named, parent=root)
        ]
        if len(found) == 1:
            return found[0]
        if found and named:
            choices = ", ".join(sorted(str(source.events[0]) for source in found))
            raise DataError(f"{root}: holds several data sets ({choices}); pass one of them")
    raise DataError(
        f"{root}: found no file named like ratings.csv or events.csv, and no parts named alike; "
        "pass the file itself"
    )


def _sources_in(
    folder: File, name: str, *, named: bool, parent: File | None = None
) -> list[Source]:
    """A folder that has no movie or user file of its own takes its `parent`'s."""
    tables = list(tables_in(folder))
    around = tables + list(tables_in(parent) if parent else ())
    movies, users = (
        _only(_named(tables, each) or _named(around, each)) for each in (_MOVIES, _USERS)
    )
    listings = _named(tables, _MOVIES) + _named(tables, _USERS)
    candidates = [file for file in tables if file not in listings]
    groups = alike(_named(candidates, _EVENTS) if named else candidates)
    if named and not groups and parent and re.search(_LOG, folder.name.lower()):
        groups = alike(candidates)
    if named and not groups and not parent:
        groups = [parts for parts in alike(candidates) if parts[0].name.lower().startswith("part")]
    sources = []
    for parts in groups:
        used = {str(file) for file in (*parts, movies, users)}
        others = sorted(file.name for file in tables if str(file) not in used)
        sources.append(Source(name, parts, movies, users, tuple(others)))
    return sources


def _folders(root: File) -> list[File]:
    return [
        each for each in root.iterdir() if each.is_dir() and not each.name.startswith((".", "_"))
    ]


def _named(files: Sequence[File], patterns: Sequence[str]) -> list[File]:
    fits = ([f for f in files if re.fullmatch(pattern, f.name.lower())] for pattern in patterns)
    return next(filter(None, fits), [])


def _only(files: list[File]) -> File | None:
    return files[0] if len(files) == 1 else None
