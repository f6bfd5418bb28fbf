"""The statistics, in seeded simulations."""

import numpy as np
import pytest

from matinee.core.experiment import Arm, Experiment, Outcome
from matinee.online.experiment_results import analyze, compare

LOOKS = 30


def winners(rates, users, share, random, *, delay=0):
    """At each look. Users come evenly, and play up to `delay` looks after they come."""
    treated, came = random.random(users) < share, np.arange(users) * LOOKS // users
    plays = random.random(users) < np.where(treated, *rates[::-1])
    played_at = np.where(plays, came + random.integers(0, delay + 1, users), LOOKS + delay)
    for look in range(LOOKS):
        played, there = played_at <= look, came <= look
        low, high = compare("", played[there & ~treated], played[there & treated]).interval or (
            0,
            0,
        )
        yield Arm.TREATMENT if low > 0 else Arm.CONTROL if high < 0 else None


@pytest.mark.parametrize(
    ("rate", "share", "delay"),
    [
        (0.2, 0.5, 0),
        *(
            pytest.param(*each, marks=pytest.mark.slow)
            for each in [(0.2, 0.5, 10), (0.01, 0.05, 0)]
        ),
    ],
)
def test_equal_arms_seldom_have_a_winner_however_often_one_looks(rate, share, delay):
    random = np.random.default_rng(0)
    tests = [set(winners((rate, rate), 10_000, share, random, delay=delay)) for _ in range(1000)]
    print(wrong := sum(each != {None} for each in tests), "of 1,000")
    assert wrong <= 60


def test_a_rise_from_20_to_24_percent_is_found_with_10_000_users():
    random = np.random.default_rng(0)
    last = [list(winners((0.2, 0.24), 10_000, 0.5, random))[-1] for _ in range(300)]
    print(found := last.count(Arm.TREATMENT), "of 300")
    assert found >= 270


@pytest.mark.parametrize(("treated", "wrong"), [(5050, False), (4700, True)])
def test_a_wrong_split_is_noticed(treated, wrong):
    users = np.ones((10_000, 2 + len(Outcome)), np.float32)
    users[treated:, 0] = Arm.CONTROL
    users[treated:, 2 + Outcome.PLAY] = 0
    results = analyze(users, 0.5)
    assert (results.wrong_split, results.winner) == (wrong, None if wrong else Arm.TREATMENT)


def test_arms_have_their_share_and_owe_nothing_to_another_experiment():
    one, other = (
        np.array([Experiment(name, 0.3).arm(str(user)) for user in range(20_000)])
        for name in ("first", "first2")
    )
    assert one.mean() == pytest.approx(0.3, abs=0.01)
    assert other[one == Arm.TREATMENT].mean() == pytest.approx(0.3, abs=0.02)
