"""Recent likes: exponentially decayed counts as of the build, and what one account adds to them."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from matinee.core.aggregation import DAY, INDIFFERENT, Evidence
from matinee.core.arrays import Codes, Floats, Offsets, Times
from matinee.core.compiled import compiled
from matinee.core.dataset import Ratings

DAILY_VOTES = 20  # that one account casts in a day, however many movies it rates
ESTABLISHED = 3, 20  # the bounds of `established`


class Pace(IntEnum):
    PUBLIC = 0  # fast, and of all accounts: for the lists that are the same for everyone
    FAST = 1  # These two weigh accounts by their trust, and feed the rankers.
    SLOW = 2


class Fallback(IntEnum):
    """The list for someone of whom nothing is known."""

    TRENDING = 0
    SLOWLY_TRENDING = 1
    POPULAR = 2


@dataclass(frozen=True)
class Trends:
    counts: Floats  # (paces, movies)
    half_lives: Times  # in seconds, for each pace
    floors: Times  # A quiet spell leaves each total at this, so that it empties no list.
    end: float  # the time of the last like, or 0
    liked_from: float  # stars
    established: int  # movies


@dataclass(frozen=True)
class LiveRanker:
    """The weights of `LiveTrends`' features, in units of the head ranker's score."""

    in_session: Floats
    returning: Floats
    fallback: int = Fallback.TRENDING


@compiled()
def liking(stars: float, evidence: int, liked_from: float) -> np.float32:
    """1 for a like, and a part of that for a movie that was partly played."""
    if stars >= np.float32(liked_from):
        return np.float32(1)
    return np.float32(stars - INDIFFERENT if evidence == Evidence.PLAYED.value else 0)


@compiled()
def is_vote(liked: np.float32, evidence: int) -> bool:
    """A click or a save is none, unless the data has nothing stronger. `liked` is its `liking`."""
    return bool(liked > 0 or evidence >= Evidence.WATCHED.value)


def established(ratings: Ratings) -> int:
    """The movies from which an account counts in full for other people's own lists.

    Three ratings in four are from accounts with as many, which a crowd of thin ones cannot change.
    """
    lengths = np.sort(ratings.lengths)
    return int(np.clip(lengths[lengths.cumsum().searchsorted(len(ratings) / 4)], *ESTABLISHED))


def votes_of(ratings: Ratings) -> Floats:
    starts, stars, evidence = ratings.starts.copy(), ratings.stars.copy(), ratings.evidence.copy()
    return votes(
        starts, stars, evidence, ratings.times.copy(), ratings.liked_from, established(ratings)
    )


@compiled()
def votes(
    starts: Offsets, stars: Floats, evidence: Codes, times: Times, liked_from: float, in_full: int
) -> Floats:
    """(3, ratings): how far each is a like; its share of a day's votes; and its user's trust."""
    table = np.zeros((3, len(stars)), np.float32)
    days = np.where(np.isnan(times), -np.inf, np.floor(times / DAY))
    for user in range(len(starts) - 1):
        first, end = starts[user], starts[user + 1]
        table[2, first:end], cast = min((end - first - 1) / (in_full - 1), 1), 0
        for place in range(first, end):
            table[0, place] = liking(stars[place], evidence[place], liked_from)
            cast += is_vote(table[0, place], evidence[place])
            if place + 1 == end or days[place + 1] != days[place]:
                table[1, first : place + 1] = DAILY_VOTES / max(cast, DAILY_VOTES)
                first, cast = place + 1, 0
    return table
