"""The ratings that a build holds back, to stop training, fit the rankers and measure itself."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matinee.index.dataset import Dataset, Mask

SHARE = 0.1  # of the ratings: once for the latest of all, and once for the users' last
LAST = 10  # the most of a user's last ratings that are held back
MOST_USERS = 8000
MOST_EXAMINED = 1000
LEAST_USERS = 100  # with fewer, nothing is held back
JUDGED = 5  # one user in this many is kept for the build's figures alone


class Trial(NamedTuple):
    """From a user's first `known` ratings, guess the rest."""

    user: int
    known: int


@dataclass(frozen=True)
class Holdout:
    past: Mask  # the ratings that are not held back
    visits: list[Trial]  # cut a few ratings from the user's end
    returns: list[Trial]  # cut at one moment for everyone
    judged: Mask  # of users

    @property
    def examined(self) -> Mask:
        """The users whose held-out ratings tell the network when to stop."""
        mask = np.zeros(len(self.judged), bool)
        mask[[user for user, _ in self.trials(visiting=True, judged=False)[:MOST_EXAMINED]]] = True
        return mask

    def trials(self, *, visiting: bool, judged: bool) -> list[Trial]:
        trials = self.visits if visiting else self.returns
        return [trial for trial in trials if self.judged[trial.user] == judged]


def hold_out(dataset: Dataset, random: np.random.Generator) -> Holdout:
    ratings = dataset.ratings
    lengths = ratings.lengths
    judged = random.integers(JUDGED, size=len(lengths)) == 0
    cuts = np.where(lengths > 1, (lengths // 5).clip(1, LAST), 0)
    users = random.permutation(np.flatnonzero(cuts))[:MOST_USERS]
    users = users[cuts[users].cumsum() <= SHARE * len(ratings)]
    if len(users) < LEAST_USERS:
        return Holdout(np.ones(len(ratings), bool), [], [], judged)
    known = lengths.copy()
    known[users] -= cuts[users]

    times = np.fmax(ratings.times, -np.inf)
    late = times > np.quantile(times, 1 - SHARE, method="lower")
    before = np.bincount(ratings.users[~late], minlength=len(lengths))
    returners = random.permutation(np.flatnonzero((before > 0) & (before < lengths)))[:MOST_USERS]
    return Holdout(
        ~late & (ratings.places < known[ratings.users]),
        [Trial(user, known.item(user)) for user in users.tolist()],
        [Trial(user, before.item(user)) for user in returners.tolist()],
        judged,
    )
