"""The users that we know, with what they have done since the build."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import filterfalse, islice

import numpy as np

from matinee.core.arrays import Mask, Rows
from matinee.core.catalog import Catalog
from matinee.core.dataset import Dataset
from matinee.core.errors import NotFoundError, quoted
from matinee.core.events import (
    RECORD,
    TICK,
    Event,
    Kind,
    Records,
    before,
    dated,
    pack,
    rescaled,
    unpack,
)
from matinee.core.user import NO_RECORDS, Profile, UserContext, in_session, merged, user_context
from matinee.core.validation import check_history, check_profile
from matinee.core.writes import Activity, Erasure, Merge, ProfileChange, Write, tombstone

MIN_MERGED = 32 * RECORD.itemsize  # bytes of a user's new events, from which they are kept small


class UserState:
    """One thread at a time may apply writes while any number read: a user changes in one step."""

    def __init__(self, dataset: Dataset, *, from_files: bool = False) -> None:
        """Data `from_files` may go on past an erasure or a merge, which then covers only a part."""
        self.dataset, self._from_files = dataset, from_files
        self.rows = {user_id: row for row, user_id in enumerate(dataset.users.ids)}
        self.present = np.ones(len(self.rows), bool)  # the rows that have not been erased
        self._erased: Rows = np.zeros(0, np.int32)
        self.changes: dict[str, bytes] = {}  # for each user who has changed: their new records
        self.profiles: dict[str, Profile] = {}  # that have been set
        self._newcomers = 0
        self._by_tombstone: dict[str, str] | None = None  # made at the first erasure
        self._received = -math.inf  # the latest time that any write has claimed

    def __len__(self) -> int:
        return len(self.rows) + self._newcomers

    def __contains__(self, user_id: str) -> bool:
        return user_id in self.rows or user_id in self.changes

    def ids(self) -> list[str]:
        return [*self.rows, *filterfalse(self.rows.__contains__, self.changes)]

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

    def events(self, catalog: Catalog, user_id: str) -> Records:
        """Every event of the user's that can still matter, oldest first."""
        row = self.rows.get(user_id)
        held = NO_RECORDS if row is None else self.dataset.events.of(row)
        if not (new := self.changes.get(user_id)):
            return held
        records = unpack(new)  # A call that began earlier may not have the newest movies.
        return merged(held, records[records["movie"] < len(catalog)])

    def context(
        self,
        catalog: Catalog,
        user_id: str,
        now: float = math.inf,
        history: Sequence[Event] = (),
        profile: Profile | None = None,
    ) -> UserContext:
        """The user, who may be unknown, with `history` added and `profile` laid over their own."""
        events = None
        if history or self.changes.get(user_id):
            events = self.events(catalog, user_id)
        if history and events is not None:
            check_history(self.dataset.scale, history)
            # With no time of its own, an entry comes after all that the user has done.
            start = max(now, events["time"].item(-1) + TICK) if len(events) else now
            new = unpack(pack(dated(history, start), catalog.rows))
            events = merged(events, new, in_order=True)
        user = user_context(self.dataset, self.rows.get(user_id), events)
        if len(self._erased):
            user = user._replace(erased=self._erased)
        if (own := self.profiles.get(user_id)) is not None:
            user = user._replace(profile=own)
        if profile:
            check_profile(catalog, profile)
            overlaid = (new or old for new, old in zip(profile, user.profile, strict=True))
            user = user._replace(profile=Profile._make(overlaid))
        # Someone who has disliked nearly everything is in no session worth carrying on.
        if len(user.times) and in_session(user.times.item(-1), now) and not _hates_most(user):
            return user._replace(in_session=True)
        return user

    def apply(self, writes: Iterable[Write], catalog: Catalog) -> None:
        for write in writes:
            if isinstance(write, Activity):
                self._record(write, catalog)
            elif isinstance(write, ProfileChange):
                self.profiles[write.user_id] = write.profile
                self._add(write.user_id, b"")
            elif isinstance(write, Merge):
                self._merge(write, catalog)
            elif isinstance(write, Erasure):
                self._erase(write, catalog)

    def _record(self, activity: Activity, catalog: Catalog) -> None:
        user_id, events, scale, received = activity
        if received >= self._received:
            self._received = received
        elif held := self.changes.get(user_id):
            self.changes[user_id] = before(unpack(held), received).tobytes()
        if (
            user_id in self.changes
            or user_id in self.rows
            or any(event.kind is not Kind.REMOVE for event in events)
        ):
            self._add(user_id, pack(rescaled(events, scale, self.dataset.scale), catalog.rows))

    def _add(self, user_id: str, new: bytes) -> None:
        if (held := self.changes.get(user_id)) is None:
            held = b""
            if user_id not in self.rows:
                self._newcomers += 1
                if self._by_tombstone is not None:
                    self._by_tombstone[tombstone(user_id)] = user_id
        both = held + new
        # At each doubling, so that one movie played without end takes no more room or time.
        if len(both) >= MIN_MERGED and len(both).bit_length() > len(held).bit_length():
            both = merged(NO_RECORDS, unpack(both)).tobytes()
        self.changes[user_id] = both

    def _merge(self, merge: Merge, catalog: Catalog) -> None:
        user_id, other, time = merge
        events = self.events(catalog, other)
        profile, own = (self.context(catalog, each).profile for each in (other, user_id))
        if any(profile) and not any(own):
            self.profiles[user_id] = profile
        self._add(user_id, events[~self._after(events, time)].tobytes())

    def _erase(self, erasure: Erasure, catalog: Catalog) -> None:
        if self._by_tombstone is None:
            self._by_tombstone = {tombstone(user_id): user_id for user_id in self.ids()}
        if (user_id := self._by_tombstone.pop(erasure.tombstone, None)) is None:
            return
        events = self.events(catalog, user_id)
        self.changes.pop(user_id, None)
        self.profiles.pop(user_id, None)
        if (row := self.rows.pop(user_id, None)) is None:
            self._newcomers -= 1
        else:
            self.present[row] = False
            self._erased = np.append(self._erased, np.int32(row))
        if len(since := events[self._after(events, erasure.time)]):
            self._add(user_id, since.tobytes())

    def _after(self, events: Records, time: float | None) -> Mask:
        """Those that an erasure or a merge at `time` does not cover."""
        after: Mask = events["time"] > (time if self._from_files and time else math.inf)
        return after

    @cached_property
    def _rated(self) -> Rows:
        return np.flatnonzero(self.dataset.ratings.lengths)


def _hates_most(user: UserContext) -> bool:
    return bool(user.stars.sum() <= 2 * len(user.stars))
