"""What can happen to a service between builds. Each is one row of the event log."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from matinee.core.arrivals import BUCKETS, Arrival
from matinee.core.events import Event
from matinee.core.movies import Listing
from matinee.core.scale import Scale
from matinee.core.user import Profile


class Activity(NamedTuple):
    """Some of one user's events, each with a time."""

    user_id: str
    events: list[Event]
    scale: Scale  # that the ratings were given on
    time: float  # when it was received


class ProfileChange(NamedTuple):
    user_id: str
    profile: Profile


class Merge(NamedTuple):
    """Gives a user the events of another. That one's `Erasure` comes next in the log."""

    user_id: str
    merged_user_id: str
    time: float


class Erasure(NamedTuple):
    tombstone: str
    time: float | None = None  # Format 1 has none.


class MovieChanges(NamedTuple):
    listed: list[Listing]
    withdrawn: list[str]
    synced: bool = False  # from a movie table, so that a later build's table takes their place
    time: float | None = None  # when it was received. Format 1 has none.


class Impressions(NamedTuple):
    """Of titles on trial: each one's id, with the bucket of a user who was shown it."""

    buckets: list[tuple[str, int]]


type Write = Activity | ProfileChange | Merge | Erasure | MovieChanges | Impressions


def tombstone(user_id: str) -> str:
    """Recognises a user's id without holding it."""
    return hashlib.blake2b(user_id.encode(), digest_size=16, person=b"matinee user").hexdigest()


def subject(write: Write) -> str:
    """The tombstone of the user that a write is about, or ""."""
    if isinstance(write, MovieChanges | Impressions):
        return ""
    return write.tombstone if isinstance(write, Erasure) else tombstone(write.user_id)


def changed_arrivals(
    arrivals: Mapping[str, Arrival], writes: Iterable[Write], listed: Callable[[str], bool]
) -> dict[str, Arrival]:
    """The entries that these writes add or change. `listed` tells the movies from before them."""
    new: dict[str, Arrival] = {}
    for write in writes:
        if isinstance(write, MovieChanges) and write.time is not None:
            for movie_id, title, *_ in write.listed:
                if title and not listed(movie_id) and movie_id not in arrivals:
                    new.setdefault(movie_id, Arrival(write.time))
        elif isinstance(write, Impressions):
            for movie_id, number in write.buckets:
                old = new.get(movie_id) or arrivals.get(movie_id, Arrival())
                new[movie_id] = old._replace(shown=old.shown | 1 << number % BUCKETS)
    return new
