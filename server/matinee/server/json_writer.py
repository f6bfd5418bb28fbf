"""From any serialized message to its proto JSON, in one compiled pass over the bytes.

The pass follows a table made from the message's descriptor, and writes the values that replies
are mostly made of. It leaves a gap for any other field, such as a Struct or a text that needs
escaping, which `json_format` fills. So the values are always the ones that `json_format` gives.
"""

import json
from functools import cache
from typing import Any

import numpy as np
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from matinee.core.arrays import Codes, Offsets
from matinee.core.compiled import compiled
from matinee.core.memo import Memo

MAX_KEPT_BYTES = 2**22  # of the fields that `json_format` wrote, for each type of message
_ENTRY_BYTES = 200  # what it takes to keep one, beside its text

# A table has a row for each field, and one with no number that ends each message. From OPENING
# on, it has where a field's texts start: for before its values, after them, and in their place.
NUMBER, KIND, INNER, OPENING, CLOSING, ABSENT, END = range(7)
OTHER, MESSAGE, STRING, FLOAT, INTEGER, BOOL, TIME = range(7)
_KINDS = {
    Field.TYPE_STRING: STRING,
    Field.TYPE_FLOAT: FLOAT,
    Field.TYPE_INT32: INTEGER,
    Field.TYPE_BOOL: BOOL,
}
_VARINT, _FIXED64, _DELIMITED = range(3)  # wire types
_QUOTE, _COMMA, _BACKSLASH, _SPACE, _BRACE, _MINUS, _POINT, _ZERO, _ZULU = b'",\\ {-.0Z'
_TRUE, _IN_TIMES = tuple(b"true"), tuple(b"--T::.")
_POWERS = 10.0 ** np.arange(13)


def to_json(kind: type[Message], serialized: bytes) -> bytes:
    """With the proto's own names. Zeros and empty lists are kept, so no key is missing."""
    # Joined messages may give their fields in any order, and more than once.
    return _writer(kind.DESCRIPTOR)(kind.FromString(serialized).SerializeToString())


def is_ordinary(field: Any) -> bool:  # noqa: ANN401
    """Whether it is a message with no JSON form of its own, as maps and well-known types have."""
    inner = field.message_type
    return bool(inner and inner.file == field.file and not inner.GetOptions().map_entry)


class _Writer:
    """For a type of message that does not contain itself."""

    def __init__(self, descriptor: Any) -> None:  # noqa: ANN401
        self._fields: list[Any] = []
        rows, texts, queue = list[list[int]](), bytearray(), [(descriptor, [0] * END)]
        for message, outer in queue:
            outer[INNER] = len(rows)
            empty = _by_protobuf(message, b"")
            for field in [*sorted(message.fields, key=lambda each: each.number), None]:
                rows.append(row := [field.number, _kind(field), 0] if field else [0, OTHER, 0])
                self._fields.append(field)
                for text in _texts(field, empty) if field else (b"", b"", b"},"):
                    row.append(len(texts))
                    texts += text
                row.append(len(texts))
                if field and row[KIND] == MESSAGE:
                    queue.append((field.message_type, row))
        self._table, self._texts = np.array(rows), np.array(texts)
        self._gaps = Memo(self._fill, MAX_KEPT_BYTES, lambda text: len(text) + _ENTRY_BYTES)

    def __call__(self, serialized: bytes) -> bytes:
        wire, room, size = np.frombuffer(serialized, np.uint8), len(serialized) + 512, -1
        while size < 0:
            out = np.empty(room := 4 * room, np.uint8)
            size, gaps = _write(wire, self._table, self._texts, out)
        text, parts, done = out.data, list[bytes | memoryview](), 0
        for place, row, start, end in gaps.tolist():
            parts += text[done:place], self._gaps[row, serialized[start:end]]
            done = place
        return b"".join([*parts, text[done:size]])

    def _fill(self, gap: tuple[int, bytes]) -> bytes:
        field = self._fields[gap[0]]
        return _member(field.name, _by_protobuf(field.containing_type, gap[1]))


_writer = cache(_Writer)


def _kind(field: Any) -> int:  # noqa: ANN401
    if field.message_type is Timestamp.DESCRIPTOR:
        return TIME
    kind = MESSAGE if is_ordinary(field) else _KINDS.get(field.type, OTHER)
    return OTHER if field.is_repeated and kind in (INTEGER, BOOL) else kind


def _texts(field: Any, empty: dict[str, object]) -> tuple[bytes, bytes, bytes]:  # noqa: ANN401
    name = f'"{field.name}":'.encode()
    absent = _member(field.name, empty) + b"," if field.name in empty else b""
    return (name + b"[", b"],", absent) if field.is_repeated else (name, b"", absent)


def _by_protobuf(descriptor: Any, serialized: bytes) -> dict[str, object]:  # noqa: ANN401
    return json_format.MessageToDict(
        message_factory.GetMessageClass(descriptor).FromString(serialized),
        always_print_fields_with_no_presence=True,
        preserving_proto_field_name=True,
    )


def _member(name: str, fields: dict[str, object]) -> bytes:
    return json.dumps({name: fields[name]}, separators=(",", ":"))[1:-1].encode()


@compiled()
def _write(wire: Codes, table: Offsets, texts: Codes, out: Codes) -> tuple[int, Offsets]:
    """The size of the text, or -1 if `out` is too small; and its gaps.

    A gap is a place in the text, a row of the table, and the field's start and end in `wire`.
    A comma follows every value, until a bracket takes its place.
    """
    gaps, gap_count = np.empty((len(wire) // 2, 4), np.int64), 0
    outer, depth = np.empty((len(table), 2), np.int64), 0
    out[0], size, at, end, row = _BRACE, 1, 0, len(wire), 0
    begun, failed, field_at, field_size = False, False, 0, 0
    while depth >= 0:
        number, start, stop = _entry(wire, at) if at < end else (-1, at, at)
        kind, given = table[row, KIND], number == table[row, NUMBER]
        if size + len(texts) + 64 + 4 * (stop - start) * (given and kind != MESSAGE) > len(out):
            return -1, gaps[:0]
        if given and not begun:
            field_at, field_size, begun = at, size, True
            size = _copy(texts, table[row, OPENING], table[row, CLOSING], out, size)
        if given and kind == MESSAGE:
            outer[depth, 0], outer[depth, 1], out[size] = row, end, _BRACE
            depth, size, begun = depth + 1, size + 1, False
            at, end, row = start, stop, table[row, INNER]
        elif given:
            after = -1 if failed else _value(kind, wire, start, stop, out, size)
            at, size, failed = stop, max(size, after), after < 0
        elif failed:
            gaps[gap_count] = field_size, row, field_at, at
            gap_count, out[field_size], size = gap_count + 1, _COMMA, field_size + 1
            row, begun, failed = row + 1, False, False
        else:
            column, last = CLOSING if begun else ABSENT, table[row, NUMBER] == 0
            first, past = table[row, column], table[row, column + 1]
            if (last or (begun and first < past)) and out[size - 1] == _COMMA:
                size -= 1
            size = _copy(texts, first, past, out, size)
            row, begun, depth = row + 1, last, depth - last
            if last and depth >= 0:
                at, row, end = end, outer[depth, 0], outer[depth, 1]
    return size - 1, gaps[:gap_count]


@compiled()
def _entry(wire: Codes, at: int) -> tuple[int, int, int]:
    """The number of the field that is there, and where its value starts and stops."""
    tag, start = _varint(wire, at)
    if tag & 7 == _DELIMITED:
        length, start = _varint(wire, start)
    elif tag & 7 == _VARINT:
        length = _varint(wire, start)[1] - start
    else:
        length = 8 if tag & 7 == _FIXED64 else 4
    return tag >> 3, start, start + length


@compiled()
def _varint(wire: Codes, at: int) -> tuple[int, int]:
    value, shift, more = 0, 0, True
    while more:
        byte = np.int64(wire[np.uint32(at)]).item()
        value, shift, at, more = value | (byte & 127) << shift, shift + 7, at + 1, byte > 127
    return value, at


@compiled()
def _copy(source: Codes, start: int, stop: int, out: Codes, size: int) -> int:
    for place in range(stop - start):
        out[np.uint32(size + place)] = source[np.uint32(start + place)]
    return size + stop - start


@compiled()
def _value(kind: int, wire: Codes, start: int, stop: int, out: Codes, size: int) -> int:
    """Like those below, gives the text's new size, or -1 to leave the field to `json_format`."""
    if kind == STRING:
        out[size], plain = _QUOTE, True
        for place in range(start, stop):
            byte = wire[np.uint32(place)]
            out[np.uint32(size + 1 + place - start)] = byte
            plain &= (byte >= _SPACE) & (byte != _QUOTE) & (byte != _BACKSLASH)
        size += stop - start + 3
        out[size - 2], out[size - 1] = _QUOTE, _COMMA
        return size if plain else -1
    if kind == FLOAT:  # one, or a packed list
        for place in range(start, stop, 4):
            bits = 0
            for each in range(4):
                bits |= np.int64(wire[place + each]).item() << 8 * each
            size = _float(np.uint32(bits).view(np.float32), out, size) if size >= 0 else -1
        return size
    if kind == TIME:
        return _time(wire, start, stop, out, size)
    value = 0 if kind == OTHER else _varint(wire, start)[0]
    if value <= 0:
        return -1
    if kind == INTEGER:
        return _digits(value, 1, _COMMA, out, size)
    for letter in _TRUE:
        out[size], size = letter, size + 1
    out[size] = _COMMA
    return size + 1


@compiled(error_model="numpy")
def _float(value: np.float32, out: Codes, size: int) -> int:
    """With the fewest digits, from six up, that read back as the same float."""
    magnitude = np.float64(abs(value))
    if not 1e-4 <= magnitude < 1e5:  # Within these, the products are exact.
        return -1
    out[size], decimals = _MINUS, 1
    while magnitude * _POWERS[decimals] < _POWERS[5]:
        decimals += 1
    while np.float32(np.rint(magnitude * _POWERS[decimals]) / _POWERS[decimals]) != abs(value):
        decimals += 1
    whole = int(magnitude)
    part = int(np.rint(magnitude * _POWERS[decimals]) - whole * _POWERS[decimals])
    while decimals > 1 and part % 10 == 0:
        part, decimals = part // 10, decimals - 1
    size = _digits(whole, 1, _POINT, out, size + int(value < 0))
    return _digits(part, decimals, _COMMA, out, size)


@compiled(error_model="numpy")
def _time(wire: Codes, at: int, end: int, out: Codes, size: int) -> int:
    seconds, nanos = 0, 0
    while at < end:
        number, start, at = _entry(wire, at)
        value = _varint(wire, start)[0]
        seconds, nanos = (value, nanos) if number == 1 else (seconds, value)
    if not (0 <= seconds < 10**11 and 0 <= nanos < 10**9):
        return -1
    # Years are counted from March of the year 0, so that a leap day comes last in its own.
    centuries, rest = divmod(4 * (seconds // 86_400 + 719_468) + 3, 146_097)
    years, rest = divmod(rest | 3, 1461)
    months, rest = divmod(rest // 4 * 5 + 2, 153)
    date = 100 * centuries + years + months // 10, (months + 2) % 12 + 1, rest // 5 + 1
    clock = seconds // 3600 % 24, seconds // 60 % 60, seconds % 60
    out[size], size, decimals = _QUOTE, size + 1, 9
    for place, part in enumerate(date + clock):
        size = _digits(part, 2, _IN_TIMES[place], out, size)
    while decimals and nanos % 1000 == 0:
        nanos, decimals = nanos // 1000, decimals - 3
    size = _digits(nanos, decimals, _ZULU, out, size) if decimals else size
    out[size - 1], out[size], out[size + 1] = _ZULU, _QUOTE, _COMMA
    return size + 2


@compiled(error_model="numpy")
def _digits(value: int, count: int, then: int, out: Codes, size: int) -> int:
    """At least `count` of them, and `then` one character."""
    while count < len(_POWERS) and value >= _POWERS[count]:
        count += 1
    for place in range(size + count - 1, size - 1, -1):
        out[np.uint32(place)], value = _ZERO + value % 10, value // 10
    out[size + count] = then
    return size + count + 1
