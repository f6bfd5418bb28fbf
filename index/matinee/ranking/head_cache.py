"""The heads of the users who have asked lately, so that asking again needs no model.

A head depends on the model, the user and whether they are in a session, and on nothing else: the
filter, licences, trends and trials all apply afterwards. So an entry stands for as long as the
user's stamp is the same, and the cache lasts as long as its model.
"""

from collections.abc import Hashable
from typing import NamedTuple

from matinee.core.user import in_session
from matinee.ranking.stages import Ranking

MAX_BYTES = 64 * 2**20
_ENTRY_BYTES, _MOVIE_BYTES = 4500, 21  # about what an entry takes, and each movie of its history


class _Entry(NamedTuple):
    stamp: Hashable
    last_time: float
    in_session: bool
    ranking: Ranking


class HeadCache:
    """Safe to share among threads. When the newer half is full, the older half is dropped."""

    def __init__(self) -> None:
        self._newer: dict[str, _Entry] = {}
        self._older: dict[str, _Entry] = {}
        self._size = 0

    def get(self, user_id: str, stamp: Hashable, now: float) -> Ranking | None:
        entry = self._newer.get(user_id) or self._older.get(user_id)
        if entry and entry.stamp == stamp and in_session(entry.last_time, now) == entry.in_session:
            if user_id not in self._newer:
                self._add(user_id, entry)
            return entry.ranking.light()
        return None

    def put(self, user_id: str, stamp: Hashable, now: float, ranking: Ranking) -> None:
        last = ranking.user.times.item(-1)
        self._add(user_id, _Entry(stamp, last, in_session(last, now), ranking.light()))

    def _add(self, user_id: str, entry: _Entry) -> None:
        if self._size > MAX_BYTES // 2:
            self._older, self._newer, self._size = self._newer, {}, 0
        self._size += _size(entry) - _size(self._newer.get(user_id))
        self._newer[user_id] = entry


def _size(entry: _Entry | None) -> int:
    return _ENTRY_BYTES + _MOVIE_BYTES * len(entry.ranking.user.movies) if entry else 0
