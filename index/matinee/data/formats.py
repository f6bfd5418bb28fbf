"""Any file or DataFrame as a grid. A file's content tells its format, whatever its name."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from typing import TypeAlias

import chardet
import pandas as pd
import pyarrow as pa
from pyarrow import parquet
from python_calamine import CalamineError, CalamineWorkbook

from matinee.core.errors import DataError, quoted
from matinee.data.delimited import read_delimited
from matinee.data.files import File, check_size, read_bytes, reading
from matinee.data.grid import (
    SAMPLE,
    EmptyError,
    Grid,
    Recognizer,
    ShapeError,
    count_names,
    find_header,
    first_wide,
    spell,
    title_note,
)

Tabular: TypeAlias = File | pd.DataFrame

PIECE = 1_000_000  # rows of a Parquet file that are read at a time

# Left to choose among all encodings, a detector takes Western titles for Central European ones.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030"]
_JSON = re.compile(rb'\s*((#|//|```).*\s*)?(\[\s*)?\{\s*"')  # perhaps under a comment


def read_pieces(file: Tabular, recognizes: Recognizer) -> Iterator[Grid]:
    """A large Parquet file a piece at a time, and any other whole."""
    if not isinstance(file, pd.DataFrame):
        try:
            # A pipe can be read only once.
            with reading(file), file.open("rb") if file.is_file() else io.BytesIO() as stream:
                if stream.read(4) == b"PAR1":
                    table = parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
                    if table.metadata.num_rows > PIECE:
                        yield from _batches(str(file), table)
                        return
        except pa.ArrowException as error:
            raise DataError(f"{file}: cannot be read: {quoted(str(error))}") from error
    yield read_grid(file, recognizes)


def _batches(source: str, table: parquet.ParquetFile) -> Iterator[Grid]:
    def nullable(kind: pa.DataType) -> pd.ArrowDtype | None:
        """Or else one null would round a column of ids to floats."""
        return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None

    names = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
    first = 1
    for batch in table.iter_batches(PIECE, columns=names):
        yield _frame(source, batch.to_pandas(ignore_metadata=True, types_mapper=nullable), first)
        first += len(batch)


def read_grid(file: Tabular, recognizes: Recognizer) -> Grid:
    if isinstance(file, pd.DataFrame):
        return _frame("the DataFrame", file)
    content = read_bytes(file)
    try:
        if content.startswith(b"PAR1"):
            frame = pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable")
            return _frame(str(file), frame)
        if content.startswith(b"PK\x03\x04"):
            check_size(file, zipfile.ZipFile(io.BytesIO(content)))
            return _workbook(str(file), content, recognizes)
    except (OSError, zipfile.BadZipFile, pa.ArrowException, CalamineError) as error:
        raise DataError(f"{file}: cannot be read: {quoted(str(error))}") from error
    text = _utf8(file, content)
    del content
    if not re.search(rb"\S", text.getvalue()):
        raise EmptyError(f"{file}: is empty")
    if _JSON.match(text.getvalue()):
        return _json_lines(str(file), text.getvalue())
    return read_delimited(str(file), text, recognizes)


def _utf8(file: File, raw: bytes) -> io.BytesIO:
    """The text with LF line ends, converted in pieces so that a large file is held only twice."""
    found = chardet.detect(raw, max_bytes=len(raw) + 1, include_encodings=_ENCODINGS)
    advice = f"{file}: is not text in UTF-8, UTF-16, Latin-1 or GBK; save it as UTF-8 CSV or xlsx"
    if not found["encoding"]:
        raise ShapeError(advice)
    text, converted = io.TextIOWrapper(io.BytesIO(raw), found["encoding"]), io.BytesIO()
    try:
        while piece := text.read(2**20):
            converted.write(piece.replace("\ufeff", "").encode())  # joined files have several BOMs
    except UnicodeError as error:
        raise ShapeError(advice) from error
    return converted


def _frame(source: str, frame: pd.DataFrame, first: int = 1) -> Grid:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    named = not all(isinstance(name, int) for name in frame.columns)
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(first, first + len(frame)))
    return Grid(source, list(map(str, frame.columns)) if named else None, cells, "row")


def _json_lines(source: str, text: bytes) -> Grid:
    # Numbers stay as written: an id may have more digits than a float or an int64 holds.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, object_hook=_flat).decode
    records, faults = {}, []
    for number, line in enumerate(io.BytesIO(text), 1):
        try:
            if line.strip():
                records[number] = {**decode(line.decode())}
        except (ValueError, TypeError, RecursionError):
            faults.append((number, "is not a JSON object on one line"))
    frame = pd.DataFrame(list(records.values()), index=list(records), dtype=object)
    if frame.empty:
        raise ShapeError(f"{source}: is not JSON Lines, which has one object on each line")
    cells = frame.set_axis(range(frame.shape[1]), axis=1)
    return Grid(source, list(frame.columns), cells, faults=faults)


def _flat(record: dict[str, object]) -> object:
    """{"user": {"id": 7}} has the column user.id. MongoDB's {"$oid": "7"} is only a value."""
    flat: dict[str, object] = {}
    for key, value in record.items():
        if key.startswith("$") and len(record) == 1:
            return value
        if isinstance(value, dict):
            flat |= {f"{key}.{inner}": each for inner, each in value.items()}
        else:
            flat[key] = value
    return flat


def _workbook(source: str, content: bytes, recognizes: Recognizer) -> Grid:
    """The sheet whose header fits best."""
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets, fits = {}, {}
    for name in book.sheet_names:
        cells = book.get_sheet_by_name(name, load_merged_cells=False).to_python(
            skip_empty_area=False
        )
        rows = [[spell(cell).strip() for cell in row] for row in cells]
        if any(map(any, rows)):
            at = find_header(rows[:SAMPLE], recognizes)
            sheets[name] = rows, at
            fits[name] = 0 if at is None else count_names(rows[at], recognizes)
    best = [name for name in fits if fits[name] == max(fits.values())]
    if not best:
        raise ShapeError(f"{source}: is empty")
    if len(best) > 1:
        choices = " and ".join(map(quoted, best))
        raise ShapeError(f"{source}: the sheets {choices} fit equally; save one by itself")
    rows, at = sheets.pop(best[0])
    notes = [f"sheets not used: {', '.join(map(quoted, sheets))}"] if sheets else []
    top = first_wide(rows) if at is None else at
    start = top if at is None else top + 1
    body = pd.DataFrame(rows, index=range(1, len(rows) + 1), dtype="str").iloc[start:]
    header = None if at is None else rows[at]
    return Grid(source, header, body, "row", notes=notes + title_note(rows[:top]))
