"""Surprise's SVD and SVD++, at their defaults."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from surprise import SVD, AlgoBase, Dataset, Reader, SVDpp

from benchmarks.quality.peers.exchange import Answer, Task


def plain(task: Task) -> Iterator[Answer]:
    yield _answer(SVD(random_state=0), task)


def plus_plus(task: Task) -> Iterator[Answer]:
    yield _answer(SVDpp(random_state=0, cache_ratings=True), task)


def _answer(model: AlgoBase, task: Task) -> Answer:
    log = pd.DataFrame({"user": task.users, "movie": task.movies, "stars": task.stars})
    # Surprise descends through the ratings in the order given, and ours is sorted by time.
    log = log.sample(frac=1, random_state=0)
    train = Dataset.load_from_df(log, Reader(rating_scale=(1, 5))).build_full_trainset()
    start = time.perf_counter()
    model.fit(train)
    seconds = time.perf_counter() - start
    pairs = zip(task.asked_users.tolist(), task.asked_movies.tolist(), strict=True)
    return Answer("defaults", seconds, np.array([model.predict(*pair).est for pair in pairs]))
