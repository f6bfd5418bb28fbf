"""What the user says about files that cannot speak for themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from matinee.core.errors import DataError, quoted

DateOrder: TypeAlias = Literal["day-first", "month-first"]

NONE = "none"  # in place of a column: the file has none for that role
ROLES = (
    "user", "movie", "rating", "time",
    "movies.id", "title", "year", "genres",
    "users.id", "gender", "age", "occupation",
)  # fmt: skip


@dataclass(frozen=True)
class Options:
    columns: Mapping[str, str] = field(default_factory=dict)  # a name, or a place from 1, by role
    dates: DateOrder | None = None
    skip_bad_rows: bool = False

    def __post_init__(self) -> None:
        for role in self.columns:
            if role not in ROLES:
                raise DataError(
                    f"--columns: {quoted(role)} is not a role; write ROLE=COLUMN, "
                    f"where ROLE is one of {', '.join(ROLES)}"
                )
        if self.dates not in (None, "day-first", "month-first"):
            raise DataError("--dates is either day-first or month-first")


def parse_columns(columns: str | Mapping[str, str | int]) -> dict[str, str]:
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
