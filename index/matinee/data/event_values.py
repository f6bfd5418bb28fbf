"""What each row of a table of events says: its kind, and its rating, progress or amount."""

import re
from collections import Counter

import numpy as np
from numpy.typing import NDArray

from matinee.core.arrays import Codes, Floats, Mask, Rows
from matinee.core.errors import DataError, quoted
from matinee.core.events import MAX_VALUE, Kind
from matinee.data.grid import Column, is_missing
from matinee.data.kinds import BY_PROGRESS, IGNORED, MEANINGS, UNSTATED, kinds_of
from matinee.data.numerals import parse_numbers
from matinee.data.scales import MANY, mostly_zero
from matinee.data.tables import Table

OVERRUN = 1.05  # Players report a little more than the whole.
_THUMBS = {
    **dict.fromkeys(("up", "thumbs up", "like", "liked", "yes", "y", "true", "t", "👍"), "1"),
    **dict.fromkeys(("down", "thumbs down", "dislike", "disliked", "no", "n", "false", "f"), "0"),
    "👎": "0",
}
_SECONDS = {"ms|milli.*": 1e-3, "s|secs?|seconds": 1, "mins?|minutes": 60, "h|hrs?|hours": 3600}
_CLOCK = r"^(?:0 days )?(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)$"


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
        of_plays = values[(kinds == Kind.PLAY) & ~np.isnan(values)]
        if not table.options.scale and 2 * np.count_nonzero(of_plays == 0) > len(of_plays):
            raise mostly_zero(
                f"{table.source}: for plays, {table.label(role)}", float(np.nanmax(values))
            )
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
            worded = text.str.contains("up|down|like|👍|👎").any()
            table.settled["thumbs"], numbers = "words" if worded else "flags", parse_numbers(thumbs)
        table.refuse(
            role, (np.isnan(numbers) & ~is_missing(text).to_numpy())[codes], "is not a number"
        )
        grouped = text.str.fullmatch(r"[1-9]\d{0,2},\d{3}")
        if grouped.any() and grouped.equals(text.str.contains(",")):
            table.refuse(role, grouped.to_numpy()[codes], "may be thousands; write it with a dot")
        values = numbers[codes]
    ratings = np.where(rows, values, np.nan).astype(np.float32)
    if re.search("(?i)like|thumb", table.label(role)) and not ((ratings < 0) | (ratings > 1)).any():
        table.settled.setdefault("thumbs", "flags")
    table.refuse(role, np.isinf(ratings), "is not a number")
    if options.unrated is not None:
        ratings[ratings == np.float32(options.unrated)] = np.nan
    if options.unseen is not None:
        table.good[ratings == options.unseen] = False
    if scale := options.scale:
        if "thumbs" in table.settled:
            ratings = scale.low + ratings * np.float32(scale.high - scale.low)
        cause = f"is off the scale, {scale} (--scale LOW,HIGH gives another)"
        table.refuse(role, (ratings < scale.low) | (ratings > scale.high), cause)
    return ratings


def _plays(table: Table, role: str, rows: Mask) -> tuple[Kind, Floats]:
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
