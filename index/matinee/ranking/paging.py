"""Page tokens. One lists the movies served so far, by id, so it outlives the model that made it."""

import binascii
import zlib
from base64 import b64decode
from collections.abc import Sequence

from matinee.core.errors import InvalidRequestError

DEPTH = 1000
"""Paging ends after this many movies."""
MALFORMED = "malformed page_token: pass a next_page_token unchanged"

_URL_SAFE = bytes.maketrans(b"+/", b"-_")


def encode(served: Sequence[str], elsewhere: Sequence[str] = ()) -> str:
    """`elsewhere` are the movies in the other rows of a home page."""
    body = "\0".join([*served, "", *elsewhere] if elsewhere else served).encode()
    return (
        binascii.b2a_base64(zlib.crc32(body).to_bytes(4) + body, newline=False)
        .translate(_URL_SAFE)
        .decode()
    )


def decode(token: str) -> tuple[list[str], list[str]]:
    try:
        own, _, others = b64decode(token, b"-_", validate=True)[4:].decode().partition("\0\0")
    except binascii.Error, ValueError:
        own = others = ""
    served, elsewhere = own.split("\0"), others.split("\0") if others else []
    too_long = len(served) >= DEPTH or len(elsewhere) > DEPTH
    if not all(served) or too_long or encode(served, elsewhere) != token:
        raise InvalidRequestError(MALFORMED)
    return served, elsewhere
