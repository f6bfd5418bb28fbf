"""What a movie's details may be. Files and RPCs both come here."""

import math
import re
from collections.abc import Mapping

from matinee.core.attribute_index import BUILT_IN, LIST, NUMBER, fold
from matinee.core.errors import InvalidRequestError, quoted
from matinee.core.movies import Attributes, Listing, encode_attributes
from matinee.core.texts import check_text

MAX_TITLE_LENGTH, MAX_GENRES = 1000, 50
MAX_ATTRIBUTES = 100  # different names, in the whole catalogue
MAX_NAME_LENGTH = 100
MAX_ATTRIBUTE_BYTES = 32 * 1024  # of one movie's attributes, as JSON
MAX_LIST_LENGTH = 1000

_SEPARATOR = re.compile("[|;,]")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # A text may have tabs and line breaks.


def check_listing(listing: Listing) -> None:
    _, title, year, genres, attributes, (start, end) = listing
    check_text("title", title, MAX_TITLE_LENGTH)
    if not 0 <= year <= 9999:
        raise InvalidRequestError(f"{year} is not a year")
    if len(genres) > MAX_GENRES:
        raise InvalidRequestError(f"it has {len(genres):,} genres, and the limit is {MAX_GENRES}")
    for genre in genres:
        check_text("a genre", genre)
    if start > end:
        raise InvalidRequestError("its licence window ends before it starts")
    if attributes:
        _check_values(attributes)


def check_names(names: list[str]) -> None:
    """Of one movie's attributes, or of a table's."""
    seen = set()
    for name in names:
        check_text("an attribute's name", name, MAX_NAME_LENGTH)
        if (folded := fold(name)) in BUILT_IN:
            raise InvalidRequestError(f"{quoted(name)} is a field of its own, and not an attribute")
        if folded in seen:
            raise InvalidRequestError(f"the attribute {quoted(name)} is given twice")
        seen.add(folded)


def check_types(attributes: Attributes, types: Mapping[str, str]) -> None:
    """A value of the wrong type would get past a condition, or fail one, in silence."""
    for name, value in attributes.items():
        kind = types.get(fold(name))
        if (kind == NUMBER) != isinstance(value, int | float) and kind:
            wanted = "a number" if kind == NUMBER else "text"
        elif kind == LIST and isinstance(value, str) and _SEPARATOR.search(value):
            wanted = "a list, and not one text with separators"
        else:
            continue
        raise InvalidRequestError(
            f"the attribute {quoted(name)} must be {wanted}, as for other movies"
        )


def check_name_count(count: int) -> None:
    if count > MAX_ATTRIBUTES:
        raise InvalidRequestError(
            f"the catalogue would have {count:,} attributes, and the limit is {MAX_ATTRIBUTES}"
        )


def _check_values(attributes: Attributes) -> None:
    if (size := len(encode_attributes(attributes))) > MAX_ATTRIBUTE_BYTES:
        largest = max(attributes, key=lambda name: len(str(attributes[name])))
        raise InvalidRequestError(
            f"its attributes take {size:,} bytes, and the limit is {MAX_ATTRIBUTE_BYTES:,}; "
            f"the largest is {quoted(largest)}"
        )
    for name, value in attributes.items():
        if isinstance(value, tuple) and len(value) > MAX_LIST_LENGTH:
            cause = f"lists {len(value):,} values, and the limit is {MAX_LIST_LENGTH:,}"
        elif isinstance(value, str | tuple):
            text = value if isinstance(value, str) else "".join(value)
            cause = "has a control character" if _CONTROL.search(text) else ""
        else:
            cause = "" if math.isfinite(value) else "is not a finite number"
        if cause:
            raise InvalidRequestError(f"the attribute {quoted(name)} {cause}")
