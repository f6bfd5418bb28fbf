"""What a user did with a movie: one event, and many as records in an array."""

import math
import struct
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from matinee.core.scale import Scale

TIMES = -62_135_596_800, 253_402_300_800
"""The range of an event's time, in seconds since 1970: the years 1 to 9999."""
CLOCK_SKEW = 60.0  # seconds by which a caller's clock may run ahead of ours
MAX_VALUE = 1e30  # of an amount
TICK = 1e-6  # seconds between events that were given in order, but with no usable times


class Kind(IntEnum):
    """These numbers are on disk, and all but the last are on the wire."""

    IMPRESSION = 1
    CLICK = 2
    SAVE = 3
    PLAY = 4  # its value is the progress, from 0 to 1, if that is known
    LIKE = 5
    DISLIKE = 6
    RATE = 7  # its value is the rating
    REMOVE = 8  # takes back everything up to its time
    AMOUNT = 9  # a play whose value says how much, in any unit


class Event(NamedTuple):
    movie_id: str
    kind: Kind = Kind.PLAY
    value: float = math.nan
    time: float | None = None  # None: now. NaN: unknown, and so before every known time

    @classmethod
    def rating(cls, movie_id: str, rating: float | None = None, time: float | None = None) -> Self:
        """The short form: a rating, or with none a play."""
        if rating is None:
            return cls(movie_id, time=time)
        return cls(movie_id, Kind.RATE, rating, time)


RECORD = np.dtype([("movie", "<i4"), ("kind", "u1"), ("value", "<f4"), ("time", "<f8")])
type Records = NDArray[np.void]
"""Events as `RECORD`s, in which a movie is its row."""

_KINDS = {kind.value: kind for kind in Kind}
_pack = struct.Struct("<iBfd").pack


def pack(events: Iterable[Event], rows: Mapping[str, int], now: float = math.nan) -> bytes:
    """The records of the events whose movies have a row. Those with no time follow from `now`."""
    return b"".join(
        [
            _pack(rows[movie_id], kind, value, now + place * TICK if time is None else time)
            for place, (movie_id, kind, value, time) in enumerate(events)
            if movie_id in rows
        ]
    )


def unpack(packed: bytes) -> Records:
    return np.frombuffer(packed, RECORD)


def as_events(records: Records, movie_ids: list[str]) -> list[Event]:
    return [
        Event(movie_ids[movie], _KINDS[kind], value, time)
        for movie, kind, value, time in records.tolist()
    ]


def rescaled(events: list[Event], old: Scale, new: Scale) -> list[Event]:
    """With their ratings converted from one scale to another."""
    if old == new:
        return events
    return [
        each._replace(value=new.convert(each.value, old)) if each.kind is Kind.RATE else each
        for each in events
    ]


def dated(events: Iterable[Event], now: float) -> list[Event]:
    """Those with no time, or a later one, happened `now`, and stay in order."""
    events = list(events)
    moved = [
        (now if time is None else time, place)
        for place, (_, _, _, time) in enumerate(events)
        if time is None or time > now
    ]
    for ticks, (_, place) in enumerate(sorted(moved)):
        events[place] = Event(*events[place][:3], now + ticks * TICK)
    return events


def moved_before(records: Records, moment: float) -> Records:
    """For events that were known at `moment`, so that a later time is from a clock that was ahead.

    Such events move to just before it, in order, so that they outrank nothing that follows.
    """
    if not len(ahead := np.flatnonzero(records["time"] >= moment)):
        return records
    records = records.copy()
    times, places = np.unique(records["time"][ahead], return_inverse=True)
    records["time"][ahead] = moment - (len(times) - places) * TICK
    return records
