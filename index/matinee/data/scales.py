"""Which scale a column of ratings is on, and which of its values are no ratings at all."""

from dataclasses import replace

import numpy as np

from matinee.core.arrays import Floats
from matinee.core.errors import DataError
from matinee.core.scale import USUAL_TOPS, Scale
from matinee.data.options import Options

STRAY_SHARE = 0.01  # of the ratings at either end, that cannot set the scale by themselves
MANY = 20  # ratings, below which only a value far from all the others is stray


def settle(ratings: Floats, options: Options, column: str) -> tuple[Options, list[str]]:
    """The options to read the `ratings` with again, if they differ, and notes on why."""
    ratings, notes = np.sort(ratings), []
    distinct = np.unique(ratings)
    if len(distinct) > 2 and distinct[0] == -1 and distinct[1] >= 1 and distinct[-1] >= 5:
        notes.append("-1 lies off the scale, so it means watched but not rated, as on anime sites")
        options, ratings = replace(options, unrated=-1), ratings[ratings != -1]
    elif len(distinct) > 2 and distinct[0] < 0 and distinct[-2] <= 10 and distinct[-1] == 99:
        unseen = np.count_nonzero(ratings == 99)
        notes.append(f"99 lies off the scale, so it means not seen, as in Jester: {unseen:,}")
        options, ratings = replace(options, unseen=99), ratings[ratings != 99]
    if not len(ratings):
        return options, notes

    usual = _without_strays(ratings)
    low, high = scale = Scale.of(usual)
    if low == 0 and np.mean(usual == 0) > 0.5:
        raise mostly_zero(column, high)
    if high > 10 and len(usual) >= MANY and low >= 0 and np.mean(usual < high / 4) > 0.6:
        raise DataError(
            f"{column} is mostly small beside its largest, {high:g}, as counts are; pass --columns "
            f"amount=COLUMN for plays or time watched, or --scale {low:g},{high:g} for ratings"
        )
    return (replace(options, scale=scale) if len(usual) < len(ratings) else options), notes


def mostly_zero(column: str, high: float) -> DataError:
    clicks = ". For clicks, pass --columns event=COLUMN --event-kinds 0=impression,1=click"
    return DataError(
        f"{column} is mostly 0; pass --unrated 0 if that means watched but not rated, "
        f"or --scale 0,{high or 1:g} if it is the lowest rating{clicks * bool(high == 1)}"
    )


def _without_strays(ratings: Floats) -> Floats:
    """Of sorted ratings, those on the usual scale that holds their bulk."""
    if len(ratings) < 5:
        return ratings
    ends = max(int(STRAY_SHARE * len(ratings)), 1)
    low, high = ratings[ends], ratings[-1 - ends]
    reach = max(high, -low)
    top = next((top for top in (1, *USUAL_TOPS) if reach <= top), 2 * reach)
    bottom = -top if low < 0 else 0
    if len(ratings) < MANY:
        bottom, top = -2 * max(top, USUAL_TOPS[0]), 2 * max(top, USUAL_TOPS[0])
    usual: Floats = ratings[(bottom <= ratings) & (ratings <= top)]
    return usual
