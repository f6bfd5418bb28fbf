"""Small data of awkward kinds builds, and gives answers that are numbers."""

import numpy as np
import pytest

from matinee.build.fitting.factorization import Hints, fit_factorization
from matinee.build.pipeline import fit
from matinee.core.events import Event
from matinee.core.settings import Settings
from matinee.ranking.query import PREDICTIVE, Query, Strategy
from tables import as_built, dataset_of

KINDS = ["noiseless", "two values", "constant users", "duplicate users", "one dominant title"]


def awkward(kind, seed):
    """Every user has as many ratings as every other, as in a survey. Odd seeds give few users."""
    random = np.random.default_rng([seed, KINDS.index(kind)])
    users = random.integers(3, 90) if seed % 2 else random.integers(150, 260)
    movies = random.integers(12, 150)
    length, rows = random.integers(2, min(movies, 25)), []
    for user in range(users):
        own = np.random.default_rng([seed, user % 3 if kind == "duplicate users" else user])
        seen = own.choice(movies, length, replace=False)
        match kind:
            case "noiseless":
                stars = 3 + (user % 3 - 1) * (seen % 5 - 2)
            case "two values":
                stars = np.where(seen % 3 == user % 3, 5, 2)
            case "constant users":
                stars = np.full(length, 1 + user % 5)
            case _:
                stars = own.integers(1, 6, length)
        if kind == "one dominant title":
            seen = np.append(movies, seen[: length * (user % 20 == 0)])
        times = np.sort(own.integers(10**7, size=len(seen)))
        rows += [
            (f"u{user}", f"m{m}", s, t)
            for m, s, t in zip(seen, np.resize(stars, len(seen)), times, strict=True)
        ]
    return dataset_of(rows, unrated=["unrated"])


def check(dataset, settings):
    recommender = as_built(fit(dataset, settings))
    unseen, movies = len(dataset.movies.ids) - dataset.ratings.lengths[0], dataset.movies.ids
    for strategy in (*PREDICTIVE, Strategy.NEWEST):
        for history in ([], [Event.rating("unrated", dataset.scale.low)]):
            page = recommender.recommend(
                Query("u0", 1000, strategy=strategy, history=history, explain=True)
            )
            assert len(set(page.movies)) == unseen - len(history)
            assert np.isfinite(page.scores).all()
    assert np.isfinite(recommender.similar_items(movies[0], 10)[1]).all()
    for user in ("u0", "unknown"):
        assert np.isfinite(recommender.predict(user, movies)).all()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_it_builds(kind, seed):
    check(awkward(kind, seed), Settings(epochs=2, seed=seed))


@pytest.mark.parametrize("length", [7, 19, 20])
def test_evidence_that_never_varies_neither_diverges_nor_sways_a_newcomer(length):
    """Here it is how many ratings a user has. It must not act as a second intercept."""
    random = np.random.default_rng(length)
    dataset = dataset_of(
        [
            (user, movie, 5 if movie % 3 == user % 3 else 2, 0)
            for user in range(240)
            for movie in random.choice(150, length, replace=False)
        ]
    )
    heads = random.standard_normal((240, 4), np.float32)
    vectors = random.standard_normal((len(dataset.movies.ids), 8), np.float32)
    traits, labels = np.zeros((240, 3), np.int32), np.zeros((len(vectors), 1), np.int32)
    hints = Hints(heads.__getitem__, traits, 1, vectors, labels)
    model = fit_factorization(dataset, hints, 31, 90, random, lambda *_: None)
    assert np.abs(model.movies.table).max() < 6
    assert np.abs(model.by_length).max() < 1e-3
