"""Users' histories cut into the batches that the network learns from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats, Mask, Offsets, Rows
from matinee.core.dataset import Ratings

NEGATIVES = 1024
HORIZON = 20  # the `later` head learns one of the next this many liked movies
LATER_STRIDE = 4  # at one step in this many


def log_prior(rating_counts: Rows) -> Floats:
    """Negatives are drawn in proportion to its exp, so adding it to a score undoes their bias."""
    return (0.5 * np.log1p(rating_counts)).astype(np.float32)


class Batch(NamedTuple):
    """Arrays are (windows, steps) unless they say so, and name movies by place in `movies`."""

    movies: Rows  # (distinct,)
    users: Rows  # (windows,)
    inputs: Rows
    levels: Rows  # the input's stars, or 0 at the start of a history
    targets: Rows
    counted: Mask
    stars: Floats  # of the target; NaN if they were not measured
    later: Rows  # (windows, steps / LATER_STRIDE)
    later_counted: Mask
    negatives: Rows  # (NEGATIVES,)
    met: Rows  # (windows, NEGATIVES): the step whose target each negative is, if the user has it


class BatchSampler:
    def __init__(
        self, ratings: Ratings, rating_counts: Rows, batch_steps: int, window: int
    ) -> None:
        self._use(ratings)
        self._batch_steps, self._window = batch_steps, window
        self._chances = np.exp(log_prior(rating_counts), dtype=np.float64).cumsum()

    def epoch(self, random: np.random.Generator) -> Iterator[Batch]:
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
        return self._batches(self.ratings.starts[users + 1] - lengths, lengths, counted, random)

    def _use(self, ratings: Ratings) -> None:
        self.ratings, self._liked = ratings, np.append(np.flatnonzero(ratings.liked), len(ratings))

    def _batches(
        self, firsts: Offsets, lengths: Offsets, counted: Mask | None, random: np.random.Generator
    ) -> Iterator[Batch]:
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
            yield self._batch(firsts[windows], lengths[windows], steps, counted, random)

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
        movies = np.unique(np.concatenate([each.ravel() for each in named]))
        place = np.full(len(self._chances), len(movies))
        place[movies] = np.arange(len(movies))
        inputs, targets, laters, negatives = (place[each] for each in named)

        met = np.full((len(users), len(movies) + 1), self._window, np.int16)
        owners = np.repeat(np.arange(len(users)), ends - starts)
        entries = np.arange(len(owners)) + (ends - (ends - starts).cumsum())[owners]
        met[owners, place[ratings.movies[entries]]] = (entries - firsts[owners]).clip(
            -1, self._window
        )
        return Batch(
            movies,
            users,
            inputs,
            np.where(at > starts[:, None], stars[at - 1].round(), 0).astype(np.int32),
            targets,
            real if counted is None else real & counted[at],
            np.where(ratings.evidence[at] >= Evidence.STOPPED, stars[at], np.nan),
            laters,
            real[:, ::LATER_STRIDE] & (left > 0),
            negatives,
            met[:, negatives],
        )
