"""What can happen to a service between builds."""

import hashlib
import json
from typing import NamedTuple, TypeAlias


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


_KINDS = {Feedback: "feedback", MovieChanges: "movies", Erasure: "erasure"}


def encode(event: Event) -> tuple[str, str]:
    """Its kind and its body. These are in users' logs: only ever add to them."""
    return _KINDS[type(event)], json.dumps(event, separators=(",", ":"))


def decode(kind: str, body: str) -> Event:
    match kind, json.loads(body):
        case "feedback", [user_id, ratings, removed, [low, high], time]:
            return Feedback(
                user_id, [Rating(*each) for each in ratings], removed, (low, high), time
            )
        case "movies", [listed, withdrawn]:
            listings = [
                Listing(id_, title, year, tuple(genres)) for id_, title, year, genres in listed
            ]
            return MovieChanges(listings, withdrawn)
        case "erasure", [digest]:
            return Erasure(digest)
    raise ValueError(f"an event of the unknown kind {kind!r}")
