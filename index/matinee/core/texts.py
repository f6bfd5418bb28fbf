"""The limits on ids, and on other short texts that a caller sends."""

import re

from matinee.core.errors import InvalidRequestError, quoted

MAX_ID_LENGTH = 256
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def bounded(name: str, text: str, limit: int = MAX_ID_LENGTH) -> str:
    """`text`, if it is not too long."""
    if len(text) > limit:
        raise InvalidRequestError(f"{name} is over {limit:,} characters long")
    return text


def check_text(name: str, text: str, limit: int = MAX_ID_LENGTH) -> None:
    """For a text that will be stored."""
    bounded(name, text, limit)
    if not text.strip():
        raise InvalidRequestError(f"{name} is blank")
    if _CONTROL.search(text):
        raise InvalidRequestError(f"{name} {quoted(text)} has a control character")
