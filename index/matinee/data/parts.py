"""A table that Spark or a warehouse wrote as many files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath
from urllib.parse import unquote

from matinee.data.columns import plain
from matinee.data.files import File
from matinee.data.grid import Grid

TABLE = r"\.(csv|tsv|txt|dat|psv|parquet|parq|pq|jsonl|ndjson|xlsx)(\.gz)?"
_PART = r"part[-_.].*|\d+_(part_)?\d+(\..*)?"  # with any ending, or none
_ANY = re.compile(rf".*{TABLE}|{_PART}|u\.(data|item|user)|.*\.(inter|item|user)")
_SERIAL = re.compile(r"[0-9a-f]*\d[0-9a-f]*|(?<![a-z])[0-9a-f]{4,}(?![a-z])")
_PARTITION = re.compile(r"([^=]+)=(.*)")
_NULL = "__HIVE_DEFAULT_PARTITION__"


def tables_in(folder: File) -> Iterator[File]:
    """With those in partitions, which are folders with names such as `date=2025-01-31`."""
    # A dot, "~$" or "_" marks what macOS, Excel or Spark leaves beside the real files.
    entries: list[File] = list(folder.iterdir())
    for entry in sorted(entries, key=lambda entry: _in_order(entry.name)):
        name = entry.name.lower()
        if entry.is_dir() and _PARTITION.fullmatch(name):
            yield from tables_in(entry)
        elif entry.is_dir() and name.isdecimal():  # as in 2025/01/31
            yield from (f for f in tables_in(entry) if re.fullmatch(_PART, f.name.lower()))
        elif entry.is_file() and not name.startswith((".", "~$", "_")) and _ANY.fullmatch(name):
            yield entry


def alike(files: Sequence[File]) -> list[list[File]]:
    """The files in groups, whose names differ only in their numbers."""
    groups: dict[str, list[File]] = {}
    for file in files:
        name = file.name.lower()
        key = "part" if re.fullmatch(_PART, name) else _SERIAL.sub("#", name)
        groups.setdefault(re.sub(r"#[-_#]*", "#", key), []).append(file)
    return list(groups.values())


def with_partitions(grid: Grid, file: File) -> Grid:
    """A partition's column is in the names of its folders, and not in its files."""
    header, cells = grid.header, grid.cells
    for folder in PurePath(str(file)).parents:
        if header is None or not (found := _PARTITION.fullmatch(folder.name)):
            break
        name, value = map(unquote, found.groups())
        if plain(name) not in map(plain, header):
            cells[len(header)] = "" if value == _NULL else value
            header = [*header, name]
    return replace(grid, header=header)


def _in_order(name: str) -> list[tuple[int, str]]:
    return [(len(run) * run.isdecimal(), run) for run in re.split(r"(\d+)", name)]
