"""What each row of a table of events says: its kind, and its rating, progress or amount."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from matinee.core.arrays import Codes, Floats, Mask, Rows
from matinee.core.errors import DataError, quoted
from matinee.core.events import Kind
from matinee.data.grid import Column, is_missing
from matinee.data.kinds import BY_PROGRESS, IGNORED, MEANINGS, UNSTATED, kinds_of
from matinee.data.numerals import parse_numbers
from matinee.data.tables import Table

OVERRUN = 1.05  # Players report a little more than the whole.
_THUMBS = {
    **dict.fromkeys(("up", "thumbs up", "like", "liked", "yes", "y", "true", "t", "👍"), "1"),
    **dict.fromkeys(("down", "thumbs down", "dislike", "disliked", "no", "n", "false", "f"), "0"),
    "👎": "0",
}
_SECONDS = {"ms|milli.*": 1e-3, "s|secs?|seconds": 1, "mins?|minutes": 60, "h|hrs?|hours": 3600}
_CLOCK = r"^(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$"


def read_values(table: Table) -> tuple[Codes, Floats, Counter[tuple[str, str]]]:
    """Each row's kind and value, and how many rows of each word were given each meaning."""
    size = len(table.good)
    words, codes = [""], np.zeros(size, np.int32)
    kinds = np.full(size, UNSTATED, np.uint8)
    if "event" in table:
        text, codes = table.distinct("event")
        text = text.where(np.bincount(codes, table.good, len(text)) > 0, "")
        place = f"{table.source}: {table.label('event')}"
        words, kinds = text.tolist(), kinds_of(text, table.options.event_kinds, place)[codes]

    values = np.full(size, np.nan, np.float32)
    if role := next((role for role in ("rating", "value") if role in table), None):
        # A play's own rating counts too, unless that column also holds something else for plays.
        on_plays = role == "rating" and not table.shares_column(role)
        rows = np.isin(kinds, (UNSTATED, Kind.RATE, Kind.PLAY) if on_plays else Kind.RATE)
        values = _ratings(table, role, rows)
        kinds[~np.isnan(values)] = Kind.RATE
    if "event" in table:
        table.refuse("event", (kinds == Kind.RATE) & np.isnan(values), "has no rating")
        table.refuse("event", kinds == UNSTATED, "is missing")
    kinds[kinds == UNSTATED] = Kind.PLAY

    for role in ("progress", "amount", "value"):
        rows = (kinds == Kind.PLAY) & np.isnan(values) & table.good
        if role in table and rows.any():
            kind, measured = _plays(table, role, rows)
            rows &= ~np.isnan(measured)
            kinds[rows], values[rows] = kind, measured[rows]
    return kinds, values, _meanings(words, codes[table.good], kinds[table.good], values[table.good])


def _ratings(table: Table, role: str, rows: Mask) -> Floats:
    options = table.options
    if (values := table.numbers(role)) is None:
        text, codes = table.distinct(role)
        text = text.str.lower().where(np.bincount(codes, rows & table.good, len(text)) > 0, "")
        numbers = parse_numbers(text.str.replace(r" ?(stars?|%)$", "", regex=True))
        thumbs = text.str.replace(r"[_-]", " ", regex=True).map(_THUMBS).astype("str")
        if np.isnan(numbers).all() and thumbs.notna().any():
            table.settled["thumbs"], (low, high) = "yes", options.scale or (0, 1)
            numbers = low + parse_numbers(thumbs) * (high - low)
        table.refuse(
            role, (np.isnan(numbers) & ~is_missing(text).to_numpy())[codes], "is not a number"
        )
        grouped = text.str.fullmatch(r"[1-9]\d{0,2},\d{3}")
        if grouped.any() and grouped.equals(text.str.contains(",")):
            table.refuse(role, grouped.to_numpy()[codes], "may be thousands; write it with a dot")
        values = numbers[codes]
    ratings = np.where(rows, values, np.nan).astype(np.float32)
    table.refuse(role, np.isinf(ratings), "is not a number")
    if options.unrated is not None:
        ratings[ratings == np.float32(options.unrated)] = np.nan
    if options.unseen is not None:
        table.good[ratings == options.unseen] = False
    if scale := options.scale:
        cause = f"is off the scale, {scale} (--scale LOW,HIGH gives another)"
        table.refuse(role, (ratings < scale.low) | (ratings > scale.high), cause)
    return ratings


def _plays(table: Table, role: str, rows: Mask) -> tuple[Kind, Floats]:
    """The progress, from 0 to 1, or the amount of each of the `rows`, or NaN where it has none."""
    values = _numbers(table, role, rows)
    if role == "amount" and "duration" in table:
        return Kind.PLAY, _share_of_duration(table, values, rows)
    if role != "amount" and (given := values[rows & (values > 0)]).size:
        unit = table.settled[role] = table.settled.get(role) or _unit(table, role, given)
        table.describe(role, unit)
    if role == "amount" or table.settled.get(role) == "amounts":
        return Kind.AMOUNT, values
    if percent := table.settled.get(role) == "percentages":
        values /= 100
    table.refuse(role, values > OVERRUN, f"is not a progress from 0 to {100 if percent else 1}")
    return Kind.PLAY, values.clip(max=1)


def _unit(table: Table, role: str, values: Floats) -> str:
    """By the bulk of the values, so that a stray one is a bad row."""
    usual, high = np.quantile(values, [0.5, 0.98])
    named = re.search("(?i)%|pct|percent", table.label(role)) and (values == values.round()).all()
    if usual <= OVERRUN and not named and not table.sample(role).str.endswith("%").any():
        return "shares"
    if role == "value" and high <= 10:
        raise DataError(
            f"{table.source}: for plays, {table.label(role)} may hold ratings, amounts or "
            "percentages; say which, with --columns rating=COLUMN, amount=COLUMN or progress=COLUMN"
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
    table.refuse(role, (values < 0) | (values > 1e30), "is not a number from 0 up")
    return values


def _parse(text: Column, *, grouped: bool) -> NDArray[np.float64]:
    """With `grouped`, 1,234 is a count of thousands. 1:02:03 is a number of seconds."""
    text = text.str.replace(r" ?%$", "", regex=True)
    if grouped and text.str.fullmatch(r"[^,]*|[1-9]\d{0,2}(,\d{3})+(\.\d+)?").all():
        text = text.str.replace(",", "")
    numbers = parse_numbers(text)
    if (clock := text.str.match(_CLOCK).to_numpy()).any():
        numbers[clock] = text[clock].str.extract(_CLOCK).astype(float).to_numpy() @ [3600, 60, 1]
    return numbers


def _meanings(
    words: list[str], codes: Rows, kinds: Codes, values: Floats
) -> Counter[tuple[str, str]]:
    by_progress = (kinds == Kind.PLAY) & ~np.isnan(values)
    counts = np.bincount(codes * (IGNORED + 1) + np.where(by_progress, UNSTATED, kinds))
    meanings = Counter[tuple[str, str]]()
    for key in np.flatnonzero(counts).tolist():
        code, kind = divmod(key, IGNORED + 1)
        word = quoted(words[code]) if words[code] else ""
        meanings[word, MEANINGS.get(kind, BY_PROGRESS)] += counts.item(key)
    return meanings
