"""Requests and responses as proto JSON."""

import json
import re
from functools import cache
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message

from matinee.index.errors import InvalidRequestError, quoted
from matinee.server.rpcs import Rpc

MOST_VALUES = 200_000  # JSON is slow to read, so a body with more is refused unread

_KINDS = {
    Field.TYPE_STRING: ((str,), "a string"),
    Field.TYPE_BOOL: ((bool,), "true or false"),
    Field.TYPE_ENUM: ((str, int), "a name"),
    Field.TYPE_MESSAGE: ((str,), 'a time such as "2025-01-31T20:00:00Z"'),  # of Timestamp alone
}
_NUMBER = (int, float, str), "a number"


def request(rpc: Rpc, body: bytes) -> Message:
    if body.count(b",") >= MOST_VALUES:
        raise InvalidRequestError(f"the request has over {MOST_VALUES:,} values")
    try:
        fields = json.loads(body.decode("utf-8-sig").strip() or "{}", object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidRequestError(f"the request is not JSON: see {place}") from None
    except (ValueError, RecursionError):
        raise InvalidRequestError("the request is not ordinary JSON in UTF-8") from None
    message = rpc.request()
    _check(fields, message.DESCRIPTOR, "the request")
    try:
        return json_format.ParseDict(fields, message)
    except (json_format.ParseError, OverflowError) as error:  # a value that its field cannot hold
        names = re.findall(r"parse (\w+) field", str(error))[-1:] or ["the request"]
        raise InvalidRequestError(f"{names[0]} holds a value that is not valid for it") from None


def response(rpc: Rpc, serialized: bytes) -> bytes:
    """Zeros and empty lists are kept, so that a caller can count on every key."""
    fields = json_format.MessageToDict(
        rpc.response.FromString(serialized),
        always_print_fields_with_no_presence=True,
        preserving_proto_field_name=True,
    )
    return json.dumps(fields, separators=(",", ":")).encode()


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(fields := dict(pairs)) < len(pairs):
        raise InvalidRequestError("the request gives a field twice")
    return fields


def _check(fields: object, descriptor: Any, path: str) -> None:  # noqa: ANN401
    """protobuf would take `true` for a rating of 1, and words its errors in Python's terms."""
    if not isinstance(fields, dict):
        raise InvalidRequestError(f"{path} must be a JSON object")
    known = _fields(descriptor)
    for name, given in fields.items():
        if (field := known.get(name)) is None:
            names = ", ".join(descriptor.fields_by_name.keys()) or "none"
            raise InvalidRequestError(f"{path} has no field {quoted(name)}; its fields are {names}")
        if name != field.name and field.name in fields:
            raise InvalidRequestError(f"the request gives {field.name} twice")
        if given is None:
            continue
        if field.is_repeated and not isinstance(given, list):
            raise InvalidRequestError(f"{name} must be a list")
        kinds, wanted = _KINDS.get(field.type, _NUMBER)
        subject = f"each of {name}" if field.is_repeated else name
        for value in given if field.is_repeated else [given]:
            if field.message_type and field.message_type.name != "Timestamp":
                _check(value, field.message_type, subject)
            elif type(value) not in kinds:
                raise InvalidRequestError(f"{subject} must be {wanted}")
            elif (
                field.enum_type
                and isinstance(value, str)
                and value not in field.enum_type.values_by_name
            ):
                names = ", ".join(field.enum_type.values_by_name.keys())
                raise InvalidRequestError(f"{subject} must be one of {names}")


@cache
def _fields(descriptor: Any) -> dict[str, Any]:  # noqa: ANN401
    return {name: field for field in descriptor.fields for name in (field.name, field.json_name)}
