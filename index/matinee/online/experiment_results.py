"""What an experiment has shown, with intervals that hold however often they are looked at.

Each is an asymptotic confidence sequence from a normal mixture (Robbins 1970; Waudby-Smith and
others 2024): the chance that it ever misses the true difference is about ALPHA at most.
"""

import math
from typing import NamedTuple

import numpy as np

from matinee.core.arrays import Floats
from matinee.core.experiment import Arm, Experiment, Outcome
from matinee.store import experiment_tables
from matinee.store.event_log import EventLog

ALPHA = 0.05
MIXTURE = 200  # The intervals are at their tightest with some 30 times as many users.
MIN_USERS = 30  # in each arm, for an interval
SPLIT_ODDS = 1000  # against the split that was asked for, from which it is called wrong


class Measure(NamedTuple):
    """Means over each arm's users."""

    name: str
    control: float
    treatment: float
    interval: tuple[float, float] | None  # of the treatment's less the control's


class Results(NamedTuple):
    users: tuple[int, int]  # by arm
    measures: list[Measure]  # The first one decides.
    wrong_split: bool

    @property
    def winner(self) -> Arm | None:
        low, high = self.measures[0].interval or (0, 0)
        if self.wrong_split:
            return None
        return Arm.TREATMENT if low > 0 else Arm.CONTROL if high < 0 else None


def read(log: EventLog, experiment: Experiment) -> Results:
    parts = []
    for part in range(experiment_tables.PARTS):
        with log.reading() as database:
            rows = experiment_tables.tally(database, experiment.number, part)
        parts.append(np.array(rows, np.float32).reshape(-1, 2 + len(Outcome)))
    return analyze(np.concatenate(parts), experiment.share)


def analyze(users: Floats, share: float) -> Results:
    """`users` has a row for each: their arm, their lists, and how many of each outcome."""
    treated, lists, counts = users[:, 0] == Arm.TREATMENT, users[:, 1], users[:, 2:].T
    values = {
        "played": np.minimum(counts[Outcome.PLAY], 1),
        "plays": counts[Outcome.PLAY],
        "finished_plays": counts[Outcome.FINISH],
        "likes": counts[Outcome.LIKE],
        "dislikes": counts[Outcome.DISLIKE],
        "click_rate": np.minimum(counts[Outcome.CLICK] / lists, 1),
    }
    sizes = int((~treated).sum()), int(treated.sum())
    measures = [compare(name, own[~treated], own[treated]) for name, own in values.items()]
    return Results(sizes, measures, _wrong_split(*sizes, share))


def compare(name: str, control: Floats, treatment: Floats) -> Measure:
    arms = [each.astype(np.float64) for each in (control, treatment)]
    one, other = (float(each.mean()) if len(each) else 0.0 for each in arms)
    if min(map(len, arms)) < MIN_USERS:
        return Measure(name, one, other, None)
    size = 1 / sum(1 / len(each) for each in arms)
    # An arm with few outcomes, or none, understates its own variance.
    separate = sum((each.var() + 1 / len(each)) / len(each) for each in arms)
    variance = max(separate, np.concatenate(arms).var() / size)
    margin = math.sqrt(variance * (1 + MIXTURE / size) * math.log((1 + size / MIXTURE) / ALPHA**2))
    most = 1.0 if name in ("played", "click_rate") else math.inf  # by which shares can differ
    interval = max(other - one - margin, -most), min(other - one + margin, most)
    return Measure(name, one, other, interval)


def _wrong_split(control: int, treatment: int, share: float) -> bool:
    """By the Bayes factor of any share at all against this one, which may also be watched."""
    anything = math.lgamma(control + 1) + math.lgamma(treatment + 1)
    anything -= math.lgamma(control + treatment + 2)
    asked = treatment * math.log(share) + control * math.log1p(-share)
    return anything - asked > math.log(SPLIT_ODDS)
