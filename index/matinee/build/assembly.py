"""From ratings and trained towers to a model: everything that is cheap enough to fit twice."""

import numpy as np

from matinee.build import item_links
from matinee.build.course import Course
from matinee.build.factors import fit_taste
from matinee.build.indexing import QUERIES, indexed
from matinee.build.lessons import log_prior
from matinee.build.neighborhoods import searchable
from matinee.build.progress import Report, part
from matinee.index import taste
from matinee.index.dataset import LIKED, Dataset, Floats, Times
from matinee.index.signals import Signals, likeness, read, search_for
from matinee.index.towers import Towers
from matinee.index.vectors import Vectors
from matinee.index.viewer import everyone, recorded

TREND_HALF_LIVES = (0.02, 0.10)  # as shares of all ratings, so that they suit data of any pace


def fit_signals(
    dataset: Dataset, course: Course, towers: Towers, neighbors: int, sweeps: int, report: Report
) -> Signals:
    counts = dataset.rating_counts
    vectors = towers.movie(course.features, towers.movie_slots)
    table = np.column_stack((vectors, log_prior(counts)))
    random = np.random.default_rng(course.seed)
    sample = random.choice(len(dataset.users.ids), QUERIES).tolist()
    readings = (read(towers, table, recorded(dataset, user)) for user in sample)
    queries = [search_for(each, visiting=bool(n % 2)) for n, each in enumerate(readings)]
    users = np.vstack(
        [
            taste.user_evidence(read(towers, table, viewer), table[viewer.movies])
            for viewer in everyone(dataset)
        ]
    )
    report(0.1, "")
    tastes = fit_taste(dataset, users, vectors, sweeps, random, part(report, 0.1, 0.7))
    factors, genres = tastes.movies.table, towers.movie.genres[course.features.genres].sum(axis=1)
    center = np.hstack((vectors, factors[:, : taste.FACTORS]))[counts > 0].mean(axis=0)
    return Signals(
        towers,
        indexed(table, np.array(queries), random),
        Vectors.of(likeness(vectors, factors, genres, center)),
        center,
        tastes,
        searchable(dataset, neighbors, random),
        item_links.together(dataset),
        item_links.follows(dataset, 3),
        item_links.follows(dataset, 20),
        _standing(dataset),
        _timeline(dataset),
    )


def _standing(dataset: Dataset) -> Floats:
    """Each movie's popularity, mean rating, and likes with each of the trends' half-lives."""
    ratings, counts = dataset.ratings, dataset.rating_counts
    stars = dataset.scale.stars(ratings.values)
    times = np.fmax(ratings.times, -np.inf)
    age = 1 - np.searchsorted(np.sort(times), times, "right") / len(times)

    def total(weights: Floats) -> Floats:
        return np.bincount(ratings.movies, weights, len(counts)).astype(np.float32)

    trends = (np.log1p(total((stars >= LIKED) * 0.5 ** (age / half))) for half in TREND_HALF_LIVES)
    mean = (total(stars) + 10 * stars.mean()) / (counts + 10)  # as if with ten average ratings
    return np.array([np.log1p(counts), mean, *trends], np.float32)


def _timeline(dataset: Dataset) -> Times:
    times = dataset.ratings.times
    known = times[~np.isnan(times)]
    return np.percentile(known, np.arange(100)) if len(known) and np.ptp(known) else known[:0]
