"""Reading requests from proto JSON."""

import json
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from matinee.core.errors import InvalidRequestError
from matinee.server.json_writer import is_ordinary
from matinee.server.rpcs import Rpc

MAX_VALUES = 200_000  # JSON is slow to read, so a body with more is refused unread

MAX_CAUSE = 400  # characters of protobuf's own message, which may quote any amount of the request

type _Readers = dict[str, tuple[str, type, Callable[[Any], object] | None]]
"""For each key: its field's name, the type that it usually has, and what converts that."""

_TYPES = {Field.TYPE_STRING: str, Field.TYPE_BOOL: bool, Field.TYPE_INT32: int}
_MAX_FLOAT = 3.4e38


def request(rpc: Rpc, body: bytes | bytearray) -> Message:
    if body.count(b",") >= MAX_VALUES:
        raise InvalidRequestError(f"the request has over {MAX_VALUES:,} values")
    try:
        fields = json.loads(body.decode("utf-8-sig").strip() or "{}", object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidRequestError(f"the request is not JSON: see {place}") from None
    except ValueError, RecursionError:
        raise InvalidRequestError("the request is not ordinary JSON in UTF-8") from None
    with suppress(KeyError, TypeError, ValueError, OverflowError):
        return rpc.request(**_arguments(_readers(rpc.request.DESCRIPTOR), fields))
    message = rpc.request()
    try:
        _refuse_guesses(fields, message.DESCRIPTOR, "the request")
        return json_format.ParseDict(fields, message)
    except (json_format.ParseError, OverflowError) as error:
        cause = " ".join(str(error).split())[:MAX_CAUSE].rstrip(".")
        raise InvalidRequestError(cause) from None
    except SystemError:  # what protobuf raises for a name with half of a surrogate pair
        raise InvalidRequestError("the request has a name that is not Unicode text") from None


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(fields := dict(pairs)) < len(pairs):
        raise InvalidRequestError("the request gives a field twice")
    return fields


def _arguments(readers: _Readers, fields: object) -> dict[str, Any]:
    """For a message's constructor, which is many times faster than ParseDict.

    Raises at anything unusual, right or wrong, and so leaves that request to ParseDict.
    """
    if not isinstance(fields, dict):
        raise TypeError
    arguments = {}
    for key, given in fields.items():
        name, usual, convert = readers[key]
        if name in arguments or not (type(given) is usual or (usual, type(given)) == (float, int)):
            raise TypeError
        arguments[name] = convert(given) if convert else given
    return arguments


@cache
def _readers(descriptor: Any) -> _Readers:  # noqa: ANN401
    readers: _Readers = {}
    for key, field in _fields(descriptor).items():
        if reader := _reader(field):
            each = list, partial(_each, *reader)
            readers[key] = field.name, *(each if field.is_repeated else reader)
    return readers


def _reader(field: Any) -> tuple[type, Callable[[Any], object] | None] | None:  # noqa: ANN401
    if is_ordinary(field):
        return dict, partial(_arguments, _readers(field.message_type))
    if field.message_type is Timestamp.DESCRIPTOR:
        return str, _time
    if field.enum_type:
        return str, {value.name: value.number for value in field.enum_type.values}.__getitem__
    if field.type in (Field.TYPE_FLOAT, Field.TYPE_DOUBLE):
        return float, _number
    return (_TYPES[field.type], None) if field.type in _TYPES else None


def _each(usual: type, convert: Callable[[Any], object] | None, given: list[object]) -> object:
    if not {usual}.issuperset(map(type, given)):
        raise TypeError
    return list(map(convert, given)) if convert else given


def _time(given: str) -> Timestamp:
    (time := Timestamp()).FromJsonString(given)
    return time


def _number(given: float) -> float:
    if not abs(given) < _MAX_FLOAT:
        raise ValueError
    return given


def _refuse_guesses(fields: object, descriptor: Any, subject: str) -> None:  # noqa: ANN401
    """What ParseDict would misread: `[]` as no filter, `true` as a rating of 1, and the like."""
    if not isinstance(fields, dict):
        raise InvalidRequestError(f"{subject} must be a JSON object")
    for name, given in fields.items():
        if given is None or (field := _fields(descriptor).get(name)) is None:
            continue
        if name != field.name and field.name in fields:
            raise InvalidRequestError(f"the request gives {field.name} twice")
        if (inner := field.message_type) and not is_ordinary(field):
            continue
        for value in given if field.is_repeated and isinstance(given, list) else [given]:
            if inner:
                _refuse_guesses(value, inner, f"each of {name}" if field.is_repeated else name)
            elif isinstance(value, bool) and field.type != Field.TYPE_BOOL:
                raise InvalidRequestError(f"{name} cannot be {json.dumps(value)}")
            elif isinstance(value, int | float) and field.type == Field.TYPE_STRING:
                raise InvalidRequestError(
                    f"{name} takes strings: put {value} in quotes"[:MAX_CAUSE]
                )
            elif (enum := field.enum_type) and not (
                isinstance(value, int) or value in [*enum.values_by_name]
            ):
                raise InvalidRequestError(f"{name} must be one of {', '.join(enum.values_by_name)}")


@cache
def _fields(descriptor: Any) -> dict[str, Any]:  # noqa: ANN401
    return {name: field for field in descriptor.fields for name in (field.name, field.json_name)}
