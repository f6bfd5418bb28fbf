"""What has happened since the build, as `matinee.online` gives it to the ranking."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from matinee.core.arrays import Mask, Times
from matinee.core.catalog import Catalog
from matinee.core.events import Event, Records
from matinee.core.user import Profile, UserContext
from matinee.ranking.exploration import Trials
from matinee.ranking.live_trends import LiveTrends


class UserSource(Protocol):
    """The users as they are now."""

    present: Mask  # the version's users who have not been erased

    def unchanged_row(self, user_id: str) -> int | None:
        """The user's row, if nothing about them has changed since the build."""

    def stamp(self, user_id: str) -> Hashable:
        """It differs from an earlier one if the user's `context` may."""

    def events(self, catalog: Catalog, user_id: str) -> Records:
        """Every event of the user's that can still matter, oldest first."""

    def known(self, catalog: Catalog, user_id: str) -> UserContext:
        """Or else `NotFoundError`."""

    def context(
        self,
        catalog: Catalog,
        user_id: str,
        now: float = math.inf,
        history: Sequence[Event] = (),
        profile: Profile | None = None,
    ) -> UserContext:
        """The user, who may be unknown, with `history` added and `profile` laid over their own."""


class Live(NamedTuple):
    """What everyone's events since the build come to, at one moment."""

    trends: LiveTrends
    trials: Trials | None

    def at(self, now: float) -> Live:
        return self

    @property
    def arrived(self) -> Times:
        return np.zeros(0)


class LiveSource(Protocol):
    def at(self, now: float) -> Live: ...

    @property
    def arrived(self) -> Times:
        """When each movie joined the catalogue, or -inf. It may be shorter or longer than that."""
