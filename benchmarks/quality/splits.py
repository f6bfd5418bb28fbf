"""What every model learns from, and what it is then asked."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from matinee.build.evaluation.measure import Case, cases
from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.splits import cuts, held_out
from matinee.core.arrays import Mask
from matinee.core.catalog import Catalog
from matinee.core.dataset import Dataset, Ratings
from matinee.core.filters import Filter, allowed
from matinee.data import load

RARE = 0.05  # the share of the ratings below which a genre is rare
MAX_KEPT = 5  # ratings a user, in thinned data


@dataclass(frozen=True)
class Split:
    protocol: Protocol
    name: str
    whole: Dataset
    train: Dataset
    test: Ratings
    cases: list[Case]  # for the protocols that ask for lists


def split(dataset: Dataset, protocol: Protocol, source: Path) -> Split | None:
    """None if the data cannot support the protocol, such as `cutoff` with no times."""
    name, test, rating = protocol.value, held_out(dataset, protocol), protocol is Protocol.RATING
    if rating and (source / "u1.base").is_file() and (source / "u1.test").is_file():
        # Published figures for ML-100K use this split. What u1.test leaves is u1.base.
        name, test = "rating (u1.base and u1.test)", _listed(dataset, source / "u1.test")
    train = dataset.where(~test)
    questions = [] if rating else cases(dataset, train, protocol, cuts(dataset.ratings, test))
    if test.all() or not (test.any() if rating else questions):
        return None
    return Split(protocol, name, dataset, train, dataset.ratings.where(test), questions)


def in_rare_genres(split: Split) -> Split | None:
    """The same users, asked within each rare genre in which something is relevant to them."""
    train = split.train
    catalog, cases = Catalog(train), []
    for wanted in (Filter(genres=(genre,)) for genre in sorted(catalog.genres)):
        members = allowed(catalog, wanted)
        if train.rating_counts[members].sum() < RARE * len(train.ratings):
            ids = {train.movies.ids[row] for row in np.flatnonzero(members)}
            cases += [
                Case(query._replace(filter=wanted), relevant & ids)
                for query, relevant in split.cases
                if relevant & ids
            ]
    return replace(split, name=f"{split.name}, in rare genres", cases=cases) if cases else None


def thin(dataset: Dataset, seed: int) -> Dataset:
    """Keep a few of each user's ratings. How many, and which, are both drawn evenly."""
    ratings, random = dataset.ratings, np.random.default_rng(seed)
    quotas = random.integers(1, MAX_KEPT, len(dataset.users.ids), endpoint=True)
    shuffled = np.lexsort((random.random(len(ratings)), ratings.users))
    kept = dataset.where(ratings.places[shuffled] < quotas[ratings.users])
    return replace(kept, name=f"{dataset.name}, thinned with seed {seed}")


def _listed(dataset: Dataset, file: Path) -> Mask:
    listed = set(_pairs(load(file)))
    return np.array([pair in listed for pair in _pairs(dataset)], bool)


def _pairs(dataset: Dataset) -> list[tuple[str, str]]:
    rows = zip(dataset.ratings.users.tolist(), dataset.ratings.movies.tolist(), strict=True)
    return [(dataset.users.ids[user], dataset.movies.ids[movie]) for user, movie in rows]
