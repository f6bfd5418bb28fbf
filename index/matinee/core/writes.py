"""What can happen to a service between builds. Each is one row of the event log."""

import hashlib
from typing import NamedTuple, TypeAlias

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


Write: TypeAlias = Activity | ProfileChange | Merge | Erasure | MovieChanges


def tombstone(user_id: str) -> str:
    """Recognises a user's id without holding it."""
    return hashlib.blake2b(user_id.encode(), digest_size=16, person=b"matinee user").hexdigest()


def subject(write: Write) -> str:
    """The tombstone of the user that a write is about, or ""."""
    if isinstance(write, MovieChanges):
        return ""
    return write.tombstone if isinstance(write, Erasure) else tombstone(write.user_id)
