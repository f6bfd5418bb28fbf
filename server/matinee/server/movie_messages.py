"""A movie's details, to and from the wire."""

import math
from collections.abc import Iterable
from functools import partial

from google.protobuf import struct_pb2

from matinee.core.attribute_index import fold
from matinee.core.catalog import Catalog
from matinee.core.errors import InvalidRequestError, quoted
from matinee.core.memo import Memo, once_each
from matinee.core.movies import Attributes, Listing, Value
from matinee.server.timestamps import seconds, timestamp
from matinee.v1 import recommender_pb2 as pb

MAX_KEPT_BYTES = 2**22  # of the serialized movies of one kind


def message(listing: Listing, names: Iterable[str] | None = None) -> pb.Movie:
    """With the attributes that have these `names`, spelled as those are; or with all of them."""
    movie_id, title, year, genres, attributes, (start, end) = listing
    movie = pb.Movie(movie_id=movie_id, title=title, year=year, genres=genres)
    if start > -math.inf:
        movie.available_from_time.CopyFrom(timestamp(start))
    if end < math.inf:
        movie.available_until_time.CopyFrom(timestamp(end))
    if names is not None:
        own = {fold(name): value for name, value in attributes.items()} if names else {}
        attributes = {name: own[fold(name)] for name in names if fold(name) in own}
    if attributes:
        _write(attributes, movie.attributes)
    return movie


def serialized(catalog: Catalog, names: Iterable[str] | None, row: int) -> bytes:
    return message(catalog[row], names).SerializeToString()


def _kept(names: Iterable[str] | None, catalog: Catalog) -> Memo[int, bytes]:
    return Memo(partial(serialized, catalog, names), MAX_KEPT_BYTES)


plain, detailed = once_each(partial(_kept, ())), once_each(partial(_kept, None))
"""A catalogue's serialized movies by their rows: with no attributes, and with them all."""


def listing(movie: pb.Movie) -> Listing:
    has, attributes = movie.HasField, {}
    for name, given in movie.attributes.fields.items():
        if (value := _value(name, given)) not in ("", ()):
            attributes[name] = value
    window = (
        seconds(movie.available_from_time) if has("available_from_time") else -math.inf,
        seconds(movie.available_until_time) if has("available_until_time") else math.inf,
    )
    return Listing(movie.movie_id, movie.title, movie.year, tuple(movie.genres), attributes, window)


def _write(attributes: Attributes, struct: struct_pb2.Struct) -> None:
    """`Struct.update` takes three times as long."""
    fields = struct.fields
    for name, value in attributes.items():
        if isinstance(value, str):
            fields[name].string_value = value
        elif isinstance(value, tuple):
            add = fields[name].list_value.values.add
            for text in value:
                add(string_value=text)
        else:
            fields[name].number_value = value


def _value(name: str, given: struct_pb2.Value) -> Value:
    """Empty where it says nothing."""
    match given.WhichOneof("kind"):
        case "string_value":
            return given.string_value
        case "number_value":
            return given.number_value
        case "null_value" | None:
            return ""
        case "list_value":
            entries = given.list_value.values[:]
            if all(texts := tuple([each.string_value for each in entries])):
                return texts
            if all(each.HasField("string_value") for each in entries):
                return tuple(filter(None, texts))
    raise InvalidRequestError(
        f"the attribute {quoted(name)} is not text, a number or a list of text"
    )
