"""What can happen to a service between builds."""

import hashlib
from typing import NamedTuple, TypeAlias

TIMES = -62_135_596_800, 253_402_300_800
"""The range of an event's time, in seconds since 1970: the years 1 to 9999."""


class Rating(NamedTuple):
    movie_id: str
    value: float | None = None  # None: watched, not rated
    time: float | None = None  # None: now


class Listing(NamedTuple):
    movie_id: str
    title: str = ""  # "": bring the movie back as it was
    year: int = 0
    genres: tuple[str, ...] = ()


class Feedback(NamedTuple):
    user_id: str
    ratings: list[Rating]
    removed: list[str]
    scale: tuple[float, float]  # that the ratings were given on
    time: float  # when it was received


class MovieChanges(NamedTuple):
    listed: list[Listing]
    withdrawn: list[str]


class Erasure(NamedTuple):
    tombstone: str


Event: TypeAlias = Feedback | MovieChanges | Erasure


def tombstone(user_id: str) -> str:
    """Recognises a user's id without holding it."""
    return hashlib.blake2b(user_id.encode(), digest_size=16, person=b"matinee user").hexdigest()


def subject(event: Event) -> str:
    """The tombstone of the user that an event is about, or ""."""
    if isinstance(event, Feedback):
        return tombstone(event.user_id)
    return event.tombstone if isinstance(event, Erasure) else ""
