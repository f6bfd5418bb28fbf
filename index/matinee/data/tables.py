"""A grid whose columns have roles, and the report of how it was read."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from matinee.core.arrays import Mask, Rows
from matinee.core.errors import DataError, quoted
from matinee.data.columns import Layout
from matinee.data.formats import Tabular, read_grid
from matinee.data.grid import (
    NULLS,
    SAMPLE,
    Column,
    EmptyError,
    Grid,
    ShapeError,
    as_text,
    check_unpacked_size,
    spell,
)
from matinee.data.options import Options

type Ids = pd.Categorical[str]
type Flags = pd.Series[bool] | Mask

_CONTROL = r"[\x00-\x1f]"
_ROUNDED = r"\d[.,]\d+[eE]\+\d+|\d[eE]\+\d+"


@dataclass(frozen=True)
class ReadReport:
    """How one file was read."""

    source: str
    columns: dict[str, str]  # by role
    notes: list[str]
    skipped: int
    first_fault: str = ""  # of the rows that were skipped

    def lines(self) -> list[str]:
        roles = ", ".join(f"{role} = {column}" for role, column in self.columns.items())
        skipped = [f"skipped {self.skipped:,}, starting with {self.first_fault}"] * bool(
            self.skipped
        )
        return [f"{self.source}: {roles}", *(f"  {note}" for note in self.notes + skipped)]

    def unusable(self) -> DataError:
        """For a table with no good row."""
        if self.skipped:
            return DataError(f"{self.source}, {self.first_fault}; no row can be read")
        return EmptyError(f"{self.source}: has no rows")


def locate(file: Tabular, layout: Layout, options: Options) -> tuple[Grid, dict[str, int]]:
    """The file's cells, and the column of each role that it has."""
    grid = read_grid(file, lambda name: layout.recognizes(name, options.columns), options.encoding)
    check_shape(grid, file, layout, options)
    return grid, layout.places(grid, options.columns)


def check_shape(grid: Grid, file: Tabular, layout: Layout, options: Options) -> None:
    if grid.cells.empty and not grid.faults:
        raise EmptyError(f"{grid.source}: has a header but no rows")
    if grid.header is None and not isinstance(file, pd.DataFrame) and (doubt := _doubt(grid)):
        doubt = f"{grid.unit} {grid.cells.index[0]}: may be {doubt}"
        if not any(role in layout.names for role in options.columns):
            order = ",".join(list(layout.names)[: min(grid.width, 4)])
            raise ShapeError(
                f"{grid.source}, {doubt}; delete it, or if it is data, "
                f"give the order, as in --columns {order}"
            )
        grid.notes.append(f"{doubt}, but is read as data")


def _doubt(grid: Grid) -> str:
    """What else the first row of a file with no header may be."""
    first = list(map(spell, grid.cells.head(1).to_numpy().flat))
    counting = list(map(str, range(grid.width)))
    if first in (counting, ["", *counting[:-1]]):  # the second has an index column
        return "the header that pandas writes for unnamed columns"
    numbered = grid.sample(0).str.contains(r"\d").tolist()
    if grid.separator == " " and len(numbered) > 1 and not numbered[0] and all(numbered[1:]):
        return "a title, as it starts with a word where the other rows have numbers"
    return ""


def require(grid: Grid, places: Mapping[str, int], *roles: str) -> None:
    if absent := [role for role in roles if role not in places]:
        raise ShapeError(
            f"{grid.source}: found no {' or '.join(absent)} column among {grid.labels()}; "
            f"pass --columns {','.join(f'{role}=COLUMN' for role in absent)}, or add it to the file"
        )


class Table:
    """Text by role, without blank rows. Readers `refuse` bad values, then keep the `good` rows."""

    def __init__(
        self,
        grid: Grid,
        places: Mapping[str, int],
        options: Options,
        settled: dict[str, str] | None = None,
    ) -> None:
        """Takes the columns out of `grid`, so that a large one is not held twice.

        The pieces of one table share `settled`: what the first to tell has shown of a column.
        """
        self.source, self.options, self._places = grid.source, options, places
        self.settled = {} if settled is None else settled
        self._unit, self._faults = grid.unit, list(grid.faults)
        self._labels = {role: grid.label(place) for role, place in places.items()}
        self._skipped = len(grid.faults)
        unused = [place for place in range(grid.width) if place not in places.values()]
        self._notes = grid.notes + ([f"not used: {grid.labels(unused)}"] if unused else [])
        if grid.header is None:
            self.note("has no header, so its columns were taken by position")

        blank = np.ones(len(grid.cells), dtype=bool)
        repeats_header = np.full(len(grid.cells), grid.header is not None)
        self._nested = {
            role: grid.cells[place].map(pd.api.types.is_list_like)
            for role, place in places.items()
            if grid.cells[place].dtype == object
        }
        columns = {}
        for place in set(places.values()):
            columns[place] = grid.cells[place]
            del grid.cells[place]
            check_unpacked_size(columns[place], f"{grid.source}: {grid.label(place)}")
            if _typed(columns[place]):  # As text, it would take many times as long.
                blank &= columns[place].isna().to_numpy()
                repeats_header[:] = False
                continue
            columns[place] = as_text(columns[place])
            pa.default_memory_pool().release_unused()
            blank &= (columns[place] == "").to_numpy()
            if grid.header and repeats_header.any():
                repeats_header &= (columns[place] == grid.header[place]).to_numpy()
        for place in unused:
            blank[blank] = (as_text(grid.cells[place][blank]) == "").to_numpy()
        self._columns = {role: columns[place] for role, place in places.items()}
        self._lines = grid.cells.index
        self.good: Mask = ~(blank | repeats_header)

    def __contains__(self, role: str) -> bool:
        return role in self._columns

    def label(self, role: str) -> str:
        return self._labels[role]

    def nested(self, role: str) -> bool:
        """Whether the file itself holds lists in the column."""
        return role in self._nested and bool(self._nested[role].any())

    def shares_column(self, role: str) -> bool:
        """With a role other than `value`, which any may share."""
        others = (place for other, place in self._places.items() if other not in (role, "value"))
        return self._places[role] in others

    def text(self, role: str) -> Column:
        """Empty strings, if no column has the role."""
        if role not in self:
            return pd.Series("", self._lines, dtype="str")
        if _typed(self._columns[role]):
            self._columns[role] = as_text(self._columns[role])
        return self._columns[role]

    def sample(self, role: str) -> Column:
        return as_text(self._columns[role].head(SAMPLE))

    def numbers(self, role: str) -> NDArray[np.float64] | None:
        """A copy of a column that the file itself holds as numbers."""
        if (column := self._columns[role]).dtype.kind not in "iuf":
            return None
        return np.array(column.to_numpy(np.float64, na_value=np.nan))

    def moments(self, role: str) -> pd.Series[pd.Timestamp] | None:
        """A column that the file itself holds as times."""
        return self._columns[role] if self._columns[role].dtype.kind == "M" else None

    def distinct(self, role: str) -> tuple[Column, Rows]:
        """The column's different values, and which of them each row has: parse each only once."""
        codes, values = self._columns[role].factorize(use_na_sentinel=False)
        pa.default_memory_pool().release_unused()
        return as_text(pd.Series(values)), codes.astype(np.int32)

    def ids(self, role: str) -> Ids:
        if role in self._nested:
            self.refuse(role, self._nested[role], "is a list or an object, not one id")
        values, codes = self.distinct(role)
        for bad, cause in (
            (values.isin(NULLS), "is missing"),
            (values.str.contains(_CONTROL), "has a control character"),
            (
                values.str.fullmatch(_ROUNDED),
                "was rounded by a spreadsheet or a float; save ids as text",
            ),
        ):
            if bad.any():
                self.refuse(role, bad.to_numpy()[codes], cause)
        if values.str.endswith(".0").any() and values.str.fullmatch(r"-?\d+\.0|").all():
            self.describe(role, "integers, without their .0")  # One empty cell makes pandas add it.
            self._columns[role] = self.text(role).str.removesuffix(".0")
            values = values.str.removesuffix(".0")
        return pd.Categorical.from_codes(codes, pd.Index(values))

    def refuse(self, role: str, bad: Flags, cause: str) -> None:
        rows = np.flatnonzero(np.asarray(bad) & self.good)
        if len(rows):
            value = as_text(self._columns[role].iloc[rows[:1]]).iloc[0]
            fault = f"{quoted(value)} {cause}" if value else "is missing"
            self._faults.append((self._lines[rows[0]], f"{role} {fault}"))
            self._skipped += len(rows)
            self.good[rows] = False

    def refuse_row(self, row: int, cause: str) -> None:
        self._faults.append((self._lines[row], cause))
        self._skipped += 1
        self.good[row] = False

    def check_listing(self, key: str, *roles: str) -> None:
        """A row may be repeated, but an id may not be described in two ways."""
        self.ids(key)
        self.refuse(key, self.text(key).str.fullmatch("(?i)(grand )?totals?:?"), "is not an id")
        rows = pd.DataFrame({role: self.text(role) for role in (key, *roles)})[self.good]
        conflicts = np.zeros_like(self.good)
        conflicts[self.good] = rows[key].duplicated() & ~rows.duplicated()
        self.refuse(key, conflicts, "is listed twice, with different details")

    def first_rows(self, key: str) -> Rows:
        """The first good row of each id."""
        return np.flatnonzero(self.good)[~self.text(key)[self.good].duplicated().to_numpy()]

    def place(self, row: int) -> str:
        return f"{self.source}, {self._unit} {self._lines[row]}"

    def note(self, text: str) -> None:
        self._notes.append(text)

    def describe(self, role: str, how: str) -> None:
        self._labels[role] += f" ({how})"

    def describe_apart(self, heading: str, descriptions: Mapping[str, str]) -> None:
        """On a line of their own, by role."""
        each = [f"{self._labels.pop(role)} ({how})" for role, how in descriptions.items()]
        self._notes += [f"{heading}: {', '.join(each)}"] * bool(each)

    def describe_together(self, roles: list[str], role: str) -> None:
        first, *_, last = [self._labels.pop(each) for each in roles]
        self._labels[role] = f"{len(roles)} flags, {first} to {last}"

    def report(self, *, whole: bool = True) -> ReadReport:
        """Raise for the first bad row, unless they may be skipped, or if the `whole` is bad."""
        line, cause = min(self._faults, default=(0, ""))
        first = f"{self._unit} {line}: {cause}" if cause else ""
        report = ReadReport(self.source, self._labels, self._notes, self._skipped, first)
        if whole and not self.good.any():
            raise report.unusable()
        if self._faults and not self.options.skip_bad_rows:
            raise DataError(
                f"{self.source}, {first}; fix it, or pass --skip-bad-rows "
                f"to leave out {self._skipped:,} in all"
            )
        return report


def _typed(column: pd.Series) -> bool:
    return column.dtype.kind in "iufM"
