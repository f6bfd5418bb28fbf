"""`matinee evaluate`. Each protocol builds a model without its held-out ratings."""

from collections.abc import Iterable, Iterator

import numpy as np

from matinee.build.evaluation.measure import cases, measure_lists, measure_ratings
from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.replay import measure_replay
from matinee.build.evaluation.splits import cuts, held_out
from matinee.build.pipeline import fit
from matinee.build.progress import Progress, silent
from matinee.core.arrays import Mask
from matinee.core.dataset import Dataset
from matinee.core.settings import Settings
from matinee.models.model import Model
from matinee.models.reports import Metric
from matinee.online.user_state import UserState
from matinee.ranking.recommender import Recommender


def evaluate(
    dataset: Dataset, protocols: Iterable[Protocol], settings: Settings, progress: Progress = silent
) -> Iterator[Metric]:
    """A protocol that the data cannot support, such as `cutoff` with no times, gives no metrics."""
    dataset = dataset.shuffled(np.random.default_rng(0))
    fitted: tuple[Mask, Model] | None = None
    for protocol in protocols:
        test = held_out(dataset, protocol)
        train, listed = dataset.where(~test), protocol not in (Protocol.RATING, Protocol.REPLAY)
        asked = cases(dataset, train, protocol, cuts(dataset.ratings, test)) if listed else []
        if test.all() or not (asked if listed else test.any()):
            continue
        if not fitted or not np.array_equal(fitted[0], test):  # Cutoff and replay share a build.
            fitted = test, fit(train, settings, lambda stage: progress(f"{protocol}: {stage}"))  # noqa: B023
        model = fitted[1]
        recommender = Recommender(model, UserState(model.dataset))
        with progress(f"{protocol}: Asking"):
            if protocol is Protocol.RATING:
                yield from measure_ratings(recommender, dataset.ratings.where(test))
            elif protocol is Protocol.REPLAY:
                yield from measure_replay(model, dataset, test)
            else:
                yield from measure_lists(recommender, protocol, asked)
