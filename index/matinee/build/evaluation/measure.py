"""Putting held-out questions to a `Recommender`, just as a caller would."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from matinee.build.evaluation import metrics
from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.splits import Cut, Validation
from matinee.core.dataset import Dataset, Ratings
from matinee.core.events import as_events
from matinee.core.user import user_context
from matinee.models.model import Model
from matinee.models.reports import Metric
from matinee.online.user_state import UserState
from matinee.ranking.query import PREDICTIVE, Query
from matinee.ranking.recommender import Recommender

MOMENT = 60.0  # seconds from a user's last event to a question asked within the session
MIN_TESTED, MAX_TESTED = 20, 1000  # users, for each of a build's own metrics


class Case(NamedTuple):
    query: Query
    relevant: frozenset[str]


def cases(dataset: Dataset, train: Dataset, protocol: Protocol, cuts: Iterable[Cut]) -> list[Case]:
    """For a model of `train`: a question for each cut of `dataset` with something to find."""
    ids, trained, ratings, found = dataset.movies.ids, train.ratings.lengths, dataset.ratings, []
    wanted = ratings.chosen if protocol is Protocol.NEXT else ratings.liked
    for row, known in cuts:
        user, events = user_context(dataset, row), dataset.events.of(row)
        relevant = user.movies[known:][wanted[ratings.span(row)][known:]]
        if protocol is Protocol.NEXT:
            relevant = relevant[:1]
        history = as_events(
            events[np.isin(events["movie"], user.movies[trained[row] : known])], ids
        )
        as_of = math.inf if protocol is Protocol.CUTOFF else user.times[known - 1] + MOMENT
        if len(relevant):
            query = Query(dataset.users.ids[row], history=history, as_of=as_of)
            found.append(Case(query, frozenset(ids[movie] for movie in relevant)))
    return found


def measure_lists(
    recommender: Recommender, protocol: Protocol, cases: Sequence[Case]
) -> list[Metric]:
    """Every strategy's metrics."""
    ids, measured = recommender.catalog.ids, []
    for strategy in PREDICTIVE if cases else ():
        pages = (recommender.recommend(case.query._replace(strategy=strategy)) for case in cases)
        lists = [[ids[movie] for movie in page.movies] for page in pages]
        relevant = [case.relevant for case in cases]
        measured += metrics.of_lists(protocol.value, strategy.label, lists, relevant, len(ids))
    return measured


def measure_ratings(recommender: Recommender, held_out: Ratings) -> list[Metric]:
    """The error of the predicted ratings, and of each movie's mean as a baseline."""
    dataset, held_out = recommender.model.dataset, held_out.where(~np.isnan(held_out.values))
    if not len(held_out) or not recommender.model.predicts_ratings:
        return []
    predicted = [
        recommender.predict(
            dataset.users.ids[user],
            [dataset.movies.ids[m] for m in held_out.movies[held_out.span(user)]],
        )
        for user in np.flatnonzero(held_out.lengths).tolist()
    ]
    means = dataset.scale.values(recommender.model.item_stats.mean_stars[held_out.movies])
    return [
        metrics.of_ratings("default", np.concatenate(predicted) - held_out.values),
        metrics.of_ratings("movie mean", means - held_out.values),
    ]


def measure_build(model: Model, dataset: Dataset, validation: Validation) -> list[Metric]:
    """A build's own metrics: of its validation fit, on users whose held-out ratings no fit saw."""
    train, recommender, measured = model.dataset, Recommender(model, UserState(model.dataset)), []
    for protocol in validation.cuts:
        asked = cases(dataset, train, protocol, validation.for_testing(protocol)[:MAX_TESTED])
        if len(asked) >= MIN_TESTED:
            measured += measure_lists(recommender, protocol, asked)
    known = validation.test_users & (train.ratings.lengths > 0)
    known &= known.cumsum() <= MAX_TESTED
    unseen = dataset.ratings.where(~validation.train & known[dataset.ratings.users])
    return measured + measure_ratings(recommender, unseen)


def case_scores(model: Model, dataset: Dataset, validation: Validation) -> dict[str, float]:
    """The NDCG of each `next` case that the build tests on, by a hash of what it asks."""
    recommender, ids, scores = Recommender(model, UserState(model.dataset)), dataset.movies.ids, {}
    tested = validation.for_testing(Protocol.NEXT)[:MAX_TESTED]
    for query, relevant in cases(dataset, model.dataset, Protocol.NEXT, tested):
        hits = [ids[movie] in relevant for movie in recommender.recommend(query).movies]
        key = hashlib.sha256(repr((query.user_id, *relevant, float(query.as_of or 0))).encode())
        scores[key.hexdigest()[:16]] = float(metrics.DISCOUNTS[: len(hits)] @ hits)
    return scores
