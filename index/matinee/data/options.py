"""What the user says about files that cannot speak for themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from matinee.core.attribute_index import TYPES
from matinee.core.errors import DataError, quoted
from matinee.core.scale import Scale

type DateOrder = Literal["day-first", "month-first"]

NONE = "none"  # in place of a column: the file has none for that role
OTHERS = "attributes"  # in place of an attribute's name: every one that is not named
ROLES = (
    "user", "movie", "rating", "time", "event", "progress", "amount", "duration", "value",
    "movies.id", "title", "year", "genres", "available_from", "available_until",
    "users.id", "gender", "age", "occupation",
)  # fmt: skip
_NEVER_ATTRIBUTES = "user", "movie", "movies.id", "title", "year", "genres"


@dataclass(frozen=True)
class Options:
    columns: Mapping[str, str] = field(default_factory=dict)  # a name, or a place from 1, by role
    dates: DateOrder | None = None
    skip_bad_rows: bool = False
    event_kinds: Mapping[str, int] = field(default_factory=dict)  # by word
    scale: Scale | None = None
    unrated: float | None = None  # a rating that means watched, but not rated
    unseen: float | None = None  # one that means nothing at all
    attributes: Mapping[str, str] = field(default_factory=dict)  # a type, or NONE, by column
    encoding: str = ""  # of every text file; "" detects each one's

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise DataError(
                    f"--columns: {quoted(role)} is not a role; write ROLE=COLUMN, "
                    f"where ROLE is one of {', '.join(ROLES)}; or for a movie table's other "
                    f"columns NAME=TYPE, where TYPE is one of {', '.join(TYPES)} and {NONE}"
                )
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError, ValueError:
            raise DataError(
                f"--encoding: {quoted(self.encoding)} is unknown; try one such as cp1250"
            ) from None
        if self.dates not in (None, "day-first", "month-first"):
            raise DataError("--dates is either day-first or month-first")


def parse_columns(columns: str | Mapping[str, str | int]) -> tuple[dict[str, str], dict[str, str]]:
    """The columns of roles, and the types of attributes."""
    roles, attributes = {}, {}
    for name, choice in _entries(columns).items():
        # A movie table may have a "rating" or a "duration" of its own.
        if (choice in TYPES and name not in _NEVER_ATTRIBUTES) or (
            choice == NONE and name not in ROLES
        ):
            attributes[name.removeprefix("movies.")] = choice
        else:
            roles[name] = choice
    return roles, attributes


def _entries(columns: str | Mapping[str, str | int]) -> dict[str, str]:
    """From "user=who,movie=3", or from roles in the file's order, as in "movie,user,,time"."""
    if not isinstance(columns, str):
        return {role: str(column) for role, column in columns.items()}
    chosen = {}
    for place, entry in enumerate(columns.split(","), 1):
        role, named, column = map(str.strip, entry.partition("="))
        if role in chosen:
            raise DataError(f"--columns: {quoted(role)} is given twice")
        if entry.strip():
            chosen[role] = (column or NONE) if named else str(place)
    return chosen


def parse_scale(scale: str | tuple[float, float] | None) -> Scale | None:
    """From "1,5". Its ends are rounded as ratings are, so that a rating can reach them."""
    if scale is None:
        return None
    try:
        ends = [float(end) for end in (scale.split(",") if isinstance(scale, str) else scale)]
    except ValueError:
        ends = []
    if len(ends) != 2 or not -1e30 < ends[0] < ends[1] < 1e30:
        raise DataError("--scale is the lowest rating and then the highest, as in --scale 0.5,5")
    return Scale(*np.array(ends, np.float32).tolist())
