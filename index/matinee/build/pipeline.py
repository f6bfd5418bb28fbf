"""From a dataset to a model.

A build fits everything twice. The rehearsal holds some ratings back, and uses them to stop the
network's training, to fit the rankers and to measure the result. The model that is served then
learns from every rating.
"""

import math
from dataclasses import dataclass, fields, is_dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from matinee.build.assembly import fit_signals
from matinee.build.course import Course, Trained
from matinee.build.holdout import hold_out
from matinee.build.measuring import judge
from matinee.build.neighborhoods import with_nearest
from matinee.build.progress import Progress, silent
from matinee.build.rankers import BLENDS, fit_rankers
from matinee.build.storing import regulars, with_answers
from matinee.build.worker import Worker
from matinee.index import titles
from matinee.index.dataset import Dataset, Ratings
from matinee.index.errors import BuildError, DataError
from matinee.index.model import Model
from matinee.index.recommender import Recommender

MOST_EPOCHS = 16
BUDGET = 12_000_000  # ratings to train on in the rehearsal, over all its epochs
SWEEPS = 30, 90  # of Gibbs sampling, as many as make SWEPT ratings
SWEPT = 400_000_000
ROW_COST = 50  # a user or a movie takes as long to sample as this many ratings


@dataclass(frozen=True)
class Settings:
    epochs: int | None = None  # at most; None fits the number to the data's size
    neighbors: int = 80
    seed: int = 0


def fit(dataset: Dataset, settings: Settings, progress: Progress = silent) -> Model:
    if not len(dataset.ratings):
        raise DataError(f"{dataset.name} has no ratings to learn from")
    with threadpool_limits(1, "blas"):  # as in the server: most products are too small to share
        return _fit(dataset, settings, progress)


def _fit(dataset: Dataset, settings: Settings, progress: Progress) -> Model:
    random = np.random.default_rng(settings.seed)
    dataset = _shuffle_untimed(dataset, random)
    holdout = hold_out(dataset, random)
    epochs = settings.epochs or min(MOST_EPOCHS, math.ceil(BUDGET / len(dataset.ratings)))
    rows = np.count_nonzero(dataset.ratings.lengths) + np.count_nonzero(dataset.rating_counts)
    sweeps = int(np.clip(SWEPT // (len(dataset.ratings) + ROW_COST * rows), *SWEEPS))
    exam = ~holdout.past & holdout.examined[dataset.ratings.users]
    course = Course.of(dataset, holdout.past, exam, epochs, settings.seed)
    keys = list(map(titles.search_key, dataset.movies.titles, dataset.movies.years.tolist()))
    rankers, quality = BLENDS, []
    with Worker() as worker:
        with progress("Training the towers") as report:
            trained: Trained = worker.run("matinee.build.training:train", course, report)
        if holdout.visits:
            past = dataset.where(holdout.past)
            with progress("Rehearsing") as report:
                signals = fit_signals(
                    past, course, trained.rehearsed, settings.neighbors, sweeps // 3, report
                )
            with progress("Fitting the rankers") as report:
                rankers = fit_rankers(dataset, holdout, signals, worker, settings.seed, report)
            with progress("Measuring"):
                draft = Model(past, past.rating_counts, keys, signals, rankers)
                quality = judge(Recommender(draft), dataset, holdout)
    with progress("Fitting the signals") as report:
        signals = fit_signals(dataset, course, trained.final, settings.neighbors, sweeps, report)
    with progress("Finding neighbours"):
        neighbors = with_nearest(signals.neighbors, regulars(dataset.ratings))
        signals = replace(signals, neighbors=neighbors)
    model = Model(dataset, dataset.rating_counts, keys, signals, rankers, quality, trained.epochs)
    _check_finite(signals, "signals")
    _check_finite(rankers, "rankers")
    with progress("Storing answers") as report:
        return with_answers(model, random, report)


def _shuffle_untimed(dataset: Dataset, random: np.random.Generator) -> Dataset:
    """With no times, a file's order may be that of the movies' ids, which must not be learned."""
    ratings = dataset.ratings
    untimed = np.isnan(ratings.times) | (ratings.times == ratings.times[0]).all()
    if not untimed.any():
        return dataset
    places = np.where(untimed, -random.random(len(ratings)), ratings.places + 1)
    order = np.lexsort((places, ratings.users))
    shuffled = Ratings(
        ratings.starts, ratings.movies[order], ratings.values[order], ratings.times[order]
    )
    return replace(dataset, ratings=shuffled)


def _check_finite(value: object, name: str) -> None:
    if is_dataclass(value):
        for field in fields(value):
            _check_finite(getattr(value, field.name), f"{name}.{field.name}")
    elif isinstance(value, np.ndarray) and not np.isfinite(value).all():
        raise BuildError(f"training failed: {name} holds values that are not numbers")
