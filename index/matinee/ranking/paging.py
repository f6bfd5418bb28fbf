"""Page tokens. One lists the movies served so far, by id, so it outlives the model that made it."""

import binascii
import zlib
from base64 import b64decode

from matinee.core.errors import InvalidRequestError

DEPTH = 1000
"""Paging ends after this many movies."""

_URL_SAFE = bytes.maketrans(b"+/", b"-_")


def encode(movie_ids: list[str]) -> str:
    body = "\0".join(movie_ids).encode()
    return (
        binascii.b2a_base64(zlib.crc32(body).to_bytes(4) + body, newline=False)
        .translate(_URL_SAFE)
        .decode()
    )


def decode(token: str) -> list[str]:
    try:
        data = b64decode(token, b"-_", validate=True)
        movie_ids = data[4:].decode().split("\0")
    except (binascii.Error, ValueError):
        movie_ids = [""]
    if not all(movie_ids) or len(movie_ids) >= DEPTH or encode(movie_ids) != token:
        raise InvalidRequestError("malformed page_token: pass a next_page_token unchanged")
    return movie_ids
