"""The compiled loops and FAISS, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from matinee.index.links import top
from matinee.index.taste import FACTORS, posterior
from matinee.index.vectors import Vectors

tied = st.lists(st.tuples(st.integers(-2, 2), st.booleans()), min_size=1, max_size=60)


@given(tied, st.integers(1, 70))
def test_ties_go_to_the_lower_row(entries, count):
    scores = np.array([score for score, _ in entries], np.float32)
    allowed = np.array([allow for _, allow in entries])
    expected = [row for row in np.argsort(-scores, kind="stable") if allowed[row]][:count]
    assert list(top(scores, allowed, count)) == expected
    found, _ = Vectors.of(scores[:, None]).search(np.ones(1, np.float32), allowed, count)
    assert list(found) == expected


def test_the_posterior_mean_is_a_ridge_regression_towards_the_prior():
    random, size = np.random.default_rng(0), FACTORS + 1
    known = random.standard_normal((50, size + 1), np.float32)
    stars, prior = random.random(50, np.float32), random.random((1, size), np.float32)
    firmness = 1 + random.random(size, np.float32)
    rows = np.arange(50, dtype=np.int32)
    solved = posterior(np.array([0, 50]), rows, stars, known, prior, firmness, 0 * prior)
    x, y = known[:, :size], stars - known[:, size]
    expected = np.linalg.solve(x.T @ x + np.diag(firmness), x.T @ y + firmness * prior[0])
    assert solved[0] == pytest.approx(expected, abs=1e-4)
