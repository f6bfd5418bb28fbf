"""Counting recent likes, and learning how soon they go out of date."""

import numpy as np

from matinee.build.parallel import spread
from matinee.core.aggregation import DAY
from matinee.core.arrays import Floats, Rows, Times
from matinee.core.compiled import compiled
from matinee.core.dataset import Dataset
from matinee.models.trends import Pace, Trends, established, votes_of

HALF_LIVES = DAY * 2.0 ** np.arange(-2, 10)
DEFAULT_HALF_LIFE = 2.0 * DAY
SLOWER = 5.0
JUDGED, MIN_JUDGED = 0.2, 200  # the share of the likes, the latest, that choose the half-life
MAX_LIKES = 2_000_000  # the latest, that are read for that
ALL_TIME = 0.5  # the weight of all-time counts in the prediction that is judged
MIN_TOTAL = 100.0  # likes, so that a few accounts cannot make a trend on a quiet service
UNDATED_SHARE = 0.03  # of the likes, that stand for the recent ones where there are no times


def fit_trends(dataset: Dataset) -> Trends:
    ratings, size = dataset.ratings, len(dataset.movies.ids)
    liked, share, trust = votes_of(ratings)
    thresholds = ratings.liked_from, established(ratings)
    order = np.flatnonzero((liked > 0) & ~(np.isnan(ratings.times) & ratings.dated))
    order = order[np.argsort(ratings.times[order], kind="stable")]
    movies, times, public = ratings.movies[order], ratings.times[order], (liked * share)[order]
    weights, paces = (
        (public, public * trust[order], public * trust[order]),
        np.array([1, 1, SLOWER]),
    )
    if not ratings.dated or not len(order):
        scale = max(UNDATED_SHARE, MIN_TOTAL / max(public.sum(), MIN_TOTAL))
        counts = np.array([scale * np.bincount(movies, own, size) for own in weights], np.float32)
        floors = counts.sum(axis=1, dtype=np.float64).clip(MIN_TOTAL)
        return Trends(counts, DEFAULT_HALF_LIFE * paces, floors, 0.0, *thresholds)
    latest = slice(-MAX_LIKES, None)
    half_lives = paces * _half_life(movies[latest], times[latest], public[latest], size)
    found = spread(lambda n: _decayed(movies, times, weights[n], half_lives[n], size), Pace)
    counts, floors, _ = map(np.array, zip(*found, strict=True))
    return Trends(counts.astype(np.float32), half_lives, floors, times.item(-1), *thresholds)


def _half_life(movies: Rows, times: Times, weights: Floats, size: int) -> float:
    """The one with which the likes so far best predict each next one."""
    if JUDGED * len(movies) < MIN_JUDGED:
        return DEFAULT_HALF_LIFE
    likelihoods = spread(lambda each: _decayed(movies, times, weights, each, size)[2], HALF_LIVES)
    return float(HALF_LIVES[np.argmax(likelihoods)])


def _decayed(
    movies: Rows, times: Times, weights: Floats, half_life: float, size: int
) -> tuple[Times, float, float]:
    """The counts at the end; their floor, which is their usual total; and the log likelihood."""
    first = int((1 - JUDGED) * len(movies))
    totals = _count(movies, times, weights, half_life, size, 0.0, len(movies))[1]
    floor = max(float(np.median(totals[first:])), MIN_TOTAL)
    counts, _, likelihood = _count(movies, times, weights, half_life, size, floor, first)
    return counts, floor, likelihood


@compiled(nogil=True)
def _count(
    movies: Rows,
    times: Times,
    weights: Floats,
    half_life: float,
    size: int,
    floor: float,
    first: int,
) -> tuple[Times, Times, float]:
    """By forward decay: a new like is scaled up, in place of every older one being scaled down."""
    counts, all_time, totals = np.zeros(size), np.zeros(size), np.empty(len(movies))
    scale, total, everything, likelihood = 1.0, 0.0, 0.0, 0.0
    for place, movie in enumerate(movies):
        if total > floor:
            gap = min((times[place] - times[place - 1]) / half_life, 100)
            kept = max(0.5**gap, floor / total)
            scale, total = scale / kept, total * kept
            if scale > 1e100:
                counts, scale = counts / scale, 1.0
        if place >= first and total:
            recent, ever = (
                counts[movie] / scale / total,
                (all_time[movie] + 1) / (everything + size),
            )
            likelihood += weights[place] * np.log((1 - ALL_TIME) * recent + ALL_TIME * ever)
        counts[movie] += weights[place] * scale
        all_time[movie] += weights[place]
        total, everything = total + weights[place], everything + weights[place]
        totals[place] = total
    return counts / scale, totals, likelihood
