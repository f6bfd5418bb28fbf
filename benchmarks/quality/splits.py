"""What every model learns from, and what it is then asked."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from matinee.build.evaluation import Protocol, cases, held_out
from matinee.build.measuring import Case
from matinee.data.options import Options
from matinee.data.ratings import read_ratings
from matinee.index.dataset import Dataset, Mask, Ratings

MOST_KEPT = 5  # ratings a user, in thinned data


@dataclass(frozen=True)
class Split:
    protocol: Protocol
    name: str
    train: Dataset
    test: Ratings
    cases: list[Case]  # for the protocols that ask for lists


def split(dataset: Dataset, protocol: Protocol, source: Path) -> Split | None:
    """None if the data cannot support the protocol, such as `cutoff` with no times."""
    name, test, rating = protocol.value, held_out(dataset, protocol), protocol is Protocol.RATING
    if rating and (source / "u1.base").is_file() and (source / "u1.test").is_file():
        # Published figures for ML-100K use this split. What u1.test leaves is u1.base.
        name, test = "rating (u1.base and u1.test)", _listed(dataset, source / "u1.test")
    questions = [] if rating else cases(dataset, protocol, test)
    if test.all() or not (test.any() if rating else questions):
        return None
    return Split(protocol, name, dataset.where(~test), dataset.ratings.where(test), questions)


def thin(dataset: Dataset, seed: int) -> Dataset:
    """Keep a few of each user's ratings. How many, and which, are both drawn evenly."""
    ratings, random = dataset.ratings, np.random.default_rng(seed)
    quotas = random.integers(1, MOST_KEPT, len(dataset.users.ids), endpoint=True)
    shuffled = np.lexsort((random.random(len(ratings)), ratings.users))
    kept = dataset.where(ratings.places[shuffled] < quotas[ratings.users])
    return replace(kept, name=f"{dataset.name}, thinned with seed {seed}")


def _listed(dataset: Dataset, file: Path) -> Mask:
    log, ratings = read_ratings(file, Options()), dataset.ratings
    pairs = set(zip(log.user_ids, log.movie_ids, strict=True))
    rows = zip(ratings.users.tolist(), ratings.movies.tolist(), strict=True)
    return np.array([(dataset.users.ids[u], dataset.movies.ids[m]) in pairs for u, m in rows], bool)
