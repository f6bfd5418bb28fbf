"""`matinee evaluate`. Each protocol builds a model without its held-out ratings."""

from collections.abc import Iterable, Iterator

import numpy as np

from matinee.build.evaluation.measure import cases, measure_lists, measure_ratings
from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.splits import cuts, held_out
from matinee.build.pipeline import fit
from matinee.build.progress import Progress, silent
from matinee.core.dataset import Dataset
from matinee.core.settings import Settings
from matinee.models.reports import Metric
from matinee.online.user_state import UserState
from matinee.ranking.recommender import Recommender


def evaluate(
    dataset: Dataset, protocols: Iterable[Protocol], settings: Settings, progress: Progress = silent
) -> Iterator[Metric]:
    """A protocol that the data cannot support, such as `cutoff` with no times, gives no metrics."""
    dataset = dataset.shuffled(np.random.default_rng(0))
    for protocol in protocols:
        test, rating = held_out(dataset, protocol), protocol is Protocol.RATING
        train = dataset.where(~test)
        asked = [] if rating else cases(dataset, train, protocol, cuts(dataset.ratings, test))
        if test.all() or not (test.any() if rating else asked):
            continue
        model = fit(train, settings, lambda stage: progress(f"{protocol}: {stage}"))  # noqa: B023
        recommender = Recommender(model, UserState(model.dataset))
        with progress(f"{protocol}: Asking"):
            if rating:
                yield from measure_ratings(recommender, dataset.ratings.where(test))
            else:
                yield from measure_lists(recommender, protocol, asked)
