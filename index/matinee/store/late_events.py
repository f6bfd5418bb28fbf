"""Events that arrive after their user was erased or merged, but happened before that.

They go the way that the user's other events went, so an erased user's are never even written.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from matinee.core.writes import Activity, Erasure, Merge, Write, tombstone
from matinee.store import event_table
from matinee.store.backends.database import Database


class _End(NamedTuple):
    position: int
    time: float
    heir: str | None  # whom the user was merged into


def redirect(database: Database, writes: Sequence[Write]) -> list[Write]:
    """Call within the transaction that inserts them."""
    backdated = {
        write.user_id for write in writes if isinstance(write, Activity) and _backdated(write)
    }
    if not (ends := _ends(database, backdated)):
        return list(writes)
    redirected: list[Write] = []
    for write in writes:
        if isinstance(write, Activity) and write.user_id in ends:
            redirected += _follow(database, write, ends[write.user_id])
        else:
            redirected.append(write)
    return redirected


def _backdated(activity: Activity) -> bool:
    return any(not (event.time or 0) >= activity.time for event in activity.events)


def _ends(database: Database, user_ids: set[str]) -> dict[str, list[_End]]:
    by_subject, ends = {tombstone(each): each for each in user_ids}, dict[str, list[_End]]()
    for row, merge_row in event_table.erasures(database, list(by_subject)):
        erasure, merge = row.decode().write, merge_row and merge_row.decode().write
        if isinstance(erasure, Erasure) and erasure.time is not None:
            heir = merge.user_id if isinstance(merge, Merge) else None
            end = _End(row.position, erasure.time, heir)
            ends.setdefault(by_subject[erasure.tombstone], []).append(end)
    return ends


def _follow(database: Database, activity: Activity, ends: list[_End]) -> Iterator[Activity]:
    events = activity.events
    for position, time, heir in ends:
        # What is happening now came after any erasure, whatever that one's clock said.
        later = [(event.time or 0) > min(time, activity.time - 1e-5) for event in events]
        earlier = [event for event, is_later in zip(events, later, strict=True) if not is_later]
        events = [event for event, is_later in zip(events, later, strict=True) if is_later]
        if earlier and heir is not None:
            since = [e for e in _ends(database, {heir}).get(heir, ()) if e.position > position]
            yield from _follow(database, activity._replace(user_id=heir, events=earlier), since)
    if events:
        yield activity._replace(events=events)
