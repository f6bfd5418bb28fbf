"""The users that we know, with what they have done since the build."""

import math
from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from itertools import filterfalse, islice

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.catalog import Catalog
from matinee.core.compiled import compiled
from matinee.core.dataset import Dataset
from matinee.core.errors import NotFoundError, quoted
from matinee.core.events import (
    RECORD,
    TICK,
    Event,
    Kind,
    Records,
    moved_before,
    pack,
    rescaled,
    unpack,
)
from matinee.core.user import NO_RECORDS, Profile, UserContext, combined, in_session, user_context
from matinee.core.validation import check_history, check_profile
from matinee.core.writes import Activity, Erasure, Merge, ProfileChange, Write, tombstone

MIN_COMBINED = 32 * RECORD.itemsize  # bytes of a user's new events, from which they are kept small


class UserState:
    """One thread at a time may apply writes while any number read: a user changes in one step."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.rows = {user_id: row for row, user_id in enumerate(dataset.users.ids)}
        self.present = np.ones(len(self.rows), bool)  # the rows that have not been erased
        self._erased: Rows = np.zeros(0, np.int32)
        self.changes: dict[str, bytes] = {}  # for each user who has changed: their new records
        self.revised: dict[str, Records] = {}  # in place of a user's events in the dataset
        self.profiles: dict[str, Profile] = {}  # that have been set
        self.touched: set[str] = set()  # those who have changed since this was last cleared
        self._removals: dict[str, bytes] = {}  # by those who have done nothing else yet
        self._limits: dict[str, int] = {}  # the size at which a user's changes are next combined
        self._newcomers = 0
        self._by_tombstone: dict[str, str] | None = None  # made at the first erasure
        events = dataset.events
        lasts = events.records["time"][events.starts[1:][np.diff(events.starts) > 0] - 1]
        self._data_end, self._log_end = np.fmax.reduce(lasts, initial=-math.inf), -math.inf

    def __len__(self) -> int:
        return len(self.rows) + self._newcomers

    def __contains__(self, user_id: str) -> bool:
        return user_id in self.changes or user_id in self.rows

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

    def stamp(self, user_id: str) -> Hashable:
        """It differs from an earlier one if the user's `context` may."""
        own = self.changes.get(user_id), self.profiles.get(user_id)
        return own, user_id in self.rows, user_id in self.revised, len(self._erased)

    def events(self, catalog: Catalog, user_id: str) -> Records:
        """Every event of the user's that can still matter, oldest first."""
        held = self._held(user_id)
        if not (new := self.changes.get(user_id)):
            return held
        records = unpack(new)  # A call that began earlier may not have the newest movies.
        return combined(held, records[records["movie"] < len(catalog)])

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
        if history or self.changes.get(user_id) or user_id in self.revised:
            events = self.events(catalog, user_id)
        if history and events is not None:
            check_history(self.dataset.scale, history)
            # With no time of its own, an entry comes after all that the user has done.
            start = max(now, events["time"].item(-1) + TICK) if len(events) else now
            new = unpack(pack(history, catalog.rows, start))
            if len(catalog.rows) > len(catalog):  # Movies were added after this call began.
                new = new[new["movie"] < len(catalog)]
            events = combined(events, new, in_order=True)
        user = user_context(self.dataset, self.rows.get(user_id), events)
        own = self.profiles.get(user_id, user.profile)
        if profile:
            check_profile(catalog, profile)
            own = Profile._make(new or old for new, old in zip(profile, own, strict=True))
        # Someone who has disliked nearly everything is in no session worth carrying on.
        active = len(user.times) > 0 and in_session(user.times.item(-1), now)
        active = active and not _hates_most(user.stars)
        return UserContext(*user[:5], own, user.row, self._erased, user.as_built, active)

    def apply(self, writes: Iterable[Write], catalog: Catalog, *, past: bool = False) -> None:
        """Writes are `past` if the dataset may go on after them, as one from new files does."""
        erased = []
        for write in writes:
            if isinstance(write, Activity):
                self._record(write, catalog, past)
            elif isinstance(write, ProfileChange):
                self.profiles[write.user_id] = write.profile
                self._add(write.user_id, b"")
            elif isinstance(write, Merge):
                self._merge(write, catalog, past)
            elif isinstance(write, Erasure):
                erased += self._erase(write, past)
        if erased:
            self._erased = np.append(self._erased, np.array(erased, np.int32))

    def _held(self, user_id: str) -> Records:
        if (revised := self.revised.get(user_id)) is not None:
            return revised
        row = self.rows.get(user_id)
        return NO_RECORDS if row is None else self.dataset.events.of(row)

    def _record(self, activity: Activity, catalog: Catalog, past: bool) -> None:
        user_id, events, scale, received = activity
        # All that came before this write happened before it, whatever a clock said then.
        if received >= self._log_end:
            self._log_end = received
        elif changes := self.changes.get(user_id):
            self.changes[user_id] = moved_before(unpack(changes), received).tobytes()
        if received < self._data_end and not past:
            held = self._held(user_id)
            if (moved := moved_before(held, received)) is not held:
                self.revised[user_id] = moved
        new = pack(rescaled(events, scale, self.dataset.scale), catalog.rows)
        if user_id in self or any(event.kind is not Kind.REMOVE for event in events):
            self._add(user_id, new)
        else:
            self._removals[user_id] = self._removals.get(user_id, b"") + new

    def _add(self, user_id: str, new: bytes) -> None:
        if (changes := self.changes.get(user_id)) is None:
            changes = self._removals.pop(user_id, b"")
            if user_id not in self.rows:
                self._newcomers += 1
                if self._by_tombstone is not None:
                    self._by_tombstone[tombstone(user_id)] = user_id
        # At each doubling, so that one movie played without end takes no more room or time.
        if len(changes) >= MIN_COMBINED and len(changes) >= self._limits.get(user_id, 0):
            changes = combined(NO_RECORDS, unpack(changes)).tobytes()
            self._limits[user_id] = 2 * len(changes)
        self.changes[user_id] = changes + new
        self.touched.add(user_id)

    def _merge(self, merge: Merge, catalog: Catalog, past: bool) -> None:
        user_id, other, time = merge
        held = self._held(other)
        profile, own = (self.context(catalog, each).profile for each in (other, user_id))
        if any(profile) and not any(own):
            self.profiles[user_id] = profile
        new = self.changes.get(other) or self._removals.pop(other, b"")
        self._add(user_id, held[~_since(held, time if past else None)].tobytes() + new)

    def _erase(self, erasure: Erasure, past: bool) -> list[int]:
        """Returns the user's row, if they had one."""
        if self._by_tombstone is None:
            self._by_tombstone = {tombstone(user_id): user_id for user_id in self.ids()}
        if (user_id := self._by_tombstone.pop(erasure.tombstone, None)) is None:
            return []
        held, row = self._held(user_id), self.rows.pop(user_id, None)
        self.touched.add(user_id)
        for each in (self.revised, self.changes, self.profiles, self._limits):
            each.pop(user_id, None)
        if row is None:
            self._newcomers -= 1
        else:
            self.present[row] = False
        if len(since := held[_since(held, erasure.time if past else None)]):
            self.revised[user_id] = since
            self._add(user_id, b"")
        return [] if row is None else [row]

    @cached_property
    def _rated(self) -> Rows:
        return np.flatnonzero(self.dataset.ratings.lengths)


def _since(events: Records, time: float | None) -> Mask:
    """Those that an erasure or a merge at `time` leaves alone. With no time, it covers all."""
    since: Mask = events["time"] > (math.inf if time is None else time)
    return since


@compiled()
def _hates_most(stars: Floats) -> bool:
    return bool(stars.sum() <= 2 * len(stars))
