"""This process's latest commits, so that a read just after a write need not ask the database.

It would wait there for whichever commit is being flushed to disk.
"""

from collections.abc import Sequence

from matinee.store.event_codec import ERASURE
from matinee.store.event_table import Row

MAX_COMMITS, MAX_BYTES = 64, 2**15  # that are kept, and in each of them


class RecentCommits:
    """A chain, linked by the notifier's tokens. One thread may add to it while any number read."""

    def __init__(self) -> None:
        self._links: dict[bytes, tuple[bytes, Sequence[Row]]] = {}

    def add(self, before: bytes, after: bytes, rows: Sequence[Row]) -> None:
        """A commit with no rows was a retry, of a write that only the database may have.

        An erasure is left to the database too, so that whoever reads it there will `clear` this.
        """
        links, size = self._links, sum([len(row.body or "") for row in rows])
        if 0 < size <= MAX_BYTES and all(row.kind != ERASURE for row in rows):
            links[before] = after, rows
        if len(links) > MAX_COMMITS:
            del links[next(iter(links))]

    def clear(self) -> None:
        self._links = {}

    def between(self, first: bytes, last: bytes, position: int) -> list[Row] | None:
        """The rows past `position`, or None if another process may have written some of them."""
        found: list[Row] = []
        while first != last:
            if (link := self._links.get(first)) is None:
                return None
            first, rows = link
            found += [row for row in rows if row.position > position]
        whole = not found or found[-1].position == position + len(found)
        return found if whole else None
