"""An A/B test: what its two arms are, who is in each, and which events it counts."""

import hashlib
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from matinee.core.aggregation import FINISHED, SEEN
from matinee.core.errors import InvalidRequestError
from matinee.core.events import Event, Kind
from matinee.core.scale import DISLIKED, LIKED, Scale

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_STARS = Scale(1, 5)


class Arm(IntEnum):
    CONTROL = 0
    TREATMENT = 1

    @property
    def label(self) -> str:
        return self.name.lower()


class Outcome(IntEnum):
    """These numbers are on disk."""

    PLAY = 0
    FINISH = 1
    LIKE = 2
    DISLIKE = 3
    CLICK = 4  # on a list. The others are each of a movie.


class Experiment(NamedTuple):
    """With neither a `version` nor a `strategy`, the treatment is an outside system."""

    name: str
    share: float  # of the users, who get the treatment
    version: str = ""
    strategy: str = ""
    start_time: float = 0.0
    stop_time: float | None = None
    number: int = 0  # from 1, in the order in which they started

    def arm(self, user_id: str) -> Arm:
        """A hash of the two names, so that it needs no state and no other experiment shares it."""
        digest = hashlib.blake2b(f"{self.name} {user_id}".encode(), digest_size=6).digest()
        return _ARMS[int.from_bytes(digest) < self.share * 2**48]

    def check(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise InvalidRequestError(
                "an experiment's name has up to 64 letters, digits, dots, dashes or underscores"
            )
        if not 0 < self.share < 1:
            raise InvalidRequestError(f"the share {self.share:g} is not between 0 and 1")


_ARMS = tuple(Arm)


def outcomes(event: Event, scale: Scale) -> Iterator[Outcome]:
    """What an event says of its movie."""
    _, kind, value, _ = event
    if (kind is Kind.PLAY and not value < SEEN) or (kind is Kind.AMOUNT and value):
        yield Outcome.PLAY
    if kind is Kind.PLAY and not value < FINISHED:  # With no progress, it was watched.
        yield Outcome.FINISH
    stars = _STARS.convert(value, scale) if kind is Kind.RATE else None
    if kind is Kind.LIKE or (stars is not None and stars >= LIKED):
        yield Outcome.LIKE
    if kind is Kind.DISLIKE or (stars is not None and stars <= DISLIKED):
        yield Outcome.DISLIKE
