"""Any file or DataFrame as a grid. A file's content tells its format, whatever its name."""

import io
import json
import re
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, filterfalse, islice

import chardet
import pandas as pd
import pyarrow as pa

from matinee.core.errors import DataError, quoted
from matinee.data import parquet
from matinee.data.delimited import read_delimited
from matinee.data.files import File, check_size, read_bytes, reading
from matinee.data.grid import (
    EmptyError,
    Grid,
    Recognizer,
    ShapeError,
)
from matinee.data.workbooks import read_workbook

type Tabular = File | pd.DataFrame

PIECE = 1_000_000  # rows of a Parquet file that are read at a time

# Left to choose among all encodings, a detector takes Western titles for Central European ones.
_ENCODINGS = [
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030", "cp1251",
    "koi8-r", "cp1253", "cp1255", "cp1256", "cp932", "euc-jp", "cp949", "big5",
]  # fmt: skip
_SAMPLE_BYTES = 2**16
_ASCII_RUN = re.compile(rb"([\0-\x7f]{40})[\0-\x7f]+([\0-\x7f]{40})")  # whose middle says nothing
MAX_KEYS = 200  # of JSON Lines, that become columns
_JSON = re.compile(rb'\s*((#|//|```).*\s*)?(\[\s*)?\{\s*"')  # perhaps under a comment


def read_pieces(file: Tabular, recognizes: Recognizer, encoding: str = "") -> Iterator[Grid]:
    """A large Parquet file a piece at a time, and any other whole."""
    if not isinstance(file, pd.DataFrame):
        # A pipe can be read only once.
        with _parsing(file), file.open("rb") if file.is_file() else io.BytesIO() as stream:
            if stream.read(4) == b"PAR1":
                for number, frame in enumerate(parquet.frames(parquet.open_table(stream), PIECE)):
                    yield _frame(str(file), frame, 1 + number * PIECE)
                return
    yield read_grid(file, recognizes, encoding)


def read_grid(file: Tabular, recognizes: Recognizer, encoding: str = "") -> Grid:
    if isinstance(file, pd.DataFrame):
        return _frame("the DataFrame", file)
    content = read_bytes(file)
    with _parsing(file):
        if content.startswith(b"PAR1"):
            table = parquet.open_table(io.BytesIO(content))
            return _frame(str(file), next(parquet.frames(table, sys.maxsize)))
        if content.startswith(b"PK\x03\x04"):
            check_size(file, zipfile.ZipFile(io.BytesIO(content)))
            return read_workbook(str(file), content, recognizes)
    encoding = encoding or _detect(content)
    text = _utf8(file, content, encoding)
    del content
    if not re.search(rb"\S", text.getvalue()):
        raise EmptyError(f"{file}: is empty")
    if _JSON.match(text.getvalue()):
        grid = _json_lines(str(file), text.getvalue(), recognizes)
    else:
        grid = read_delimited(str(file), text, recognizes)
    if not encoding.lower().startswith("utf-8"):
        grid.notes.append(f"read as {encoding}; if titles look wrong, pass --encoding")
    return grid


@contextmanager
def _parsing(file: File) -> Iterator[None]:
    try:
        with reading(file):
            yield
    except pa.ArrowException as error:
        raise DataError(f"{file}: cannot be read: {quoted(str(error))}") from error


def _detect(raw: bytes) -> str:
    """The detector reads only a sample, so give it the lines that are not ASCII."""
    sample = raw[:_SAMPLE_BYTES]
    if b"\0" not in sample:  # UTF-16 has those, and cannot be cut into lines like this.
        lines = () if raw.isascii() else filterfalse(bytes.isascii, io.BytesIO(raw))
        sample = b"".join(_ASCII_RUN.sub(rb"\1 \2", line) for line in islice(lines, 2000))
    return (
        (chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "")
        if sample
        else "utf-8"
    )


def _utf8(file: File, raw: bytes, encoding: str) -> io.BytesIO:
    """The text with LF line ends, converted in pieces so that a large file is held only twice."""
    advice = "name its encoding with --encoding, or save it as UTF-8 CSV or xlsx"
    if not encoding:
        raise ShapeError(f"{file}: is not text in any usual encoding; {advice}")
    text, converted = io.TextIOWrapper(io.BytesIO(raw), encoding), io.BytesIO()
    try:
        while piece := text.read(2**20):
            converted.write(piece.replace("\ufeff", "").encode())  # joined files have several BOMs
    except UnicodeError as error:
        raise ShapeError(f"{file}: is not text in {encoding} throughout; {advice}") from error
    return converted


def _frame(source: str, frame: pd.DataFrame, first: int = 1) -> Grid:
    if any(frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    named = not all(isinstance(name, int) for name in frame.columns)
    cells = frame.set_axis(range(frame.shape[1]), axis=1).set_axis(range(first, first + len(frame)))
    return Grid(source, list(map(str, frame.columns)) if named else None, cells, "row")


def _json_lines(source: str, text: bytes, recognizes: Recognizer) -> Grid:
    # Numbers stay as written: an id may have more digits than a float or an int64 holds.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, object_hook=_flat).decode
    records, faults = {}, []
    for number, line in enumerate(io.BytesIO(text), 1):
        try:
            if line.strip():
                records[number] = {**decode(line.decode())}
        except ValueError, TypeError, RecursionError:
            faults.append((number, "is not a JSON object on one line"))
    uses, notes = Counter(chain.from_iterable(records.values())), []
    keys = list(uses)
    if (
        len(keys) > MAX_KEYS
    ):  # Rows have keys of their own, as in a map. A column each is quadratic.
        common = uses.most_common(MAX_KEYS)
        keys = [key for key, count in common if count > len(records) / 100 + 1 or recognizes(key)]
        notes.append(f"keys that few rows have, not used: {len(uses) - len(keys):,}")
    rows = [[record.get(key) for key in keys] for record in records.values()]
    frame = pd.DataFrame(rows, index=list(records), columns=keys, dtype=object)
    if frame.empty:
        raise ShapeError(f"{source}: is not JSON Lines, which has one object on each line")
    cells = frame.set_axis(range(frame.shape[1]), axis=1)
    return Grid(source, list(frame.columns), cells, faults=faults, notes=notes)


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
