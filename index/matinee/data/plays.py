"""The columns that say how much of a movie was played."""

import re

import numpy as np
from numpy.typing import NDArray

from matinee.core.arrays import Floats, Mask
from matinee.core.errors import DataError
from matinee.core.events import MAX_VALUE, Kind
from matinee.data.grid import Column, is_missing
from matinee.data.numerals import parse_numbers
from matinee.data.scales import MANY
from matinee.data.tables import Table

OVERRUN = 1.05  # Players report a little more than the whole.
_SECONDS = {"ms|milli.*": 1e-3, "s|secs?|seconds": 1, "mins?|minutes": 60, "h|hrs?|hours": 3600}
_CLOCK = r"^(?:0 days )?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$"


def read_plays(table: Table, role: str, rows: Mask) -> tuple[Kind, Floats]:
    """The progress, from 0 to 1, or the amount of each of the `rows`, or NaN where it has none."""
    values = _numbers(table, role, rows)
    if role == "amount" and "duration" in table:
        return Kind.PLAY, _share_of_duration(table, values, rows)
    if role == "amount":
        return Kind.AMOUNT, values
    given, where = values[rows & (values > 0)], f"{table.source}: {table.label(role)}"
    if role not in table.settled and len(given):
        table.settled[role] = _unit(table, role, given)
    elif role not in table.settled and role == "value" and np.sum(values == 0) >= MANY:
        raise DataError(f"{where} is 0 for every play; pass --columns value=none to leave it out")
    table.describe(role, unit := table.settled.get(role, "shares"))
    if unit == "amounts":
        return Kind.AMOUNT, values
    whole = 100 if unit == "percentages" else 1
    if unit != "ratios":
        over = values > whole * OVERRUN
        if over.sum() > max(len(given) / 50, 1):  # Skipping them would lose the longest plays.
            raise DataError(
                f"{where} was taken for {unit}, but many of its values are above {whole}; "
                "pass --columns amount=COLUMN, or put `percent` or `ratio` in its name"
            )
        table.refuse(role, over, f"is not a progress from 0 to {whole}")
    return Kind.PLAY, (values / whole).clip(max=1)


def _unit(table: Table, role: str, values: Floats) -> str:
    """By its name, and the bulk of its values, so that a stray one is a bad row."""
    usual, high = np.quantile(values, [0.5, 0.98], method="nearest")
    name = table.label(role).lower()
    if table.sample(role).str.endswith("%").any() or (
        re.search("%|pct|percent", name) and (high > OVERRUN or (values % 1 == 0).all())
    ):
        return "percentages"
    if "ratio" in name and usual < 10:
        return "ratios"  # which go past 1 with replays
    if usual <= OVERRUN:
        return "shares"
    if high <= 10:
        raise DataError(
            f"{table.source}: for plays, {table.label(role)} may hold ratings, amounts or "
            "percentages; pass --columns rating=COLUMN or amount=COLUMN, or name it `percent`"
        )
    return "amounts" if role == "value" and high > 100 * OVERRUN else "percentages"


def _share_of_duration(table: Table, watched: Floats, rows: Mask) -> Floats:
    lengths = _numbers(table, "duration", rows)
    units = [_seconds_in(table, role) for role in ("amount", "duration")]
    shares = watched / np.where(lengths > 0, lengths, np.nan)
    if units[0] and units[1]:
        shares *= units[0] / units[1]
    known = shares[rows & (shares > 0)]
    if len(known) and "duration" not in table.settled and not all(units):
        # Seconds beside minutes would make every play look finished, or abandoned.
        if np.median(known) > 3 or (len(known) >= 20 and known.max() < 0.1):
            raise DataError(
                f"{table.source}: {table.label('amount')} and {table.label('duration')} seem to "
                "have different units; put each one's in its name, as in watched_seconds and "
                "duration_minutes, or pass --columns duration=none"
            )
        table.settled["duration"] = "alike"
    # With no duration, a play that lasted no time at all is still known to have stopped.
    return np.where(watched == 0, 0, shares.clip(max=1))


def _seconds_in(table: Table, role: str) -> float | None:
    """How many seconds the column's unit is, if its name or its values say."""
    if table.sample(role).str.match(_CLOCK).any():
        return 1
    words = re.findall("[A-Z]?[a-z]+|[A-Z]+", table.label(role))
    units = (
        s for word in words for name, s in _SECONDS.items() if re.fullmatch(name, word.lower())
    )
    return next(units, None)


def _numbers(table: Table, role: str, rows: Mask) -> Floats:
    if (values := table.numbers(role)) is None:
        text, codes = table.distinct(role)
        numbers = _parse(text, grouped=role != "progress")
        unread = (np.isnan(numbers) & ~is_missing(text).to_numpy())[codes]
        table.refuse(role, unread & rows, "is not a number")
        values = numbers[codes]
    values[~rows] = np.nan
    table.refuse(role, (values < 0) | (values > MAX_VALUE), "is not a number from 0 up")
    return values


def _parse(text: Column, *, grouped: bool) -> NDArray[np.float64]:
    """With `grouped`, 1,234 is a count of thousands. 1:02:03 is a number of seconds."""
    text = (
        text.str.lower().replace({"true": "1", "false": "0"}).str.replace(r" ?%$", "", regex=True)
    )
    if grouped:  # as in 1.234,5 and 1 234,5
        european = text.str.fullmatch("[0-9]{1,3}([. \xa0\u202f][0-9]{3})+,[0-9]+")
        text = text.mask(
            european, text.str.replace(r"[^\d,]", "", regex=True).str.replace(",", ".")
        )
    if grouped and text.str.fullmatch(r"[^,]*|[1-9]\d{0,2}(,\d{3})+(\.\d+)?").all():
        text = text.str.replace(",", "")
    numbers = parse_numbers(text)
    if (clock := text.str.match(_CLOCK).to_numpy()).any():
        numbers[clock] = text[clock].str.extract(_CLOCK).astype(float).to_numpy() @ [3600, 60, 1]
    return numbers
