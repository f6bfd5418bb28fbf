"""The rankers' training examples: the serving path's candidates, labelled by what came next."""

import numpy as np

from matinee.build.holdout import Holdout, Trial
from matinee.build.progress import Report, part
from matinee.build.worker import Worker
from matinee.index.dataset import LIKED, Dataset, Floats
from matinee.index.ranker import Ranker, Rankers, blend, features
from matinee.index.signals import Signal, Signals
from matinee.index.viewer import recorded

BLENDS = Rankers(
    visiting=blend(
        {
            Signal.NEXT: 0.5,
            Signal.LATER: 0.3,
            Signal.TOGETHER_LATELY: 0.2,
            Signal.FOLLOWS_SOON: 0.1,
            Signal.TRENDING_SLOWLY: 0.1,
        }
    ),
    returning=blend(
        {
            Signal.LATER: 0.2,
            Signal.RATING: 0.15,
            Signal.USER_CF: 0.05,
            Signal.TOGETHER: 0.1,
            Signal.TRENDING: 0.25,
            Signal.TRENDING_SLOWLY: 0.2,
        }
    ),
)

MOST_EXAMPLES = 12_000
LEAST_EXAMPLES = 15  # with fewer, the blend stands
HIDDEN = 32
NEXT_WEIGHT = 0.7  # of the very next movie, beside a total of 1 for the liked ones


def fit_rankers(
    dataset: Dataset, holdout: Holdout, signals: Signals, worker: Worker, seed: int, report: Report
) -> Rankers:
    """`signals` must have been fitted to the holdout's past, and `dataset` holds every rating."""

    def fit(
        trials: list[Trial], start: Ranker, hidden: int, *, visiting: bool, report: Report
    ) -> Ranker:
        pairs = []
        for done, trial in enumerate(trials):
            if pair := _example(dataset, signals, trial, visiting=visiting):
                pairs.append(pair)
            report(0.7 * done / len(trials), "")
        if len(pairs) < LEAST_EXAMPLES:
            return start
        task = pairs, start.linear, hidden, seed
        return Ranker(*worker.run("matinee.build.listwise:fit", task, part(report, 0.7, 1)))

    visits = _staggered(dataset, holdout.trials(visiting=True, judged=False))
    visiting = fit(visits, BLENDS.visiting, HIDDEN, visiting=True, report=part(report, 0, 0.85))
    if np.isnan(dataset.ratings.times).mean() > 0.5:  # then nobody can be seen to come back
        return Rankers(visiting, visiting)
    # A hidden layer overfits the few users who come back.
    returns = holdout.trials(visiting=False, judged=False)
    return Rankers(
        visiting, fit(returns, BLENDS.returning, 0, visiting=False, report=part(report, 0.85, 1))
    )


def _staggered(dataset: Dataset, trials: list[Trial]) -> list[Trial]:
    """Where users are few, each is also cut at later points."""
    lengths, each = dataset.ratings.lengths, max(1, MOST_EXAMPLES // max(len(trials), 1))
    return [
        Trial(user, later)
        for user, known in trials
        for later in range(known, lengths[user], -(-(lengths[user] - known) // each))
    ]


def _example(
    dataset: Dataset, signals: Signals, trial: Trial, *, visiting: bool
) -> tuple[Floats, Floats] | None:
    """The candidates' features and gains, if any of them gains."""
    whole = recorded(dataset, trial.user)
    candidates = signals.candidates(whole.first(trial.known)._replace(visiting=visiting))
    future, liked = whole.movies[trial.known :], whole.stars[trial.known :] >= LIKED
    gains = liked / np.sqrt(max(liked.sum(), 1) * np.clip(liked.sum(), 1, 10))
    if visiting:
        gains[0] += NEXT_WEIGHT
    _, places, found = np.intersect1d(candidates.movies, future, True, return_indices=True)
    labels = np.zeros(len(candidates.movies), np.float32)
    labels[places] = gains[found]
    return (features(candidates), labels) if labels.any() else None
