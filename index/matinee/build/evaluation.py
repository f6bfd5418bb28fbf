"""The four protocols of `matinee evaluate`. Each builds a model without its held-out ratings."""

from collections.abc import Iterable, Iterator
from enum import StrEnum

import numpy as np

from matinee.build.measuring import MOMENT, Case, measure_lists, measure_ratings
from matinee.build.pipeline import Settings, fit
from matinee.build.progress import Progress, silent
from matinee.index.dataset import LIKED, Dataset, Mask
from matinee.index.recommender import Query, Recommender
from matinee.index.records import Figure


class Protocol(StrEnum):
    NEXT = "next"
    LIKED = "liked"
    CUTOFF = "cutoff"
    RATING = "rating"


def held_out(dataset: Dataset, protocol: Protocol) -> Mask:
    """The ratings that the protocol tests on. The same for every seed, so that models compare."""
    ratings = dataset.ratings
    lengths, timed = ratings.lengths[ratings.users], ratings.times[~np.isnan(ratings.times)]
    mask: Mask
    match protocol:
        case Protocol.NEXT:
            mask = (ratings.places == lengths - 1) & (lengths > 1)
        case Protocol.LIKED:
            mask = ratings.places >= lengths - lengths // 5
        case Protocol.CUTOFF:
            mask = ratings.times >= (np.percentile(timed, 90) if len(timed) else np.inf)
        case Protocol.RATING:
            mask = (np.random.default_rng(0).random(len(ratings)) < 0.1) & ~np.isnan(ratings.values)
    return mask


def cases(dataset: Dataset, protocol: Protocol, test: Mask) -> list[Case]:
    """A question for each user who has training data and something relevant."""
    ratings = dataset.ratings
    liked = dataset.scale.stars(ratings.values) >= LIKED
    train, wanted = (
        ratings.where(~test),
        ratings.where(test if protocol is Protocol.NEXT else test & liked),
    )
    found = []
    for user in np.flatnonzero((train.lengths > 0) & (wanted.lengths > 0)).tolist():
        last = train.times[train.span(user)].item(-1)
        as_of = None if protocol is Protocol.CUTOFF or np.isnan(last) else last + MOMENT
        relevant = frozenset(
            dataset.movies.ids[movie] for movie in wanted.movies[wanted.span(user)]
        )
        found.append(Case(Query(dataset.users.ids[user], as_of=as_of), relevant))
    return found


def evaluate(
    dataset: Dataset, protocols: Iterable[Protocol], settings: Settings, progress: Progress = silent
) -> Iterator[Figure]:
    """A protocol that the data cannot support, such as `cutoff` with no times, gives no figures."""
    for protocol in protocols:
        test = held_out(dataset, protocol)
        questions = cases(dataset, protocol, test)
        if test.all() or not (test.any() if protocol is Protocol.RATING else questions):
            continue
        model = fit(dataset.where(~test), settings, lambda stage: progress(f"{protocol}: {stage}"))  # noqa: B023
        with progress(f"{protocol}: Asking"):
            if protocol is Protocol.RATING:
                yield from measure_ratings(Recommender(model), dataset.ratings.where(test))
            else:
                yield from measure_lists(Recommender(model), protocol.value, questions)
