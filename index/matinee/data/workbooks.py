"""An xlsx workbook as a grid."""

import io
import warnings
from xml.etree.ElementTree import ParseError

import openpyxl
import pandas as pd
from openpyxl.utils.exceptions import InvalidFileException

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
    """The rows that hold anything, by number. A reader that fills a sheet's whole range can take
    gigabytes for one stray cell.
    """
    sheets: dict[str, dict[int, list[str]]] = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and the like
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()
                for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
                    row = [spell(cell).strip() for cell in cells]
                    while row and not row[-1]:
                        row.pop()
                    if row:
                        sheets.setdefault(sheet.title, {})[number] = row
    except (InvalidFileException, ParseError, LookupError, ValueError, TypeError) as error:
        raise DataError(f"{source}: cannot be read as a workbook: {quoted(str(error))}") from error
    return sheets
