"""Requests and responses as proto JSON."""

import json
from functools import cache
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message

from matinee.core.errors import InvalidRequestError
from matinee.server.rpcs import Rpc

MAX_VALUES = 200_000  # JSON is slow to read, so a body with more is refused unread

MAX_CAUSE = 400  # characters of protobuf's own message, which may quote any amount of the request


def request(rpc: Rpc, body: bytes | bytearray) -> Message:
    if body.count(b",") >= MAX_VALUES:
        raise InvalidRequestError(f"the request has over {MAX_VALUES:,} values")
    try:
        fields = json.loads(body.decode("utf-8-sig").strip() or "{}", object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InvalidRequestError(f"the request is not JSON: see {place}") from None
    except (ValueError, RecursionError):
        raise InvalidRequestError("the request is not ordinary JSON in UTF-8") from None
    message = rpc.request()
    try:
        _refuse_guesses(fields, message.DESCRIPTOR, "the request")
        return json_format.ParseDict(fields, message)
    except (json_format.ParseError, OverflowError) as error:
        cause = " ".join(str(error).split())[:MAX_CAUSE].rstrip(".")
        raise InvalidRequestError(cause) from None
    except SystemError:  # what protobuf raises for a name with half of a surrogate pair
        raise InvalidRequestError("the request has a name that is not Unicode text") from None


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


def _refuse_guesses(fields: object, descriptor: Any, subject: str) -> None:  # noqa: ANN401
    """What ParseDict would misread: `[]` as no filter, `true` as a rating of 1, and the like."""
    if not isinstance(fields, dict):
        raise InvalidRequestError(f"{subject} must be a JSON object")
    for name, given in fields.items():
        if given is None or (field := _fields(descriptor).get(name)) is None:
            continue
        if name != field.name and field.name in fields:
            raise InvalidRequestError(f"the request gives {field.name} twice")
        inner = field.message_type
        if inner and (inner.file != descriptor.file or inner.GetOptions().map_entry):
            continue  # Maps and the well-known types have JSON forms of their own.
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
