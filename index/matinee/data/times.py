"""Times as seconds since 1970. One with no zone is taken as UTC."""

import time

import numpy as np
import pandas as pd

from matinee.core.arrays import Rows, Times
from matinee.core.errors import DataError, quoted
from matinee.core.events import CLOCK_SKEW, TIMES
from matinee.data.grid import Column, is_missing
from matinee.data.numerals import as_floats, parse_numbers
from matinee.data.tables import Table

LOOKS_LIKE = r"\d{8,19}(\.\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}.*|.*[A-Za-z]{3}.*\b\d{4}\b.*"

MAX_ZONE = 14 * 3600  # seconds by which a time zone can be ahead of UTC

_ZONE = r"(?:Z|UTC|GMT|:\d\d(?:\.\d+)? ?[+-]\d\d:?(?:\d\d)?)$"
_UNITS = ("seconds", "milliseconds", "microseconds", "nanoseconds")
_UNIT_LIMITS = (2.6e11, 2.6e14, 2.6e17)  # past the year 9999 in one unit, but only 1978 in the next
_SERIAL_DAYS = (20_000, 80_000)  # 1954 to 2119, in a spreadsheet's count of days
_SERIAL_1970 = 25_569
_EARLIEST_NUMBER = 1e8  # seconds: 1973
_COMPACT = {"%Y%m%d": 1e4, "%Y%m%d%H%M": 1e8, "%Y%m%d%H%M%S": 1e10}  # with a year's place value
_YEAR_LAST = r"^(\d\d?)([-/.]) ?(\d\d?)[-/.] ?(\d{4}|\d\d)\b(.*)"
_YEAR_FIRST = r"^(\d{4})[/.年](\d\d?)[/.月](\d\d?)日?"
_NAMED_MONTH = r"(?i)(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DAY_AND_YEAR = r"\D*\d\d?[^\d:]+(\d\d[^:]|\d\d$|.*\d{4})|\d{4}"
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def read_times(table: Table) -> Times:
    times, how = _parse(table, "time")
    table.describe("time", how)
    # A date with no zone is taken as UTC, but may have been written in one that is ahead of it.
    zoneless = "1970" not in how and not table.sample("time").str.contains(_ZONE).any()
    latest = time.time() + CLOCK_SKEW + MAX_ZONE * zoneless
    table.refuse("time", times > latest, "is in the future")
    return times


def read_window_end(table: Table, role: str, unset: float) -> Times:
    """One end of each licence window. A date with no time of day is the start of that day."""
    if role not in table:
        return np.full(len(table.good), unset)
    times, how = _parse(table, role)
    table.describe(role, how)
    if "1970" in how:  # A year, a count of days or a 0 would pass for a licence that has ended.
        table.refuse(role, times < _EARLIEST_NUMBER, "is not a time; leave it blank for no limit")
    table.refuse(role, (times < TIMES[0]) | (times >= TIMES[1]), "is not a time")
    return np.where(np.isnan(times), unset, times.round(3))


def _parse(table: Table, role: str) -> tuple[Times, str]:
    if (moments := table.moments(role)) is not None:
        return _since_epoch(pd.to_datetime(moments, utc=True)), "dates"
    numbers = table.numbers(role)
    if numbers is None and (text := table.text(role)).str.isdecimal().all():
        # The common case, and too many different values to be worth finding.
        numbers = as_floats(text) if text.str.isascii().all() else None
    if numbers is not None:
        given = ~np.isnan(numbers)
        times, how = _from_numbers(numbers)
        table.refuse(role, given & ~np.isfinite(times), "is not a time")
    else:
        values, codes = table.distinct(role)
        times, how = _from_numbers(parse_numbers(values))
        unset = is_missing(values) | values.str.startswith("0000-00-00")  # as MySQL has it
        written = np.isnan(times) & ~unset.to_numpy()
        if written.any():
            dates, how = _year_first(table, values.where(written, ""), codes)
            times[written] = _from_dates(dates[written])
        table.refuse(role, (written & ~np.isfinite(times))[codes], "is not a time")
        times = times[codes]
    return times, how


def _from_numbers(numbers: Times) -> tuple[Times, str]:
    """Overwrites `numbers`, which may be most of the memory in use."""
    known = numbers > 0
    if not known.any():
        return numbers, "seconds since 1970"
    low, high = numbers.min(where=known, initial=np.inf), numbers.max(where=known, initial=0)
    if _SERIAL_DAYS[0] <= low and high <= _SERIAL_DAYS[1]:
        return np.round((numbers - _SERIAL_1970) * 86_400), "a spreadsheet's days"
    for form, year in _COMPACT.items():
        if 1950 * year <= low and high < 2100 * year:
            digits = pd.Series(numbers).round().astype("Int64").astype("str")
            dates = _seconds(digits, form)
            if np.isfinite(dates[known]).all():
                return dates, "dates without separators"
    for _ in _UNIT_LIMITS:
        numbers[numbers >= _UNIT_LIMITS[0]] /= 1000
    numbers[(numbers >= _UNIT_LIMITS[0]) | (numbers <= -_UNIT_LIMITS[0])] = np.nan
    return numbers, f"{_UNITS[np.searchsorted(_UNIT_LIMITS, high, 'right')]} since 1970"


def _year_first(table: Table, dates: Column, codes: Rows) -> tuple[Column, str]:
    """Rewrite dates such as 31/12/2020, in the one order that the whole column supports."""
    dates = dates.str.replace(_YEAR_FIRST, r"\1-\2-\3", regex=True)
    parts = dates[dates.str.match(_YEAR_LAST)].str.extract(_YEAR_LAST)
    if parts.empty:
        return dates, "dates"
    first, second, year = (parts[group].astype(int) for group in (0, 2, 3))
    order = table.options.dates or table.settled.get("dates")
    if order is None:
        # Nobody writes the month first with dots.
        day_first, month_first = (first > 12).any() or (parts[1] == ".").all(), (second > 12).any()
        if day_first == month_first and (first != second).any():
            value = parts.index[first != second][0]
            raise DataError(
                f"{table.place(int(np.argmax(codes == value)))}: the column does not settle "
                f"whether {quoted(dates[value])} has the day or the month first; "
                "pass --dates day-first or --dates month-first"
            )
        order = "day-first" if day_first else "month-first"
        if day_first != month_first:
            table.settled["dates"] = order
    day, month = (first, second) if order == "day-first" else (second, first)
    year += np.select([year < 69, year < 100], [2000, 1900])  # as POSIX reads two digits
    iso = year.astype(str) + "-" + month.astype(str) + "-" + day.astype(str) + parts[4]
    dates.loc[parts.index] = iso
    return dates, f"dates, {order}"


def _from_dates(dates: Column) -> Times:
    times = _seconds(dates.where(dates.str.match(r"\d{4}")), "ISO8601")
    # The lenient parser would swap a month above 12 with the day, and make up a missing date.
    named = dates.str.contains(_NAMED_MONTH) & dates.str.match(_DAY_AND_YEAR)
    safe = named | dates.str.match(r"\d{4}-(0?[1-9]|1[0-2])-\d")
    rest = np.isnan(times) & safe.to_numpy()
    # It would also take JavaScript's GMT+0100 for an hour behind, as POSIX does.
    offsets = dates[rest].str.replace(r"(?:GMT|UTC) ?([+-][\d:]+)( \(.*\))?$", r"\1", regex=True)
    times[rest] = _seconds(offsets, "mixed")
    return times


def _seconds(dates: Column, form: str) -> Times:
    return _since_epoch(pd.to_datetime(dates, format=form, utc=True, errors="coerce"))


def _since_epoch(moments: pd.Series[pd.Timestamp]) -> Times:
    return np.array((moments - _EPOCH).dt.total_seconds(), dtype=np.float64)
