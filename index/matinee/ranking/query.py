"""What Recommend is asked, and what it answers."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from matinee.core.arrays import Floats, Rows
from matinee.core.errors import InvalidRequestError
from matinee.core.events import Event
from matinee.core.filters import NO_FILTER, Filter
from matinee.core.user import Profile

DEFAULT_COUNT, MAX_COUNT = 10, 1000


class Strategy(IntEnum):
    DEFAULT = 0
    NEURAL = 1
    USER_CF = 2
    POPULAR = 3
    TRENDING = 4

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def personal(self) -> bool:
        return self not in (Strategy.POPULAR, Strategy.TRENDING)


class Query(NamedTuple):
    """As RecommendRequest describes it."""

    user_id: str = ""
    size: int = 0
    filter: Filter = NO_FILTER
    strategy: Strategy = Strategy.DEFAULT
    history: Sequence[Event] = ()
    profile: Profile | None = None
    as_of: float | None = None
    diversity: float = 0.0
    explain: bool = False
    page_token: str = ""
    explore: bool = True


class Reason(NamedTuple):
    text: str
    movies: tuple[int, ...] = ()


class Page(NamedTuple):
    movies: Rows
    scores: Floats
    personalized: bool = True
    reasons: Sequence[Reason] = ()
    unknown_movie_ids: Sequence[str] = ()
    next_page_token: str = ""


def list_size(count: int) -> int:
    if count < 0:
        raise InvalidRequestError(f"count {count} is negative")
    return min(count, MAX_COUNT) or DEFAULT_COUNT
