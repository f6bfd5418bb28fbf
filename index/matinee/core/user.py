"""The person a call is about, as the models see them."""

from typing import NamedTuple

import numpy as np

from matinee.core import aggregation
from matinee.core.aggregation import Evidence
from matinee.core.arrays import Codes, Floats, Mask, Rows, Times
from matinee.core.dataset import Dataset
from matinee.core.events import RECORD, Records

_WATCHED = np.uint8(Evidence.WATCHED)
SESSION_GAP = 3600.0
"""Seconds of silence that end a session."""
MAX_NAMED, NAMING_TIME = 5, 600.0  # movies, and seconds in which nobody could have watched them


def in_session(last_time: float, now: float) -> bool:
    return now - last_time < SESSION_GAP


class Profile(NamedTuple):
    gender: str = ""
    age: int = 0
    occupation: str = ""
    genres: tuple[str, ...] = ()


class UserContext(NamedTuple):
    movies: Rows  # oldest first, no repeats
    values: Floats  # as given; NaN where they gave no rating
    stars: Floats
    evidence: Codes
    times: Times
    profile: Profile
    row: int | None  # in the version's users
    erased: Rows = np.zeros(0, np.int32)  # users who may not be their neighbours
    as_built: bool = True  # their ratings are those of the build
    in_session: bool = False  # rather than coming back after a break

    def first(self, count: int) -> UserContext:
        """As they were after their first `count` movies."""
        return self._replace(
            movies=self.movies[:count],
            values=self.values[:count],
            stars=self.stars[:count],
            evidence=self.evidence[:count],
            times=self.times[:count],
            as_built=False,
        )

    @property
    def seen(self) -> Rows:
        """Their movies, less those that they only clicked on or saved."""
        return self.movies[self.evidence >= _WATCHED]

    @property
    def unordered(self) -> bool:
        """Whether they named a few movies in one go, so that the order says nothing."""
        times = self.times
        return 1 < len(times) <= MAX_NAMED and times.item(-1) - times.item(0) < NAMING_TIME

    def unseen(self, movie_count: int) -> Mask:
        mask = np.ones(movie_count, bool)
        mask[self.seen] = False
        return mask


NO_RECORDS = np.zeros(0, RECORD)
_NOTHING = np.zeros(0, np.float32)
UNKNOWN = UserContext(
    np.zeros(0, np.int32), _NOTHING, _NOTHING, np.zeros(0, np.uint8), np.zeros(0), Profile(), None
)


def combined(held: Records, new: Records, *, in_order: bool = False) -> Records:
    """`aggregation.combine`, for one user."""
    return aggregation.combine_one(held.copy(), new.copy(), in_order)


def user_context(dataset: Dataset, row: int | None, events: Records | None = None) -> UserContext:
    """A user as the data has them, or with no row an unknown one; or else with these `events`."""
    users, profile = dataset.users, UNKNOWN.profile
    if row is not None:
        age, genres = users.ages.item(row), tuple(users.genres[row])
        profile = Profile(users.genders[row], age, users.occupations[row], genres)
    if events is not None:
        columns = aggregation.summarize_one(
            events, float(dataset.scale.low), float(dataset.scale.high)
        )
        return UserContext(*columns, profile, row, as_built=False)
    if row is None:
        return UNKNOWN
    own, span = dataset.ratings, dataset.ratings.span(row)
    return UserContext(
        own.movies[span].copy(),  # These are writable, as live ones are, so Numba compiles once.
        own.values[span],
        own.stars[span].copy(),
        own.evidence[span].copy(),
        own.times[span].copy(),
        profile,
        row,
    )
