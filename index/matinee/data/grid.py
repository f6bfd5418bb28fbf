"""The cells of a file, whatever its format, before anyone knows what they mean."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from matinee.core.errors import DataError, quoted

type Column = pd.Series[str]
type Recognizer = Callable[[str], bool]
"""Tells whether a cell is the name of a column."""

SAMPLE = 200  # rows that decide a file's shape
MISSING = ("", "-", "?", "na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none", "\\n")
NULLS = ("", "NULL", "\\N")  # the few of those that are never an id or a title
_MAX_LABELS = 30
_MAX_REPEATED = 100_000_000  # characters
_EXACT = 2**53  # a float beyond this has lost its last digits


class ShapeError(DataError):
    """The file as a whole is not a table that we know."""


class EmptyError(ShapeError):
    """It has no rows."""


@dataclass(frozen=True)
class Grid:
    source: str
    header: list[str] | None
    cells: pd.DataFrame  # columns by place; the index is each row's number in the source
    unit: str = "line"  # what those numbers count
    separator: str = ""
    faults: list[tuple[int, str]] = field(default_factory=list)  # rows that could not be split
    notes: list[str] = field(default_factory=list)

    @property
    def width(self) -> int:
        return len(self.cells.columns)

    def label(self, place: int) -> str:
        name = self.header[place] if self.header else ""
        return quoted(name) if name else f"column {place + 1}"

    def labels(self, places: Sequence[int] | None = None) -> str:
        places = range(self.width) if places is None else places
        more = ", ..." if len(places) > _MAX_LABELS else ""
        return ", ".join(map(self.label, places[:_MAX_LABELS])) + more

    def sample(self, place: int) -> Column:
        """The first values of a column, without the missing ones."""
        values = as_text(self.cells[place].head(SAMPLE))
        return values[~is_missing(values)]

    def looks_like(self, place: int, pattern: str) -> bool:
        """By most of the sample, so that one bad row is reported as a row."""
        values = self.sample(place)
        return bool(len(values) and values.str.fullmatch(pattern).mean() > 0.5)

    def filled(self) -> list[int]:
        """The columns that are not empty."""
        return [place for place in range(self.width) if (as_text(self.cells[place]) != "").any()]


def is_missing(values: Column) -> pd.Series[bool]:
    return values.str.lower().isin(MISSING)


def as_text(values: pd.Series) -> Column:
    """Values of any type as a text file would have them, with no space around them."""
    if values.dtype == object or isinstance(values.dtype, pd.CategoricalDtype):
        values = values.map(spell)
    elif values.dtype.kind == "f":
        values = _spell_floats(values)
    text = values.astype("str")
    return (text.fillna("") if text.hasnans else text).str.strip()


def check_unpacked_size(values: pd.Series, name: str) -> None:
    """Of a column that holds each of its different texts once."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        lengths = np.array([len(str(each)) for each in values.cat.categories] + [0])
        if (size := lengths[values.cat.codes].sum()) > max(
            _MAX_REPEATED, 10 * lengths.sum(), 300 * len(values)
        ):
            raise DataError(
                f"{name} repeats values of up to {lengths.max():,} characters, which come to "
                f"{size / 1e9:.1f} GB; an id has at most 256"
            )


def as_prose(text: Column) -> Column:
    """On one line, with plain spaces and one spelling of each accent. Never for ids."""
    text = text.str.normalize("NFC").str.replace("\xa0", " ")
    return text.str.replace(r" *[\x00-\x1f]+ *", " ", regex=True).str.strip()


def spell(value: object) -> str:
    match value:
        case list() | tuple() | np.ndarray():
            return "|".join(map(spell, value))
        case {"name": name}:
            return spell(name)
        case float() if value.is_integer():
            return (
                str(int(value))
                if abs(value) < _EXACT
                else np.format_float_scientific(value, trim="-")
            )
        case bytes():
            return value.decode(errors="backslashreplace")
        case _ if value is None or value is pd.NA or value != value:  # NaN and NaT
            return ""
        case date():
            return value.isoformat()
    return str(value).encode(errors="backslashreplace").decode()  # JSON may hold half an emoji


def find_header(rows: Sequence[Sequence[str]], recognizes: Recognizer) -> int | None:
    """Which of the first rows names the columns. Any above it are a title."""
    counts = [count_names(row, recognizes) for row in rows[:20]]
    if max(counts, default=0) >= 2:
        return counts.index(max(counts))
    # Names that we do not know still stand out, as words over a column of numbers.
    wide = [place for place, row in enumerate(rows) if _is_wide(row)]
    if not wide or any(map(_has_digit, rows[wide[0]])):
        return None
    first, below = rows[wide[0]], [rows[place] for place in wide[1:]]
    stands_out = any(
        name.lower() not in MISSING and all(map(_has_digit, values))
        for name, *values in zip(first, *below, strict=False)
    )
    return wide[0] if any(map(recognizes, first)) or (below and stands_out) else None


def first_wide(rows: Iterable[Sequence[str]]) -> int:
    """Where a table with no header starts: a title fills only one cell."""
    return next((place for place, row in enumerate(rows) if _is_wide(row)), 0)


def count_names(row: Iterable[str], recognizes: Recognizer) -> int:
    return sum(map(recognizes, set(row) - {""}))


def title_note(rows: Iterable[Sequence[str]]) -> list[str]:
    titles = [" ".join(row).strip() for row in rows if any(row)]
    return [f"above the table, not used: {quoted(' / '.join(titles))}"] if titles else []


def _is_wide(row: Sequence[str]) -> bool:
    return sum(map(bool, row)) > 1


def _has_digit(cell: str) -> bool:
    return bool(re.search(r"\d", cell))


def _spell_floats(floats: pd.Series) -> Column:
    """`spell` for a whole column. One empty cell makes floats of a column of ids."""
    whole = ((floats.round() == floats) & (floats.abs() < _EXACT)).fillna(False)
    others = pa.array(floats.mask(whole)).cast(pa.string())
    integers = pa.array(floats.where(whole)).cast(pa.int64(), safe=False).cast(pa.string())
    return pd.Series(integers.fill_null(others), floats.index, dtype="str")
