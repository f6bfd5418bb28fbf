"""The fitting stages: against plain NumPy, on sparse data, and on any number of cores."""

import os
from dataclasses import replace

import numpy as np
import pytest

from matinee.build import parallel
from matinee.build.evaluation.measure import measure_ratings
from matinee.build.fitting import user_cf
from matinee.build.fitting.ease import EaseSettings, fit_ease
from matinee.build.fitting.factorization import Hints, fit_factorization
from matinee.build.fitting.models import fit_models
from matinee.build.fitting.transitions import fit_transitions
from matinee.build.pipeline import fit
from matinee.build.training.inputs import TrainingInputs
from matinee.core.aggregation import Evidence
from matinee.core.settings import Settings
from matinee.core.user import user_context
from matinee.data.simulator import invented_movies, simulate
from matinee.models.architecture import Architecture
from matinee.models.factorization import TOWER_HALVED, TOWER_SHARE
from matinee.store.model_files import parts
from tables import as_built, brute_user_cf


@pytest.fixture(scope="module")
def few_movies():
    """So few that no weight is pruned."""
    return simulate(invented_movies(120, 0), 700, 9000, 0)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(parallel, "LEAST", 500)


def dense(matrix):
    table = np.zeros((len(matrix), len(matrix)))
    for row, own in enumerate(table):
        targets, weights = matrix[row]
        own[targets] = weights
    return table


@pytest.fixture(scope="module")
def thinned():
    """About three ratings a user, and the rest."""
    whole = simulate(invented_movies(1000, 0), 1500, 30_000, 0)
    ratings, random = whole.ratings, np.random.default_rng(0)
    kept = random.random(len(ratings)) < 3 / ratings.lengths[ratings.users]
    return whole.where(kept), ratings.where(~kept)


def test_towers_that_learned_a_few_ratings_by_heart_do_not_make_them_count_twice(thinned):
    (dataset, held_out), random = thinned, np.random.default_rng(0)
    ratings, counts = dataset.ratings, dataset.rating_counts
    errors = ratings.stars - ratings.stars.mean()
    heads = (np.bincount(ratings.users, errors, 1500) / ratings.lengths.clip(1)).astype("f")
    vectors = (np.bincount(ratings.movies, errors, 1000) / counts.clip(1)).astype("f")
    traits, labels, rmses = np.zeros((1500, 3), np.int32), np.zeros((1000, 1), np.int32), []
    for recall in (0, 1):
        own = recall * heads[:, None]
        hints = Hints(own.__getitem__, traits, 1, recall * vectors[:, None], labels)
        fitted = fit_factorization(dataset, hints, 15, 45, random, lambda *_: None)
        users = ((user_context(dataset, row), each) for row, each in enumerate(own))
        factors = np.array([fitted.fold_in(user, (0, 0, 0), head) for user, head in users])
        stars = np.vecdot(factors[held_out.users], fitted.movies[held_out.movies])
        rmses.append(np.sqrt(np.mean((stars - held_out.stars) ** 2)))
    assert rmses[1] < rmses[0] + 0.01


@pytest.mark.slow
def test_with_a_few_ratings_a_user_predictions_beat_each_movies_mean(thinned):
    dataset, held_out = thinned
    ours, means = measure_ratings(as_built(fit(dataset, Settings())), held_out)
    assert ours["value"] < means["value"] - 0.02


def test_the_network_learns_no_thumb_down_and_no_stopped_play(few_movies):
    ratings = few_movies.ratings
    stars, evidence = ratings.stars.copy(), ratings.evidence.copy()
    stars[:4] = 1, 3.2, 5, 1
    evidence[:4] = Evidence.THUMBED, Evidence.STOPPED, Evidence.THUMBED, Evidence.RATED
    dataset = replace(few_movies, ratings=replace(ratings, stars=stars, evidence=evidence))
    train = np.ones(len(ratings), bool)
    inputs = TrainingInputs.of(dataset, train, ~train, Architecture(), 1, 0)
    np.testing.assert_array_equal(inputs.ratings.movies, ratings.movies[2:])


def test_folding_in_is_a_ridge_regression_averaged_with_the_tower(model):
    fitted, user = model.factorization, user_context(model.dataset, 0)
    user.evidence[:3] = Evidence.CLICKED  # These move the prior, but are no ratings.
    vectors, factors = model.encode(user)
    prior = (
        fitted.by_history[user.movies].sum(axis=0) / np.sqrt(len(user.movies) + 1)
        + fitted.by_traits[range(3), model.towers.traits(user.profile)].sum(axis=0)
        + fitted.by_length * np.log1p(len(user.movies))
    )
    movies, precision = user.movies[3:], fitted.prior_precision
    x, y = fitted.movies[movies][:, :-1], user.stars[3:] - fitted.movies[movies][:, -1]
    weighted = x.T * fitted.trust[movies]
    expected = np.linalg.solve(weighted @ x + np.diag(precision), weighted @ y + precision * prior)
    share = TOWER_SHARE / (1 + len(movies) / TOWER_HALVED)
    expected += share * (fitted.by_head(vectors.rating) - expected)
    assert factors == pytest.approx([*expected, 1], abs=1e-4)


@pytest.mark.usefixtures("small_parts")
def test_the_number_of_cores_changes_nothing(model, monkeypatch):
    dataset, towers = model.dataset, model.towers
    features, results = towers.vocabulary.encode(dataset.movies), []
    for cores in (1, 5):
        monkeypatch.setattr(os, "process_cpu_count", lambda cores=cores: cores)
        own = fit_models(dataset, towers, features, Settings(), EaseSettings(), 8, lambda *_: None)
        own = replace(own, user_cf=user_cf.with_neighbors(own.user_cf, np.arange(50)))
        results.append({name: part for name, part in parts(own) if isinstance(part, np.ndarray)})
    np.testing.assert_equal(*results)


@pytest.mark.usefixtures("small_parts")
def test_ease_is_its_closed_form(few_movies):
    ratings, table = few_movies.ratings, np.zeros((700, 120))
    table[ratings.users, ratings.movies] = ratings.confidence
    inverse = np.linalg.inv(table.T @ table + 50 * np.eye(120))
    found = dense(fit_ease(few_movies, EaseSettings(penalty=50)).weights)
    np.testing.assert_allclose(found, np.eye(120) - inverse / inverse.diagonal(), atol=1e-5)


@pytest.mark.usefixtures("small_parts")
def test_transitions_count_what_follows_within_one_users_history(few_movies):
    users, movies, times = few_movies.ratings.users, few_movies.ratings.movies, np.zeros((120, 120))
    for lag in (1, 2, 3):
        np.add.at(times, (movies[:-lag], movies[lag:]), users[:-lag] == users[lag:])
    rarity = (few_movies.rating_counts + 10) ** -0.5
    found = dense(fit_transitions(few_movies, within=3, half_life=1).weights)
    np.testing.assert_allclose(found, times * np.outer(rarity, rarity), rtol=1e-5)


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("common", [0, 0.1, 2])
def test_neighbours_are_exact_whichever_movies_have_bits(few_movies, common, monkeypatch):
    monkeypatch.setattr(user_cf, "COMMON", common)
    fitted = user_cf.fit_user_cf(few_movies, 20, np.random.default_rng(0))
    nearest = user_cf.with_neighbors(fitted, np.arange(700)).nearest
    for user in np.argsort(few_movies.ratings.lengths)[9::10]:
        exact, (users, similarities) = brute_user_cf(few_movies, user)[0], nearest[user]
        assert list(users) == list(np.argsort(-exact.round(12), kind="stable")[: len(users)])
        assert similarities == pytest.approx(np.sort(exact[exact > 0])[::-1][:20])
