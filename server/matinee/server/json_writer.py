"""From a serialized reply to its proto JSON, several times as fast as `json_format` alone."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import msgspec
import numpy as np
from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message

from matinee.core.memo import Memo
from matinee.v1 import recommender_pb2 as pb

MAX_MOVIE_BYTES = 2**23  # of the movies whose JSON is kept

type _Convert = Callable[[Any], object]

# Zeros and empty lists are kept, so that a caller can count on every key.
_by_protobuf = partial(
    json_format.MessageToDict,
    always_print_fields_with_no_presence=True,
    preserving_proto_field_name=True,
)
_movies = Memo[bytes, msgspec.Raw](
    lambda movie: msgspec.Raw(msgspec.json.encode(_by_protobuf(pb.Movie.FromString(movie)))),
    MAX_MOVIE_BYTES,
)
_SCALARS: dict[int, _Convert] = {
    Field.TYPE_INT64: str,
    Field.TYPE_FLOAT: lambda value: msgspec.Raw(str(np.float32(value))),  # in its fewest digits
}


def to_json(kind: type[Message], serialized: bytes) -> bytes:
    """Its numbers must be finite."""
    return msgspec.json.encode(_converter(kind.DESCRIPTOR)(kind.FromString(serialized)))


def is_ordinary(field: Any) -> bool:  # noqa: ANN401
    """Whether it is a message with no JSON form of its own, as maps and well-known types have."""
    inner = field.message_type
    return bool(inner and inner.file == field.file and not inner.GetOptions().map_entry)


@cache
def _converter(descriptor: Any) -> _Convert:  # noqa: ANN401
    if descriptor is pb.Movie.DESCRIPTOR:
        return lambda movie: _movies[movie.SerializeToString()]
    if any(
        field.message_type and field.message_type.GetOptions().map_entry
        for field in descriptor.fields
    ):
        return _by_protobuf
    fields = {each: (each.name, _of(each)) for each in descriptor.fields}
    unset = {field.name: _default(field) for field in fields}
    optional = [field.name for field in fields if field.has_presence]

    def convert(message: Message) -> dict[str, object]:
        found = unset.copy()  # which keeps the fields in order
        for field, value in message.ListFields():
            name, own = fields[field]
            found[name] = own(value) if own else value
        for name in optional:
            if found[name] is None:
                del found[name]
        return found

    return convert


def _default(field: Any) -> object:  # noqa: ANN401
    """None for a field that is left out when it is unset."""
    if field.has_presence:
        return None
    return own(field.default_value) if (own := _of(field)) else field.default_value


def _of(field: Any) -> _Convert | None:  # noqa: ANN401
    each = _of_value(field)
    if field.is_repeated:
        return (lambda values: list(map(each, values[:]))) if each else list
    return each


def _of_value(field: Any) -> _Convert | None:  # noqa: ANN401
    """For one of its values, if that needs any change."""
    if field.message_type:
        return _converter(field.message_type) if is_ordinary(field) else _by_protobuf
    if field.enum_type:
        return {each.number: each.name for each in field.enum_type.values}.get
    return _SCALARS.get(field.type)
