"""A column of ratings, as numbers or as thumbs."""

import re

import numpy as np

from matinee.core.arrays import Floats, Mask
from matinee.data.grid import is_missing
from matinee.data.numerals import parse_numbers
from matinee.data.tables import Table

_THUMBS = {
    **dict.fromkeys(("up", "thumbs up", "like", "liked", "yes", "y", "true", "t", "👍"), "1"),
    **dict.fromkeys(("down", "thumbs down", "dislike", "disliked", "no", "n", "false", "f"), "0"),
    "👎": "0",
}


def read_ratings(table: Table, role: str, rows: Mask) -> Floats:
    """The rating of each of the `rows`, or NaN where it has none."""
    options = table.options
    values: Floats | None = table.numbers(role)
    if values is None:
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
        values = numbers.astype(np.float32)[codes]
    ratings = np.where(rows, values, np.nan).astype(np.float32, copy=False)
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
