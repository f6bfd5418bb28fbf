"""Separated text as a grid of strings, in which every row knows its line."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv

from matinee.core.errors import DataError, quoted
from matinee.data.grid import (
    SAMPLE,
    Grid,
    Recognizer,
    ShapeError,
    count_names,
    find_header,
    first_wide,
    title_note,
)
from matinee.data.numerals import NUMBER

_SEPARATORS = ("::", "\t", ";", "|", ",", " ")  # in the order that breaks ties
_STAND_IN = "\x1f"  # for "::", as parsers split on a single character
_HEAD_BYTES = 100_000  # less than the csv module's limit on a field
# A field that goes on after its closing quote, which true CSV never has.
_STRAY_QUOTES = r'(^|[\n{0}])("[^\s"{0}](?:[^"\n]*[^"\n\\])?" *[^\x00- "{0}][^\n{0}]*)'

# SQL shells draw a rule under the header, and count the rows at the end.
_RULE = re.compile(r"[-+| ,;\t]*--[-+| ,;\t]*")
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)")


@dataclass(frozen=True)
class _Shape:
    """How the head of a file reads under one separator."""

    separator: str
    titles: list[list[str]]
    header: list[str] | None
    skipped: int  # lines before the first row of data
    width: int
    fit: tuple[bool, int, float, int]  # the greatest wins


def read_delimited(source: str, content: io.BytesIO, recognizes: Recognizer) -> Grid:
    """`content` is UTF-8 with LF line ends. It gets closed, so that only one copy stays."""
    head = content.getvalue()[:_HEAD_BYTES].decode(errors="ignore")
    if re.match(r"\s*\d+: *\n[^\n]*,", head):
        raise ShapeError(
            f"{source}: has each movie's id on a line of its own, as the Netflix Prize's files do; "
            "rewrite it with the movie's id on every row"
        )
    shapes = [shape for each in _SEPARATORS if (shape := _shape(head, each, recognizes))]
    if not shapes:
        first = head.strip().partition("\n")[0]
        raise ShapeError(f"{source}: expected two or more columns, but found {quoted(first)}")
    shape = max(shapes, key=lambda shape: shape.fit)
    with content:
        text = _tidy(content.getvalue(), shape.separator)
    cells, faults = _split(source, text, shape)
    notes = title_note(shape.titles)
    return Grid(source, shape.header, cells, "line", shape.separator, faults, notes)


def _shape(head: str, separator: str, recognizes: Recognizer) -> _Shape | None:
    lines = io.StringIO(_tidy(head.encode(), separator).decode())
    quote, escape = _quoting(lines.getvalue().encode(), separator)
    reader = csv.reader(lines, delimiter=_single(separator), quotechar=quote, escapechar=escape)
    rows, ends = [], [0]
    for row in islice(reader, SAMPLE):
        rows.append([cell.strip() for cell in row])
        ends.append(reader.line_num)
    widths = Counter(len(row) for row in rows if len(row) > 1 and any(row))
    if not widths:
        return None
    at = find_header(rows, recognizes)
    if at is None:
        start = top = first_wide(rows)
        header, width = None, widths.most_common(1)[0][0]
    else:
        top, start, header, width = at, at + 1, rows[at], len(rows[at])
    if header and start < len(rows) and _RULE.fullmatch("".join(rows[start])):
        start += 1
    body = [row for row in rows[start:] if any(row)]
    if header and len({len(row) for row in body}) == 1:
        # A separator may end every row but the header, or only the header.
        usual = len(body[0])
        if not any(header[usual:]) and not any(any(row[width:]) for row in body):
            header, width = (header + [""] * usual)[:usual], usual
        elif usual == width + 1 and separator in " \t" and f'"\n"1"{separator}' in head:
            header, width = ["", *header], usual  # R numbers its rows, in quotes and under no name
    even = [row for row in body if len(row) == width]
    share = len(even) / len(body) if body else 1.0
    names = count_names(header or [], recognizes)
    numbers = sum(bool(re.fullmatch(NUMBER, cell)) for row in even for cell in row)
    # Words and spaces are everywhere, so a space has to prove itself on the rows.
    fit = (separator != " " or share > 0.5, names, share, numbers)
    return _Shape(separator, rows[:top], header, ends[start], width, fit)


def _single(separator: str) -> str:
    return _STAND_IN if separator == "::" else separator


def _tidy(text: bytes, separator: str) -> bytes:
    """One character between fields, no space before an opening quote, and no stray quotes."""
    if separator == "::":
        return text.replace(b"::", _STAND_IN.encode())
    if separator == " ":
        text = text.replace(b"\t", b" ")
        while b"  " in text:
            text = text.replace(b"  ", b" ")
        return text.replace(b" \n", b"\n").replace(b"\n ", b"\n").strip(b" ")
    if separator in ",;" and b'"' in text:
        stray = _STRAY_QUOTES.format(separator)
        # Arrow clears a large file much faster than `re` does.
        if pa.compute.match_substring_regex(pa.scalar(text, pa.large_binary()), stray).as_py():
            text = re.sub(stray.encode(), lambda found: found[1] + _requote(found[2]), text)
    if b' "' in text:
        return re.sub(rb'(?m)(^|%b) +"(?!")' % re.escape(separator.encode()), rb'\1"', text)
    return text


def _requote(field: bytes) -> bytes:
    """`"Heat" Again` or `"The "Heat" Again"` as true CSV has it."""
    wrapped = re.fullmatch(rb'"([^"]* ".*)"', field)
    return b'"%b"' % (wrapped[1] if wrapped else field).replace(b'"', b'""')


def _quoting(text: bytes, separator: str) -> tuple[str | None, str | None]:
    """The quote and escape characters, or None for one that the file does not use."""
    # Files with "::" quote every field or none, and titles may have stray quotes.
    if b'"' not in text or (separator == "::" and not text.startswith(b'"')):
        return None, None
    mark = re.escape(_single(separator).encode())
    if b'\\"' in text and re.search(rb'\\"[^"\n%b]' % mark, text):
        return '"', "\\"  # as MySQL exports
    # Outside true CSV, a field such as `"Heat" Again` shows that quotes are only text.
    literal = rb'%b"[^"\n%b]*" *[^ "\n%b]' % (mark, mark, mark)
    return '"' if separator in ",;" or not re.search(literal, text) else None, None


def _split(source: str, text: bytes, shape: _Shape) -> tuple[pd.DataFrame, list[tuple[int, str]]]:
    """Arrow parses the rows: pandas would pad a short one silently."""
    separator, (quote, escape) = _single(shape.separator), _quoting(text, shape.separator)
    names = list(map(str, range(shape.width)))
    start = sum(map(len, islice(io.BytesIO(text), shape.skipped)))
    ragged: list[pa.csv.InvalidRow] = []

    def set_aside(row: pa.csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    if start == len(text):
        return pd.DataFrame(columns=range(shape.width)), []
    try:
        cells: pd.DataFrame = pa.csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[start:]),
            # Rows know their numbers only when one thread reads them.
            pa.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**22),
            pa.csv.ParseOptions(
                delimiter=separator,
                quote_char=quote or False,
                escape_char=escape or False,
                newlines_in_values=bool(quote),
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).to_pandas(types_mapper=pd.ArrowDtype)
    except pa.ArrowInvalid as error:
        raise DataError(f"{source}: cannot be split into rows; check its quotes") from error
    cells.columns = pd.RangeIndex(shape.width)

    aside = np.array([row.number - 1 for row in ragged], dtype=np.intp)
    spans = np.ones(len(cells) + len(ragged), dtype=np.int32)
    if quote:
        breaks = sum(cells[place].str.count("\n").to_numpy() for place in cells)
        spans[np.delete(np.arange(len(spans)), aside)] += breaks
        spans[aside] += np.array([row.text.count("\n") for row in ragged], dtype=np.int32)
    lines = spans.cumsum(dtype=np.int32) - spans + shape.skipped + 1
    if (spans > 1).any():
        _check_quotes(source, text, separator, lines[spans > 1].tolist(), escape)
    cells.index = pd.Index(np.delete(lines, aside))
    return cells, [
        (line, f"expected {shape.width} fields, but found {row.actual_columns}")
        for line, row in zip(lines[aside].tolist(), ragged, strict=True)
        if row.text.strip(f' \t"\x1a{separator}') and not _ROW_COUNT.fullmatch(row.text.strip())
    ]


def _check_quotes(
    source: str, text: bytes, separator: str, starts: list[int], escape: str | None
) -> None:
    """A quote left open swallows the rows below it, and Arrow does not object."""
    lines = text.decode().split("\n")
    for start in starts:
        rest = (lines[line] + "\n" for line in range(start - 1, len(lines)))
        try:
            next(csv.reader(rest, delimiter=separator, escapechar=escape, strict=True))
        except csv.Error as error:
            raise DataError(f"{source}, line {start}: a quote is left open") from error
