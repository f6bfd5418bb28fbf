"""What each row of a table of events says: its kind, and its rating, progress or amount."""

from collections import Counter

import numpy as np

from matinee.core.arrays import Codes, Floats, Rows
from matinee.core.errors import quoted
from matinee.core.events import Kind
from matinee.data.kinds import BY_PROGRESS, IGNORED, MEANINGS, UNSTATED, kinds_of
from matinee.data.plays import read_plays
from matinee.data.ratings import read_ratings
from matinee.data.scales import mostly_zero
from matinee.data.tables import Table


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
        values = read_ratings(table, role, rows)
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
            kind, measured = read_plays(table, role, rows)
            rows &= ~np.isnan(measured)
            kinds[rows], values[rows] = kind, measured[rows]
    return kinds, values, _meanings(words, codes[table.good], kinds[table.good], values[table.good])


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
