"""Requests and responses as proto JSON."""

import json
import textwrap

from google.protobuf import json_format
from google.protobuf.message import Message

from matinee.index.errors import InvalidRequestError
from matinee.server.rpcs import Rpc

MOST_VALUES = 200_000  # JSON is slow to read, so a body with more is refused unread


def request(rpc: Rpc, body: bytes) -> Message:
    if body.count(b",") >= MOST_VALUES:
        raise InvalidRequestError(f"the request has over {MOST_VALUES:,} values")
    try:
        text = body.decode("utf-8-sig").strip() or "{}"
    except UnicodeError:
        raise InvalidRequestError("the request is not UTF-8") from None
    if not text.startswith("{"):
        raise InvalidRequestError("the request must be a JSON object")
    try:
        return json_format.Parse(text, rpc.request())
    except json_format.ParseError as error:
        raise InvalidRequestError(textwrap.shorten(str(error)[:1000], 500)) from None


def response(rpc: Rpc, serialized: bytes) -> bytes:
    """Zeros and empty lists are kept, so that a caller can count on every key."""
    fields = json_format.MessageToDict(
        rpc.response.FromString(serialized),
        always_print_fields_with_no_presence=True,
        preserving_proto_field_name=True,
    )
    return json.dumps(fields, separators=(",", ":")).encode()
