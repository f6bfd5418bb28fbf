"""An xlsx workbook as a grid."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from xml.etree.ElementTree import ParseError

import openpyxl
import pandas as pd
from openpyxl.utils import column_index_from_string
from openpyxl.utils.escape import unescape
from python_calamine import CalamineError, CalamineWorkbook

from matinee.core.errors import DataError, quoted
from matinee.data.grid import (
    SAMPLE,
    Grid,
    Recognizer,
    ShapeError,
    count_names,
    find_header,
    first_wide,
    spell,
    title_note,
)

MAX_AREA = 10**7  # cells, empty or not, up to which a sheet is read whole
_COLUMN = re.compile(rb""" r=["']([A-Z]{1,3})\d""")
_ROW = re.compile(rb""" r=["'][A-Z]*(\d+)""")


def read_workbook(source: str, content: bytes, recognizes: Recognizer) -> Grid:
    """The sheet whose header fits best."""
    sheets, fits = {}, {}
    for name, numbered in _sheets(source, content).items():
        head = list(numbered.values())[:SAMPLE]
        at = find_header(head, recognizes)
        sheets[name], fits[name] = (
            (numbered, at),
            0 if at is None else count_names(head[at], recognizes),
        )
    best = [name for name in fits if fits[name] == max(fits.values())]
    if not best:
        raise ShapeError(f"{source}: is empty")
    if len(best) > 1:
        choices = " and ".join(map(quoted, best))
        raise ShapeError(f"{source}: the sheets {choices} fit equally; save one by itself")
    numbered, at = sheets.pop(best[0])
    notes = [f"sheets not used: {', '.join(map(quoted, sheets))}"] if sheets else []
    rows = list(numbered.values())
    top = first_wide(rows) if at is None else at
    width = max(map(len, rows[top : top + SAMPLE] if at is None else rows[at : at + 1]))
    if strays := [number for number, row in list(numbered.items())[top:] if len(row) > width]:
        notes.append(f"cells to the right of the table, not used: from row {strays[0]}")
    body = [row[:width] + [""] * (width - len(row)) for row in rows]
    cells = pd.DataFrame(body, index=list(numbered), dtype="str").iloc[top + (at is not None) :]
    header = None if at is None else rows[at]
    return Grid(source, header, cells, "row", notes=notes + title_note(rows[:top]))


def _sheets(source: str, content: bytes) -> dict[str, dict[int, list[str]]]:
    """The rows that hold anything, by number."""
    sheets: dict[str, dict[int, list[str]]] = {}
    try:
        for name, rows in (_dense if _area(content) <= MAX_AREA else _sparse)(content):
            for number, cells in enumerate(rows, 1):
                row = [spell(cell).strip() for cell in cells]
                while row and not row[-1]:
                    row.pop()
                if row:
                    sheets.setdefault(name, {})[number] = row
    except (CalamineError, ParseError, LookupError, ValueError, TypeError) as error:
        raise DataError(f"{source}: cannot be read as a workbook: {quoted(str(error))}") from error
    return sheets


def _area(content: bytes) -> int:
    """The cells from A1 to the farthest row and column in use, in the largest sheet."""
    archive, areas = zipfile.ZipFile(io.BytesIO(content)), [0]
    for name in archive.namelist():
        if "sheet" in name.lower():
            xml = archive.read(name)
            columns = {found[1].decode() for found in _COLUMN.finditer(xml)}
            rows = max((int(found[1]) for found in _ROW.finditer(xml)), default=0)
            areas.append(rows * max(map(column_index_from_string, columns), default=1))
    return max(areas)


def _dense(content: bytes) -> Iterator[tuple[str, Iterable[Sequence[object]]]]:
    """Fast, and reads every dialect, but takes memory for a sheet's whole area."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    for name in book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        yield name, sheet.to_python(skip_empty_area=False)


def _sparse(content: bytes) -> Iterator[tuple[str, Iterable[Sequence[object]]]]:
    """For a stray cell far out, which would cost gigabytes."""
    with warnings.catch_warnings(action="ignore"):  # of styles and the like
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()
            rows = sheet.iter_rows(values_only=True)
            yield (
                sheet.title,
                ([unescape(x) if isinstance(x, str) else x for x in row] for row in rows),
            )
