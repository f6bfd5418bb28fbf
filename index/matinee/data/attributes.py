"""A movie table's other columns, each read as text, as numbers or as lists."""

import ast
import json
import re
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from matinee.core.attribute_index import LIST, NUMBER, TEXT, fold
from matinee.core.errors import DataError, InvalidRequestError, quoted
from matinee.core.movie_limits import check_name_count, check_names
from matinee.core.movies import Value
from matinee.data.columns import plain
from matinee.data.grid import MISSING, Column, Grid, as_prose, spell
from matinee.data.numerals import parse_numbers
from matinee.data.options import NONE, OTHERS
from matinee.data.tables import Table

MOST = 0.9  # of a column's values, that settle what it holds
MAX_WORDS = 5  # of a name in a list

_ABSENT = set(MISSING) - {"na", "none"}  # Those may be Namibia, and a content warning.
_INDEX = r"|unnamed\d+|index|indexlevel\d+"  # what pandas writes beside a table
# A letter with no space before it is part of a label, such as 18A or 3D.
_QUANTITY = r"^[$€£]?\s*([-+−]?[\d.,' ’]*\d(?:[eE][-+]?\d+)?)(\s+[^\W\d_]+\.?|\s*%|mins?|hrs?)?$"
_THOUSANDS = r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?"
_CODE = r"0\d.*|\d{16,}"  # It would lose digits as a number.
_SEPARATORS = (r"\|", ";", r",(?! *(?:Jr|Sr|Inc|Ltd|LLC)\b)", " / ", "[，、]")
_CODE_SEPARATOR = "[ /|,;]+"
_COUNTRIES = rf"[A-Z]{{2}}(?:{_CODE_SEPARATOR}[A-Z]{{2}})+"


def attribute_places(
    grid: Grid, used: set[int], chosen: Mapping[str, str]
) -> dict[str, tuple[int, str]]:
    """By name, each attribute's column and the type that the user chose for it, or ""."""
    header, types = grid.header or [], {plain(name): kind for name, kind in chosen.items()}
    free = {place: name for place, name in enumerate(header) if place not in used}
    for name in chosen.keys() - {OTHERS}:
        if plain(name) not in map(plain, free.values()):
            raise DataError(
                f"{grid.source}: --columns names {quoted(name)}, which is neither a role nor one "
                f"of this table's other columns ({grid.labels(list(free)) or 'it has none'})"
            )
    places: dict[str, tuple[int, str]] = {}
    taken = set()
    for place, written in free.items():
        name = re.sub(r":(token|float)(_seq)?$", "", written).strip()
        kind = types.get(plain(name), chosen.get(OTHERS, ""))
        if kind != NONE and fold(name) not in taken and not re.fullmatch(_INDEX, plain(name)):
            with suppress(InvalidRequestError):  # The summary lists it as not used.
                check_names([name])
                places[name] = place, kind
                taken.add(fold(name))
    try:
        check_name_count(len(places))
    except InvalidRequestError as error:
        raise DataError(
            f"{grid.source}: {error}; name those to keep, as in --columns {OTHERS}={NONE},cast=list"
        ) from None
    return places


def read_attribute(table: Table, role: str, key: str, kind: str) -> tuple[dict[str, Value], str]:
    """The value of each movie that has one, by its id; and what the column became, in words."""
    cells = as_prose(table.text(role))
    given = table.good & ~cells.str.lower().isin(_ABSENT).to_numpy()
    ids, cells = table.text(key)[given], cells[given]
    if cells.empty:
        return {}, "empty"
    # A database join gives a movie a row for each of its actors, or countries.
    several = ids.duplicated().any() and (cells.groupby(ids).nunique() > 1).any()
    if kind == NUMBER or not (kind or several or table.nested(role)):
        numbers, unit = _numbers(cells)
        odd = np.isnan(numbers)
        if kind == NUMBER:
            bad = np.zeros_like(given)
            bad[given] = odd & (cells.str.lower() != "na")
            table.refuse(role, bad, "is not a number")
        if kind == NUMBER or (~odd).mean() >= MOST:
            values = [
                text if n != n else n
                for text, n in zip(cells.tolist(), numbers.tolist(), strict=True)
            ]
            others = f", but for {odd.sum():,} kept as text" * bool(odd.any())
            return dict(zip(ids.tolist(), values, strict=True)), f"{NUMBER}{unit}{others}"
    separator = _separator(cells, sure=kind == LIST or table.nested(role))
    if kind == TEXT or not (kind or several or separator or table.nested(role)):
        return dict(zip(ids.tolist()[::-1], cells.tolist()[::-1], strict=True)), TEXT
    lists: dict[str, list[str]] = {}
    for movie_id, cell in zip(ids.tolist(), cells.tolist(), strict=True):
        lists.setdefault(movie_id, []).extend(split(cell, separator or r"\|"))
    named = {key: tuple(dict.fromkeys(filter(None, own))) for key, own in lists.items()}
    return {key: own for key, own in named.items() if own}, LIST


def split(cell: str, separator: str) -> list[str]:
    """At a pattern. A cell may also hold a list as JSON, Python or PostgreSQL writes one."""
    if cell[:1] + cell[-1:] not in ("[]", "{}"):
        return [part.strip() for part in re.split(separator, cell)]
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return list(map(_name, parse(f"[{cell[1:-1]}]")))
    return [part.strip(" '\"") for part in cell[1:-1].split(",")]


def _name(entry: object) -> str:
    """An object with no name stands for its first text."""
    if isinstance(entry, dict) and "name" not in entry:
        entry = next((each for each in entry.values() if isinstance(each, str)), "")
    return spell(entry).strip()


def _numbers(cells: Column) -> tuple[np.ndarray, str]:
    """NaN for those that are not a number in the column's usual unit, as in "81 minutes"."""
    parts = cells.where(cells.str.len() < 40).str.extract(_QUANTITY).fillna("")
    digits, units = (
        parts[0],
        parts[1].str.strip().str.lower().str.rstrip(".s").replace("minute", "min"),
    )
    if (commas := digits.str.contains(",")).any() and digits[commas].str.fullmatch(
        _THOUSANDS
    ).all():
        digits = digits.str.replace(",", "")
    usual = next(iter(units[digits != ""].mode()), "")
    numbers = parse_numbers(digits.where((units == usual) & ~digits.str.fullmatch(_CODE), ""))
    return numbers, f", in {parts[1][units == usual].mode().iloc[0].strip()}" if usual else ""


def _separator(cells: Column, *, sure: bool) -> str:
    """The first that cuts the cells into names, and not into sentences or parts of a URL."""
    if cells.str.fullmatch(r"\[.*\]|\{.*\}").mean() >= MOST:
        return ","
    several = cells[cells.str.contains(_CODE_SEPARATOR)]
    if len(several) and several.str.fullmatch(_COUNTRIES).mean() >= MOST:
        return _CODE_SEPARATOR
    for pattern in _SEPARATORS:
        holding = cells[cells.str.contains(pattern[0] if "(?" in pattern else pattern)].head(2000)
        parts = pd.Series([part for cell in holding for part in split(cell, pattern)], dtype="str")
        if len(parts) > len(holding):
            names = (parts.str.count(" ") < MAX_WORDS) & ~parts.str.contains(r"://|\w{4}[.!?]$")
            prose = cells.str.len().mean() > 200 and len(holding) < len(cells.head(2000)) / 2
            if sure or (names.mean() >= MOST and not prose and "://" not in holding.iloc[0]):
                return pattern
    return ""
