"""Holding ratings out: for `matinee evaluate`, and for each build's own validation."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matinee.build.evaluation.protocols import Protocol
from matinee.core.arrays import Mask, Offsets
from matinee.core.dataset import Dataset, Ratings

SHARE = 0.1  # of the ratings, that a cut in time or a random draw holds out

MAX_LAST = 10  # of a user's last ratings, that validation holds out
MAX_USERS, MIN_USERS = 8000, 100  # to hold ratings out from; with too few, there is no validation
MAX_STOPPING_USERS = 1000
TEST_FOLDS = 5  # one user in this many is kept for the build's own metrics


class Cut(NamedTuple):
    """From a user's first `known` ratings, guess the rest."""

    user: int
    known: int


def held_out(dataset: Dataset, protocol: Protocol) -> Mask:
    """The ratings that the protocol tests on. The same for every seed, so that models compare."""
    ratings = dataset.ratings
    match protocol:
        case Protocol.NEXT:
            last = np.zeros(len(ratings.lengths), np.int64)
            np.maximum.at(last, ratings.users, ratings.places * ratings.chosen)
            return _last(ratings, np.where(last > 0, ratings.lengths - last, 0))
        case Protocol.LIKED:
            return _last(ratings, ratings.lengths // 5)
        case Protocol.CUTOFF | Protocol.REPLAY:
            return ratings.times >= _cutoff_time(ratings)
        case Protocol.RATING:
            drawn: Mask = np.random.default_rng(0).random(len(ratings)) < SHARE
            return drawn & ~np.isnan(ratings.values)


def cuts(ratings: Ratings, held: Mask) -> list[Cut]:
    """For each user who has ratings on both sides. Those `held` must be their last."""
    known = np.bincount(ratings.users[~held], minlength=len(ratings.lengths))
    users = np.flatnonzero((known > 0) & (known < ratings.lengths))
    return list(map(Cut, users.tolist(), known[users].tolist(), strict=True))


@dataclass(frozen=True)
class Validation:
    """What a build holds out, to stop training, fit the rankers and measure itself."""

    train: Mask  # the ratings that are not held out
    cuts: dict[Protocol, list[Cut]]  # for NEXT and CUTOFF, in random order
    test_users: Mask  # whose held-out ratings are for measuring alone
    late: Mask  # those held out for being the latest of all

    def for_fitting(self, protocol: Protocol) -> list[Cut]:
        return [cut for cut in self.cuts[protocol] if not self.test_users[cut.user]]

    def for_testing(self, protocol: Protocol) -> list[Cut]:
        return [cut for cut in self.cuts[protocol] if self.test_users[cut.user]]

    def for_stopping(self, ratings: Ratings) -> Mask:
        """The held-out ratings that tell the network when to stop."""
        users = [cut.user for cut in self.for_fitting(Protocol.NEXT)[:MAX_STOPPING_USERS]]
        return ~self.train & np.isin(ratings.users, users)


def validation(dataset: Dataset, random: np.random.Generator) -> Validation:
    """The last few ratings of some users, and the latest of all: up to SHARE of each.

    Users are drawn by a hash of their ids, so that one build tests on the same ones as the last.
    """
    ratings, lengths = dataset.ratings, dataset.ratings.lengths
    draws = np.array([zlib.crc32(user_id.encode()) for user_id in dataset.users.ids], np.uint32)
    draws *= np.uint32(2_654_435_761)  # which scatters the checksums of ids that count up
    test_users = (draws >> 8) % TEST_FOLDS == 0
    counts = np.where(lengths > 1, (lengths // 5).clip(1, MAX_LAST), 0)
    users = np.flatnonzero(counts)[draws[counts > 0].argsort(kind="stable")][:MAX_USERS]
    users = users[counts[users].cumsum() <= SHARE * len(ratings)]
    if len(users) < MIN_USERS:
        nobody = {protocol: list[Cut]() for protocol in (Protocol.NEXT, Protocol.CUTOFF)}
        return Validation(
            np.ones(len(ratings), bool), nobody, test_users, np.zeros(len(ratings), bool)
        )
    last = _last(ratings, counts * np.isin(np.arange(len(lengths)), users))
    late = ratings.times > _cutoff_time(ratings)  # strictly, or equal times would hold out all
    sessions = list(map(Cut, users.tolist(), (lengths - counts)[users].tolist(), strict=True))
    returns = cuts(ratings, late)
    returns = [returns[place] for place in random.permutation(len(returns))[:MAX_USERS]]
    return Validation(
        ~last & ~late, {Protocol.NEXT: sessions, Protocol.CUTOFF: returns}, test_users, late
    )


def _last(ratings: Ratings, counts: Offsets) -> Mask:
    """Each user's last `counts` ratings."""
    return ratings.places >= (ratings.lengths - counts)[ratings.users]


def _cutoff_time(ratings: Ratings) -> float:
    timed = ratings.times[~np.isnan(ratings.times)]
    return float(np.percentile(timed, 100 * (1 - SHARE))) if len(timed) else np.inf
