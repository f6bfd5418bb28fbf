"""What Recommend is asked, and what it answers."""

from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import NamedTuple

from matinee.core.arrays import Floats, Rows
from matinee.core.errors import InvalidRequestError
from matinee.core.events import Event
from matinee.core.filters import NO_FILTER, Filter
from matinee.core.user import Profile
from matinee.ranking.paging import DEPTH

DEFAULT_COUNT, MAX_COUNT = 10, 1000
MAX_GROUP = 20  # people watching together


class Strategy(IntEnum):
    DEFAULT = 0
    NEURAL = 1
    USER_CF = 2
    POPULAR = 3
    TRENDING = 4
    NEWEST = 5
    CONTINUE = 6

    @classmethod
    def named(cls, label: str) -> Strategy:
        return cls[label.upper().replace("-", "_")]

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", "-")

    @property
    def personal(self) -> bool:
        return self not in (Strategy.POPULAR, Strategy.TRENDING, Strategy.NEWEST)


PREDICTIVE = tuple(each for each in Strategy if each not in (Strategy.NEWEST, Strategy.CONTINUE))
"""The strategies that guess what a user will watch, and so can be measured."""


class Promotion(NamedTuple):
    filter: Filter
    position: int  # from 1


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
    like_movie_id: str = ""
    promotions: Sequence[Promotion] = ()
    with_user_ids: Sequence[str] = ()

    @property
    def plain(self) -> bool:
        """Whether it asks for one user's default order, perhaps narrowed, and no more."""
        return not (
            self.strategy
            or self.diversity
            or self.explain
            or self.like_movie_id
            or self.promotions
            or self.with_user_ids
            or self.filter.include_seen
            or self.filter.movie_ids
        )


class Reason(NamedTuple):
    text: str
    movies: tuple[int, ...] = ()


class Page(NamedTuple):
    movies: Rows
    scores: Floats
    personalized: bool = True
    reasons: Sequence[Reason] = ()
    promoted: Collection[int] = ()
    unknown_movie_ids: Sequence[str] = ()
    next_page_token: str = ""


def check(query: Query) -> None:
    if not 0 <= query.diversity <= 1:
        raise InvalidRequestError(f"diversity {query.diversity:g} is not from 0 to 1")
    for _, position in query.promotions:
        if not 1 <= position <= DEPTH:
            raise InvalidRequestError(
                f"a promotion's position {position} is not from 1 to {DEPTH:,}"
            )
    if (query.with_user_ids or query.like_movie_id) and query.strategy is Strategy.CONTINUE:
        raise InvalidRequestError("STRATEGY_CONTINUE takes no with_user_ids or like_movie_id")


def list_size(count: int) -> int:
    if count < 0:
        raise InvalidRequestError(f"count {count} is negative")
    return min(count, MAX_COUNT) or DEFAULT_COUNT
