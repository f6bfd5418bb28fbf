"""Serialized messages merge when joined, so a reply can be made of parts that were kept."""

from functools import lru_cache

_MORE = 0x80
_DELIMITED = 2


def field(number: int, value: bytes) -> bytes:
    """A text or a serialized message, as the field with this number."""
    return _head(number, len(value)) + value


@lru_cache(4096)
def _head(number: int, size: int) -> bytes:
    return _varint(number << 3 | _DELIMITED) + _varint(size)


def _varint(value: int) -> bytes:
    return bytes([value]) if value < _MORE else bytes([value % _MORE | _MORE]) + _varint(value >> 7)
