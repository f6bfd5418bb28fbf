"""What everyone has done since the build, counted for each movie.

Each user's part is worked out afresh from all of their events, and takes the place of the last. So
the counts depend on no order of arrival, and follow a removal, a merge or an erasure.
"""

from typing import NamedTuple

import numpy as np

from matinee.core.arrays import Codes, Floats, Rows, Times, appended
from matinee.core.compiled import compiled
from matinee.core.user import UserContext
from matinee.models.model import Model
from matinee.models.trends import Pace, is_vote, liking, votes
from matinee.ranking.live_trends import MIN_LIVE, LiveTrends

PRIOR_FANS = 5  # of average taste, that each movie starts with
MAX_EXPONENT = 200  # half-lives past the landmark, at which that is moved
# The columns after the paces' decayed counts. The last starts the sum of the fans' embeddings.
_VIEWERS, _LIKES, _FANS, _EMBEDDING = range(len(Pace), len(Pace) + 4)


class _Part(NamedTuple):
    slots: Rows
    times: Times
    votes: Floats  # as `votes` gives them, and then whether each was seen
    embedding: Floats  # less the mean user's. Zero if the build did not know them.


class LiveCounts:
    """For one thread at a time."""

    def __init__(self, model: Model) -> None:
        self._trends, self._ratings = model.trends, model.dataset.ratings
        self._embeddings = table = model.user_embeddings.table
        self._mean = table[:: len(table) // 10_000 + 1].mean(axis=0)
        self._totals = model.trends.counts.sum(axis=1, dtype=np.float64)
        self._parts: dict[str, _Part] = {}
        self._slots = np.zeros(0, np.int32)  # each movie's row in the table; row 0 stays zero
        self._movies = np.zeros(1, np.int32)
        self._table = np.zeros((1, _EMBEDDING + table.shape[1]))
        # By forward decay, a like weighs 2 to the power of its half-lives after the landmark.
        self._landmark = self.latest = model.trends.end

    def __bool__(self) -> bool:
        return bool(self._parts)

    def update(self, user_id: str, user: UserContext, movie_count: int) -> None:
        if old := self._parts.pop(user_id, None):
            _add(self._table, *old, self._landmark, self._trends.half_lives, -1.0)
        span = slice(0) if user.row is None else self._ratings.span(user.row)
        ratings = self._ratings
        built = (
            ratings.movies[span].copy(),
            ratings.stars[span].copy(),
            ratings.evidence[span].copy(),
        )
        own = user.movies.copy(), user.stars, user.evidence, user.times.copy()
        movies, times, weights = _since_build(
            *own, *built, self._trends.liked_from, self._trends.established
        )
        if not len(movies):
            return
        self._advance(times.item(-1))  # Those with no time come first.
        known = user.row is not None and len(built[0])
        embedding = self._embeddings[user.row] - self._mean if known else 0 * self._mean
        part = self._parts[user_id] = _Part(
            self._slots_of(movies, movie_count), times, weights, embedding
        )
        _add(self._table, *part, self._landmark, self._trends.half_lives, 1.0)

    def trends(self, model: Model, now: float) -> LiveTrends:
        """The build's counts give way to the live ones, and the totals stay as they were."""
        trends, movies, half_lives = self._trends, self._movies[1:], self._trends.half_lives
        live = self._table[1:, : len(Pace)].clip(0) * 0.5 ** ((now - self._landmark) / half_lives)
        # One runaway title must not wipe out what is known of all the others.
        totals = np.minimum(live, trends.floors / 20).sum(axis=0)
        least = np.minimum(self._totals, trends.floors) * np.exp(-totals / trends.floors)
        old = np.maximum(self._totals * 0.5 ** ((now - trends.end) / half_lives), least)
        scale = (self._totals + 1) / (old + totals + 1)
        counts = np.zeros((len(Pace), len(model.item_stats.counts)), np.float32)
        kept = scale * (old + 1) / (self._totals + 1)
        counts[:, : trends.counts.shape[1]] = trends.counts * kept.astype(np.float32)[:, None]
        counts[:, movies] += (live * scale).T.astype(np.float32)
        rising = movies[live[:, Pace.FAST] >= MIN_LIVE]
        shares = totals / (old + totals + 1)
        return LiveTrends(model, counts, rising, shares * (shares > 1e-6), self.fans)

    def fans(self, movies: Rows) -> Floats:
        """The mean embedding of those who liked each, less everyone's."""
        rows = self._table[self._slots_or_zero(movies)]
        return np.asarray(rows[:, _EMBEDDING:] / (rows[:, _FANS, None] + PRIOR_FANS), np.float32)

    def viewers_and_likes(self, movies: Rows) -> Floats:
        """(2, movies)"""
        return self._table[self._slots_or_zero(movies), _VIEWERS:_FANS].T.round(6)

    def _slots_or_zero(self, movies: Rows) -> Rows:
        known = movies < len(self._slots)
        slots = np.zeros(len(movies), np.int32)
        slots[known] = self._slots[movies[known]]
        return slots

    def _slots_of(self, movies: Rows, movie_count: int) -> Rows:
        if movie_count > len(self._slots):
            self._slots = appended(self._slots, np.zeros(movie_count - len(self._slots)))
        if not (slots := self._slots[movies]).all():
            new = movies[slots == 0]
            self._slots[new] = len(self._movies) + np.arange(len(new))
            self._movies = appended(self._movies, new)
            self._table = appended(self._table, np.zeros((len(new), self._table.shape[1])))
        return self._slots[movies]

    def _advance(self, time: float) -> None:
        if time > self.latest:
            self.latest, half_lives = time, self._trends.half_lives
            if time > self._landmark + MAX_EXPONENT * half_lives.item(0):
                self._table[:, : len(Pace)] *= 0.5 ** ((time - self._landmark) / half_lives)
                self._landmark = time


@compiled()
def _since_build(
    movies: Rows,
    stars: Floats,
    evidence: Codes,
    times: Times,
    built: Rows,
    built_stars: Floats,
    built_evidence: Codes,
    liked_from: float,
    established: int,
) -> tuple[Rows, Times, Floats]:
    """What a user's ratings add to those that the build counted."""
    table = np.empty((4, len(movies)), np.float32)
    table[:3] = votes(np.array([0, len(movies)]), stars, evidence, times, liked_from, established)
    before = {movie: place for place, movie in enumerate(built)}
    for place, movie in enumerate(movies):
        table[3, place] = is_vote(table[0, place], evidence[place])
        if movie in before:
            old = before[movie]
            liked = liking(built_stars[old], built_evidence[old], liked_from)
            table[0, place] = max(table[0, place] - liked, 0)
            table[3, place] *= not is_vote(liked, built_evidence[old])
    new = (table[0] > 0) | (table[3] > 0)
    return movies[new], times[new], table[:, new].copy()


@compiled()
def _add(
    table: Times,
    slots: Rows,
    times: Times,
    weights: Floats,
    embedding: Floats,
    landmark: float,
    half_lives: Times,
    sign: float,
) -> None:
    for place, slot in enumerate(slots):
        row, (liked, share, trust, seen) = table[slot], weights[:, place]
        if not np.isnan(times[place]):
            for pace, half_life in enumerate(half_lives):
                weight = sign * liked * share * (1 if pace == Pace.PUBLIC.value else trust)
                row[pace] += weight * 2 ** ((times[place] - landmark) / half_life)
        row[_VIEWERS] += sign * share * trust * seen
        row[_LIKES] += sign * share * trust * liked
        if liked and embedding.any():
            row[_FANS] += sign * share * liked
            for column in range(len(embedding)):
                row[_EMBEDDING + column] += sign * share * liked * embedding[column]
