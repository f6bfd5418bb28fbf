"""Putting held-out questions to a `Recommender`, just as a caller would."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from matinee.build import metrics
from matinee.build.holdout import Holdout, Trial
from matinee.index.dataset import LIKED, Dataset, Ratings
from matinee.index.events import Rating
from matinee.index.recommender import Query, Recommender
from matinee.index.records import Figure
from matinee.index.signals import Signal
from matinee.index.strategies import Strategy
from matinee.index.viewer import recorded

MOMENT = 60.0  # seconds from a user's last event to a question asked within the visit
LEAST_JUDGED, MOST_JUDGED = 20, 1000  # users, for each of a build's own figures


class Case(NamedTuple):
    query: Query
    relevant: frozenset[str]


def measure_lists(recommender: Recommender, protocol: str, cases: Sequence[Case]) -> list[Figure]:
    """Every strategy's figures."""
    ids, figures = recommender.catalog.movies.ids, []
    for strategy in Strategy if cases else ():
        pages = (recommender.recommend(case.query._replace(strategy=strategy)) for case in cases)
        lists = [[ids[movie] for movie in page.movies] for page in pages]
        relevant = [case.relevant for case in cases]
        figures += metrics.list_figures(protocol, strategy.label, lists, relevant, len(ids))
    return figures


def measure_ratings(recommender: Recommender, held_out: Ratings) -> list[Figure]:
    """The error of the predicted ratings, and of each movie's mean as a baseline."""
    dataset, held_out = recommender.model.dataset, held_out.where(~np.isnan(held_out.values))
    if not len(held_out):
        return []
    predicted = [
        recommender.predict(
            dataset.users.ids[user],
            [dataset.movies.ids[m] for m in held_out.movies[held_out.span(user)]],
        )
        for user in np.flatnonzero(held_out.lengths).tolist()
    ]
    means = dataset.scale.values(
        recommender.model.signals.common(Signal.ACCLAIMED)[held_out.movies]
    )
    return [
        metrics.rating_figure("default", np.concatenate(predicted) - held_out.values),
        metrics.rating_figure("movie mean", means - held_out.values),
    ]


def judge(rehearsal: Recommender, dataset: Dataset, holdout: Holdout) -> list[Figure]:
    """A build's own figures, from users whose held-out ratings no fit has seen."""

    def cases(*, visiting: bool) -> list[Case]:
        trials = holdout.trials(visiting=visiting, judged=True)[:MOST_JUDGED]
        every = (
            _case(rehearsal.model.dataset, dataset, trial, visiting=visiting) for trial in trials
        )
        found = [case for case in every if case.relevant]
        return found if len(found) >= LEAST_JUDGED else []

    known = holdout.judged & (rehearsal.model.dataset.ratings.lengths > 0)
    known &= known.cumsum() <= MOST_JUDGED
    unseen = dataset.ratings.where(~holdout.past & known[dataset.ratings.users])
    return [
        *measure_lists(rehearsal, "next", cases(visiting=True)),
        *measure_lists(rehearsal, "returning", cases(visiting=False)),
        *measure_ratings(rehearsal, unseen),
    ]


def _case(past: Dataset, dataset: Dataset, trial: Trial, *, visiting: bool) -> Case:
    user, known = trial
    whole, ids = recorded(dataset, user), dataset.movies.ids
    since = slice(len(past.ratings.movies[past.ratings.span(user)]), known)
    history = [
        Rating(ids[movie], None if math.isnan(value) else value, time)
        for movie, value, time in zip(
            whole.movies[since], whole.values[since], whole.times[since], strict=True
        )
    ]
    future = whole.movies[known:]
    relevant = future[:1] if visiting else future[whole.stars[known:] >= LIKED]
    as_of = whole.times[known - 1] + MOMENT if visiting else math.inf
    query = Query(dataset.users.ids[user], history=history, as_of=as_of)
    return Case(query, frozenset(ids[movie] for movie in relevant))
