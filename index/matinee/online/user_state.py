"""The users that we know, with what they have done since the build."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import islice

import numpy as np

from matinee.core.arrays import Rows
from matinee.core.catalog import Catalog
from matinee.core.dataset import Dataset, Scale
from matinee.core.errors import InvalidRequestError, NotFoundError, quoted
from matinee.core.events import Erasure, Event, Feedback, Rating, tombstone
from matinee.core.user import Profile, UserContext, in_session, user_context


class UserState:
    """One thread at a time may apply events while any number read: a user changes in one step."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.rows = {user_id: row for row, user_id in enumerate(dataset.users.ids)}
        self.present = np.ones(len(self.rows), bool)  # the rows that have not been erased
        self._erased: Rows = np.zeros(0, np.int32)
        self.changes: dict[str, dict[str, Rating | None]] = {}  # by user and movie; None: removed
        self._newcomers: dict[str, str] = {}  # ids by tombstone

    def __len__(self) -> int:
        return len(self.rows) + len(self._newcomers)

    def __contains__(self, user_id: str) -> bool:
        return user_id in self.rows or user_id in self.changes

    def ids(self) -> list[str]:
        return [*self.rows, *self._newcomers.values()]

    def examples(self, count: int) -> list[str]:
        """The first users of the build who have ratings."""
        rows = islice(filter(self.present.item, self._rated), count)
        return [self.dataset.users.ids[row] for row in rows]

    def known(self, catalog: Catalog, user_id: str) -> UserContext:
        if user_id not in self:
            raise NotFoundError(f"unknown user {quoted(user_id)}")
        return self.context(catalog, user_id)

    def unchanged_row(self, user_id: str) -> int | None:
        """The user's row, if nothing about them has changed since the build."""
        return None if user_id in self.changes else self.rows.get(user_id)

    def context(
        self,
        catalog: Catalog,
        user_id: str,
        now: float = math.inf,
        history: Sequence[Rating] = (),
        profile: Profile | None = None,
    ) -> UserContext:
        """The user, who may be unknown, with `history` added and `profile` laid over their own."""
        user, scale = user_context(self.dataset, self.rows.get(user_id)), self.dataset.scale
        scale.check("history", history)
        changes = _merged(self.changes.get(user_id, {}), history)
        if known := {catalog.rows[m]: rating for m, rating in changes.items() if m in catalog.rows}:
            user = user.changed(known, scale, now)
        if len(self._erased):
            user = user._replace(erased=self._erased)
        if profile:
            if profile.age < 0:
                raise InvalidRequestError(f"age {profile.age} is negative")
            merged = (new or old for new, old in zip(profile, user.profile, strict=True))
            user = user._replace(profile=Profile._make(merged))
        # Someone who has disliked nearly everything is in no session worth carrying on.
        if len(user.times) and in_session(user.times.item(-1), now) and not _hates_most(user):
            return user._replace(in_session=True)
        return user

    def apply(self, events: Iterable[Event], catalog: Catalog) -> None:
        for event in events:
            if isinstance(event, Erasure):
                self._erase(event.tombstone)
            elif isinstance(event, Feedback) and (event.ratings or event.user_id in self):
                self._record(event, catalog)

    def _record(self, feedback: Feedback, catalog: Catalog) -> None:
        user_id, ratings, removed, (low, high), received = feedback
        values = {}
        if any(rating.value is None for rating in ratings):  # watching again keeps a rating
            before = self.context(catalog, user_id)
            values = dict(zip(before.movies.tolist(), before.values.tolist(), strict=True))
        settled = []
        for movie_id, value, time in ratings:
            row = catalog.rows.get(movie_id, -1)
            if value is not None:
                values[row] = self.dataset.scale.convert(value, Scale(low, high))
            settled.append(Rating(movie_id, values.get(row), received if time is None else time))
        if user_id not in self.rows:
            self._newcomers[tombstone(user_id)] = user_id
        self.changes[user_id] = _merged(self.changes.get(user_id, {}), settled) | dict.fromkeys(
            removed
        )

    def _erase(self, digest: str) -> None:
        user_id = self._newcomers.pop(digest, None) or self._by_tombstone.get(digest, "")
        self.changes.pop(user_id, None)
        if (row := self.rows.pop(user_id, None)) is not None:
            self.present[row] = False
            self._erased = np.append(self._erased, np.int32(row))

    @cached_property
    def _rated(self) -> Rows:
        return np.flatnonzero(self.dataset.ratings.lengths)

    @cached_property
    def _by_tombstone(self) -> dict[str, str]:
        return {tombstone(user_id): user_id for user_id in self.rows}


def _hates_most(user: UserContext) -> bool:
    return bool(user.stars.sum() <= 2 * len(user.stars))


def _merged(
    changes: dict[str, Rating | None], ratings: Iterable[Rating]
) -> dict[str, Rating | None]:
    """A copy of `changes` with `ratings` at its end."""
    changes = changes.copy()
    for rating in ratings:
        changes.pop(rating.movie_id, None)
        changes[rating.movie_id] = rating
    return changes
