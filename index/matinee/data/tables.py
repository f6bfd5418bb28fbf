"""Delimited text as a table of strings, in which every fault can name its line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from matinee.data.sources import File, read_bytes
from matinee.index.errors import DataError, quoted

Column: TypeAlias = "pd.Series[str]"

# Left to choose among all encodings, the library reads MovieLens's Latin-1 as cp1250.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
_UNIT_SEPARATOR = b"\x1f"  # stands in for "::", as fast parsers split on a single byte
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")
# The digits are limited so that every match is finite as a float32.
_NUMBER = r"[+-]?([0-9]{1,18}(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[01]?[0-9])?"


@dataclass(frozen=True)
class Format:
    separator: str
    columns: tuple[str, ...]
    headed: bool = False  # true CSV: a header gives the columns' order, and fields may be quoted

    def __str__(self) -> str:
        if self.headed:
            return f"a header with {','.join(self.columns)}"
        separator = "<tab>" if self.separator == "\t" else self.separator
        shown = self.columns if len(self.columns) <= 5 else (*self.columns[:3], "...")
        return separator.join(shown)


def csv_formats(*columns: str) -> list[Format]:
    """CSV with these columns, under each separator that a spreadsheet may save it with."""
    return [Format(separator, columns, headed=True) for separator in ",;\t"]


@dataclass(frozen=True)
class Table:
    """Cells have no space around them, and the index is each row's line in the file."""

    file: File
    format: Format
    cells: pd.DataFrame

    def text(self, column: str) -> Column:
        return self.cells[column]

    def ids(self, column: str) -> Column:
        self.refuse(column, self.text(column) == "", "is missing")
        return self.text(column)

    def unique_ids(self, column: str) -> list[str]:
        self.refuse(column, self.ids(column).duplicated(), "is listed twice")
        return self.text(column).tolist()

    def numbers(self, column: str, *, blank: str = "") -> NDArray[np.float64]:
        """The column's values, with `blank` read in place of an empty cell."""
        text = self.text(column)
        text = text.mask(text == "", blank)
        self.refuse(column, ~text.str.fullmatch(_NUMBER), "is not a number")
        return np.asarray(text.astype("float64[pyarrow]"), dtype=np.float64)

    def refuse(self, column: str, bad: "pd.Series[bool] | NDArray[np.bool_]", cause: str) -> None:
        """Raise for the first of the `bad` rows, if there is one."""
        if bad.any():
            row = int(bad.argmax())
            value = self.text(column).iloc[row]
            fault = f"{quoted(value)} {cause}" if value else "is missing"
            raise DataError(f"{self.file}, line {self.cells.index[row]}: {column} {fault}")


def read_table(file: File, formats: Sequence[Format]) -> Table:
    """Read `file` in the first of `formats` that its first line fits."""
    text = _utf8(file)
    first = re.search(rb"[^\s,;|][^\r\n]*", text)
    if not first:
        raise DataError(f"{file}: is empty")
    start = max(text.rfind(end, 0, first.start()) for end in (b"\r", b"\n")) + 1
    line = text[start : first.end()].decode()
    for form in formats:
        if columns := _columns(line, form):
            break
    else:
        expected = " or ".join(dict.fromkeys(map(str, formats)))
        raise DataError(
            f"{file}, line {_line_at(text, start)}: expected {expected}, but found {quoted(line)}"
        )
    cells = _split(file, text, form, columns)[list(form.columns)]
    if _is_header(line, form):
        cells = cells.iloc[1:]
    if cells.empty:
        raise DataError(f"{file}: has a header but no rows")
    return Table(file, form, cells)


def _utf8(file: File) -> bytes:
    match = charset_normalizer.from_bytes(read_bytes(file), cp_isolation=_ENCODINGS).best()
    if match is None:
        raise DataError(f"{file}: is not text in UTF-8, UTF-16, Latin-1 or GBK; save it as UTF-8")
    text = str(match).encode()
    if control := _CONTROL.search(text):
        raise DataError(
            f"{file}, line {_line_at(text, control.start())}: has the control character "
            f"{control.group().decode()!r}; the file is damaged, or is not plain text"
        )
    return text


def _line_at(text: bytes, place: int) -> int:
    return len(text[: place + 1].splitlines())


def _names(line: str, form: Format) -> list[str]:
    """The line's fields, with the format's own spelling for those that name one of its columns."""
    known = {column.lower(): column for column in form.columns}
    fields = line.split(form.separator)
    return [known.get(field.strip(' "').lower(), field) for field in fields]


def _is_header(line: str, form: Format) -> bool:
    names = _names(line, form)
    return all(names.count(column) == 1 for column in form.columns)


def _columns(line: str, form: Format) -> Sequence[str] | None:
    """The columns of a file that starts with `line`, or None if it is not in this format."""
    names = _names(line, form)
    if _is_header(line, form):
        return [name if name in form.columns else str(place) for place, name in enumerate(names)]
    return form.columns if not form.headed and len(names) == len(form.columns) else None


def _split(file: File, text: bytes, form: Format, columns: Sequence[str]) -> pd.DataFrame:
    """The rows that are not blank. Arrow parses them: pandas would pad a short row silently."""
    separator = form.separator.encode()
    if len(separator) > 1:
        text, separator = text.replace(separator, _UNIT_SEPARATOR), _UNIT_SEPARATOR
    blank: list[int] = []
    ragged: list[str] = []

    def skip_if_blank(row: csv.InvalidRow) -> str:
        if row.text.strip(f" \t{separator.decode()}"):
            found = f"expected {len(columns)} fields, but found {row.actual_columns}"
            ragged.append(f"{file}, line {row.number}: {found}")
            return "error"
        blank.append(row.number)
        return "skip"

    try:
        cells: pd.DataFrame = csv.read_csv(
            pa.BufferReader(text),
            # Rows know their numbers only when one thread reads them.
            csv.ReadOptions(column_names=columns, use_threads=False),
            csv.ParseOptions(
                delimiter=separator.decode(),
                quote_char='"' if form.headed else False,
                ignore_empty_lines=False,
                invalid_row_handler=skip_if_blank,
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.large_string())),
        ).to_pandas()
    except pa.ArrowInvalid as error:
        raise DataError(ragged[0] if ragged else f"{file}: {quoted(str(error))}") from error

    lines = np.arange(1, len(cells) + len(blank) + 1)
    cells.index = pd.Index(np.delete(lines, np.array(blank, dtype=np.intp) - 1))
    for column in columns:
        if form.headed:
            # A quote left open swallows the rows below it, and the field count need not show it.
            runs_on = cells[column].str.contains(r"[\r\n]")
            Table(file, form, cells).refuse(column, runs_on, "runs past its line; check its quotes")
        cells[column] = cells[column].str.strip()
    filled = (cells != "").any(axis="columns")
    return cells if filled.all() else cells[filled]
