"""Users' histories cut into the batches that the network learns from."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Codes, Floats, Mask, Offsets, Rows, Times
from matinee.core.compiled import compiled
from matinee.core.dataset import Ratings
from matinee.models.towers import timing

NEGATIVES = 512
HORIZON = 20  # the `later` head learns one of the next this many liked movies
LATER_STRIDE = 4  # at one step in this many
TIME_DROPOUT = 0.05  # of the windows lose their times, so that histories with none work too


def log_prior(rating_counts: Rows) -> Floats:
    """Negatives are drawn in proportion to its exp, so adding it to a score undoes their bias."""
    return (0.5 * np.log1p(rating_counts)).astype(np.float32)


class Batch(NamedTuple):
    """Arrays are (windows, steps) unless they say so, and name movies by place in `movies`."""

    movies: Rows  # (distinct,)
    users: Rows  # (windows,)
    inputs: Rows
    levels: Rows  # the input's stars, or 0 at the start of a history
    gaps: Rows  # the input's `timing`
    ties: Rows
    targets: Rows
    counted: Mask
    stars: Floats  # of the target; NaN if they were not measured
    later: Rows  # (windows, steps / LATER_STRIDE)
    later_counted: Mask
    negatives: Rows  # (NEGATIVES,)
    met: Floats  # (windows, NEGATIVES): the step whose target each negative is, if the user has it


type Draw = Callable[[np.random.Generator], Batch]
"""A batch that is still to be made, so that the thread that learns from it can do that."""


class BatchSampler:
    def __init__(
        self, ratings: Ratings, rating_counts: Rows, batch_steps: int, window: int
    ) -> None:
        self._use(ratings)
        self._batch_steps, self._window = batch_steps, window
        self._chances = np.exp(log_prior(rating_counts), dtype=np.float64).cumsum()
        # Undated ratings come first, so shuffling them leaves every gap in its place.
        self._gaps, self._ties = _timings(
            ratings.times * (1 if ratings.dated else np.nan), ratings.starts
        )

    def epoch(self, random: np.random.Generator) -> Iterator[Draw]:
        """Every rating as a target once, in windows that are cut afresh each time."""
        self._use(self.ratings.shuffled(random))  # or one made-up order would be learned by heart
        ratings, window = self.ratings, self._window
        lengths = ratings.lengths
        shift = np.where(lengths > window, random.integers(window, size=len(lengths)), 0)
        places = ratings.places
        firsts = np.flatnonzero((places == 0) | ((places + shift[ratings.users]) % window == 0))
        return self._batches(firsts, np.diff(firsts, append=len(ratings)), None, random)

    def validation(self, counted: Mask, random: np.random.Generator) -> Iterator[Batch]:
        """The last window of each user with a `counted` rating."""
        users = np.unique(self.ratings.users[counted])
        lengths = self.ratings.lengths[users].clip(max=self._window)
        draws = self._batches(self.ratings.starts[users + 1] - lengths, lengths, counted, random)
        return (draw(random) for draw in draws)

    def _use(self, ratings: Ratings) -> None:
        self.ratings, self._liked = ratings, np.append(np.flatnonzero(ratings.liked), len(ratings))

    def _batches(
        self, firsts: Offsets, lengths: Offsets, counted: Mask | None, random: np.random.Generator
    ) -> Iterator[Draw]:
        # Few distinct shapes, because torch compiles and keeps a kernel for each.
        grain = np.where(lengths > 48, 20, LATER_STRIDE)
        padded = (-(-lengths // grain) * grain).clip(max=self._window)
        groups = []
        for steps in np.unique(padded).tolist():
            windows = random.permutation(np.flatnonzero(padded == steps))
            parts = np.array_split(windows, -(-len(windows) * steps // self._batch_steps))
            groups += [(part, steps) for part in parts]
        for place in random.permutation(len(groups)):
            windows, steps = groups[place]
            yield partial(self._batch, firsts[windows], lengths[windows], steps, counted)

    def _batch(
        self,
        firsts: Offsets,
        lengths: Offsets,
        steps: int,
        counted: Mask | None,
        random: np.random.Generator,
    ) -> Batch:
        ratings, stars = self.ratings, self.ratings.stars
        users = ratings.users[firsts]
        starts, ends = ratings.starts[users], ratings.starts[users + 1]
        real = np.arange(steps) < lengths[:, None]
        at = firsts[:, None] + np.where(real, np.arange(steps), 0)
        ahead = np.searchsorted(self._liked, at[:, ::LATER_STRIDE])
        left = np.searchsorted(self._liked, ends)[:, None] - ahead
        later = self._liked[
            ahead + (random.random(left.shape) * left.clip(max=HORIZON)).astype(int)
        ]
        strata = (random.permutation(NEGATIVES) + random.random(NEGATIVES)) / NEGATIVES
        drawn = np.searchsorted(self._chances, strata * self._chances[-1])

        named = [ratings.movies.take(each, mode="clip") for each in (at - 1, at, later)] + [drawn]
        movies, place = _numbered(
            np.concatenate([each.ravel() for each in named]), len(self._chances)
        )
        inputs, targets, laters, negatives = (place[each] for each in named)
        met = _first_steps(ratings.movies, starts, ends, firsts, place, len(movies), self._window)
        begun = at > starts[:, None]
        timed = (
            begun
            if counted is not None
            else begun & (random.random((len(users), 1)) > TIME_DROPOUT)
        )
        return Batch(
            movies,
            users,
            inputs,
            np.where(begun, stars[at - 1].round(), 0).astype(np.int32),
            (self._gaps[at - 1] * timed).astype(np.int32),
            (self._ties[at - 1] * timed).astype(np.int32),
            targets,
            real if counted is None else real & counted[at],
            np.where(ratings.evidence[at] >= Evidence.STOPPED, stars[at], np.nan),
            laters,
            real[:, ::LATER_STRIDE] & (left > 0),
            negatives,
            met.take(negatives, axis=1),
        )


def _timings(times: Times, starts: Offsets) -> tuple[Codes, Codes]:
    """`timing`, for each user's times on their own."""
    gaps, ties = timing(np.insert(times, starts[:-1], np.nan))
    breaks = starts[:-1] + np.arange(len(starts) - 1)
    return np.delete(gaps, breaks), np.delete(ties, breaks)


def _numbered(movies: Rows, movie_count: int) -> tuple[Rows, Rows]:
    """The distinct `movies`, and every movie's place among them, or else their number."""
    named = np.zeros(movie_count, bool)
    named[movies] = True
    distinct = np.flatnonzero(named)
    place = np.full(movie_count, len(distinct))
    place[distinct] = np.arange(len(distinct))
    return distinct, place


@compiled(nogil=True)
def _first_steps(
    movies: Rows,
    starts: Offsets,
    ends: Offsets,
    firsts: Offsets,
    place: Rows,
    count: int,
    window: int,
) -> Floats:
    """(windows, count + 1): the step whose target each movie is, held between -1 and `window`."""
    steps = np.full((len(firsts), count + 1), window, np.float32)
    for row, first in enumerate(firsts):
        for entry in range(starts[row], min(ends[row], first + window)):
            steps[row, place[movies[entry]]] = max(entry - first, -1)
    return steps
