"""Fitting one model to a split, and measuring it."""

import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.quality.peers import PEERS
from benchmarks.quality.peers.exchange import Answer, Task, load_answers
from benchmarks.quality.splits import Split
from matinee.build.evaluation.measure import measure_lists, measure_ratings
from matinee.build.evaluation.metrics import of_lists, of_ratings
from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.replay import measure_replay
from matinee.build.evaluation.splits import held_out
from matinee.build.pipeline import fit
from matinee.core.settings import Settings
from matinee.models.reports import Metric
from matinee.online.user_state import UserState
from matinee.ranking.recommender import Recommender

HERE = Path(__file__).parent
PEERS_PYTHON = HERE / ".venv" / "bin" / "python"


class PeerError(Exception):
    """A peer is not installed, or its process failed."""


@dataclass(frozen=True)
class Entry:
    model: str
    setting: str
    metrics: list[Metric]  # the headline first: NDCG or RMSE
    seconds: float | None  # None for a strategy that shares the default's fit
    tried: int = 1  # how many settings this was the best of


def fitted(split: Split, settings: Settings) -> tuple[Recommender, float]:
    """With the seconds that it took."""
    print(f"{split.protocol}: Matinee", file=sys.stderr)
    start = time.perf_counter()
    model = fit(split.train, settings)
    return Recommender(model, UserState(model.dataset)), time.perf_counter() - start


def matinee(
    split: Split, settings: Settings, recommender: Recommender, seconds: float
) -> list[Entry]:
    """An entry for each strategy."""
    if split.protocol is Protocol.RATING:
        metrics = measure_ratings(recommender, split.test)
    elif split.protocol is Protocol.REPLAY:
        replayed = measure_replay(
            recommender.model, split.whole, held_out(split.whole, split.protocol)
        )
        metrics = [
            each | {"strategy": each["strategy"] + each["protocol"].removeprefix(split.protocol)}
            for each in replayed
        ]
    else:
        metrics = measure_lists(recommender, split.protocol, split.cases)
    setting = f"epochs ≤ {settings.epochs}" if settings.epochs else "defaults"
    return [
        Entry(f"Matinee {name}", setting, list(own), seconds if name == "default" else None)
        for name, own in groupby(metrics, lambda metric: metric["strategy"])
    ]


def peer(split: Split, name: str) -> Entry:
    """The peer at whichever of its settings does best on the test part."""
    print(f"{split.protocol}: {PEERS[name].label}", file=sys.stderr)
    answers = _ask(name, _task(split))
    entries = [
        Entry(PEERS[name].label, each.setting, _measure(split, each), each.seconds, len(answers))
        for each in answers
    ]
    best = min if split.protocol is Protocol.RATING else max
    return best(entries, key=lambda entry: entry.metrics[0]["value"])


def _task(split: Split) -> Task:
    train, ratings = split.train, split.train.ratings
    if split.protocol is Protocol.RATING:
        ratings = ratings.where(~np.isnan(ratings.values))
        users, movies = split.test.users, split.test.movies
    else:
        rows = {user: row for row, user in enumerate(train.users.ids)}
        users = np.array([rows[case.query.user_id] for case in split.cases])
        movies = np.zeros(0, np.int32)
    return Task(
        shape=np.array([len(train.users.ids), len(train.movies.ids)]),
        users=ratings.users,
        movies=ratings.movies,
        stars=ratings.stars,
        asked_users=users,
        asked_movies=movies,
    )


def _ask(name: str, task: Task) -> list[Answer]:
    if not PEERS_PYTHON.exists():
        raise PeerError("the peers are not installed; `make bench-quality` installs them")
    with TemporaryDirectory() as folder:
        asked, answered = Path(folder, "task.npz"), Path(folder, "answers.npz")
        task.save(asked)
        command = (PEERS_PYTHON, "-m", "benchmarks.quality.peers", name, asked, answered)
        # Whatever a library prints must stay out of the Markdown.
        status = subprocess.call(command, cwd=HERE.parents[1], stdout=sys.stderr)
        if status:
            raise PeerError(f"{name} failed with status {status}; --peers can leave it out")
        return load_answers(answered)


def _measure(split: Split, answer: Answer) -> list[Metric]:
    if split.protocol is Protocol.RATING:
        errors = split.train.scale.values(answer.values) - split.test.values
        return [of_ratings(answer.setting, errors)]
    ids = split.train.movies.ids
    lists = [[ids[movie] for movie in row if movie >= 0] for row in answer.values.tolist()]
    relevant = [case.relevant for case in split.cases]
    return of_lists(split.protocol.value, answer.setting, lists, relevant, len(ids))
