"""The compiled loops and FAISS, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matinee.build.fitting import indexes
from matinee.build.fitting import user_cf as fitting
from matinee.core.arrays import freeze, normalize
from matinee.core.user import user_context
from matinee.data.simulator import invented_movies, simulate
from matinee.index import sums
from matinee.index.sparse import SparseRows
from matinee.index.sums import DENSE
from matinee.index.top_k import IN_ORDER, top_k, top_k_allowed
from matinee.index.vectors import VectorIndex
from matinee.models.gaussian import posterior
from tables import brute_user_cf

tied = st.lists(st.tuples(st.integers(-2, 2), st.booleans()), min_size=1, max_size=60)


@given(tied, st.integers(1, 70))
def test_ties_go_to_the_lower_row(entries, count):
    scores = np.array([score for score, _ in entries], np.float32)
    allowed = np.array([allow for _, allow in entries])
    expected = [row for row in np.argsort(-scores, kind="stable") if allowed[row]][:count]
    rows = np.flatnonzero(allowed)[::-1].astype(np.int32)
    assert list(top_k(rows, scores[rows], count)[0]) == expected
    positive = [row for row in expected if scores[row] > 0]
    assert list(top_k_allowed(IN_ORDER, scores, allowed, count, 0.0)[0]) == positive
    for rough in (False, True):
        index = VectorIndex.of(scores[:, None])
        assert (
            list(index.search(np.ones(1, np.float32), allowed, count, rough=rough)[0]) == expected
        )


@pytest.mark.parametrize(("size", "distinct"), [(1, 1), (6, 6), (7, 7), (1500, 1200), (300, 9)])
def test_neighbours_found_together_are_those_found_one_by_one(size, distinct):
    random = np.random.default_rng(0)
    table = random.standard_normal((distinct, 128), np.float32)[np.arange(size) % distinct] / 11
    index = VectorIndex.of(table)
    for row, found in enumerate(index.neighbors(np.arange(size), 5)):
        np.testing.assert_array_equal(found, index.search(table[row], np.arange(size) != row, 5))


@pytest.mark.parametrize(("size", "count"), [(48, 0), (48, 5), (48, 150), (7, 50), (18, 64)])
def test_the_posterior_is_that_of_a_weighted_ridge_regression(size, count):
    random = np.random.default_rng(0)
    known, trust = random.standard_normal((200, size + 1), np.float32), random.random(200, "f")
    rows, stars = random.permutation(200)[:count].astype(np.int32), random.random(count, "f")
    prior, precision = random.random(size, "f"), 1 + random.random(size, "f")
    freeze(precision)
    means, draws = np.tile(prior, (size, 1)), np.eye(size, dtype=np.float32)
    for mean, noise in zip(means, draws, strict=True):
        misfit = posterior(known, trust, rows, stars, precision, mean, noise)
    x, y, weights = known[rows, :size], stars - known[rows, size], trust[rows]
    covariance = np.linalg.inv(x.T * weights @ x + np.diag(precision))
    expected = covariance @ (x.T * weights @ y + precision * prior)
    assert means[0] == pytest.approx(expected, abs=1e-4)
    assert draws.T @ draws == pytest.approx(covariance, abs=1e-4)
    left = weights @ (y - x @ expected) ** 2 + precision @ (expected - prior) ** 2
    assert misfit == pytest.approx(left, abs=1e-2)


@given(st.lists(st.floats(width=32, allow_nan=False), max_size=80), st.integers(1, 90))
def test_top_k_is_a_sort(values, count):
    scores = np.array(values, np.float32)
    rows, _ = top_k(np.arange(len(scores), dtype=np.int32), scores, count)
    assert list(rows) == list(np.argsort(-scores, kind="stable")[:count])


@pytest.mark.parametrize("size", [30, DENSE, DENSE + 1])
def test_sums_of_sparse_rows_are_a_matrix_product(size):
    random = np.random.default_rng(0)
    table = random.standard_normal((9, size), np.float32) * (random.random((9, size)) < 0.7)
    matrix = SparseRows.of([(row.nonzero()[0], row[row != 0]) for row in table])
    rows, amounts = np.array([4, 1, 7, 99], np.int32), random.random((4, 2), np.float32)
    totals, everything, found = (
        sums.zeros(size, 3),
        np.arange(size),
        np.empty((3, size), np.float32),
    )
    sums.add(totals, 1, matrix.arrays, rows, amounts)
    sums.gather(totals, everything, found)
    expected = amounts[:3].T @ table[rows[:3]]
    np.testing.assert_allclose(found, [0 * everything, *expected], atol=1e-5)
    odd = everything[1::2]
    assert list(sums.best(totals, 2, everything % 2 == 1, 3)[0]) == list(
        odd[np.argsort(-expected[1, odd])[:3]]
    )


def test_a_large_table_gets_an_approximate_index_that_filters_do_not_break():
    random = np.random.default_rng(0)
    clusters = random.integers(50, size=indexes.EXACT_ROWS + 1)
    table = normalize(
        random.standard_normal((50, 8))[clusters] + 0.3 * random.standard_normal((len(clusters), 8))
    )
    table = table.astype(np.float32)
    vectors = indexes.fit_index(table, table, random)
    assert vectors.probes
    assert vectors.recall >= indexes.RECALL
    twelve = np.isin(np.arange(len(table)), random.choice(len(table), 12))
    for allowed, floor in ((clusters >= 0, 0.95), (clusters < 15, 0.95), (twelve, 1)):
        recalls = []
        for query in table[:100]:
            exact = np.argsort(np.where(allowed, -(table @ query), np.inf))[:10]
            recalls.append(np.isin(vectors.search(query, allowed, 10)[0], exact).sum() / 10)
        assert np.mean(recalls) >= floor


def test_many_users_get_approximate_neighbours_with_true_similarities(monkeypatch):
    monkeypatch.setattr(fitting, "EXACT_USERS", 1000)
    monkeypatch.setattr(fitting, "REACHES", (20, 100, 200, 400))
    dataset = simulate(invented_movies(300, 0), 10_000, 60_000, 0)
    user_cf = fitting.with_neighbors(
        fitting.fit_user_cf(dataset, 20, np.random.default_rng(0)), np.arange(30)
    )
    assert (len(user_cf.nearest[29][0]), len(user_cf.nearest[30][0])) == (20, 0)
    assert user_cf.reach < dataset.rating_counts.max()
    recalls = []
    for user in range(60):
        exact, (users, similarities) = (
            brute_user_cf(dataset, user)[0],
            user_cf.neighbors(user_context(dataset, user)),
        )
        assert similarities == pytest.approx(exact[users])
        recalls.append(np.sum(similarities >= np.sort(exact)[-20] - 1e-6) / 20)
    assert np.mean(recalls) >= 0.9
