"""Answers compared with brute force. A tie with the last exact answer is as right as that one."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.speed import report
from matinee.client import Client
from matinee.index.dataset import Floats, Rows
from matinee.index.model import Model
from matinee.index.signals import search_for
from matinee.index.viewer import recorded

COUNT, ALLOWED = 10, 12
ROUNDING = 2e-6  # float32 sums differ by about this much with their order


def neighbors(model: Model, client: Client, sample: int) -> None:
    dataset, stored = model.dataset, model.signals.neighbors
    ratings, ids = dataset.ratings, dataset.users.ids
    rows = {user_id: row for row, user_id in enumerate(ids)}
    shape = len(ids), len(dataset.movies.ids)
    raters = csr_matrix((np.ones(len(ratings)), (ratings.users, ratings.movies)), shape).tocsc()
    served, built, lengths = [], [], ratings.lengths.clip(1)
    for row in _rows(len(ids), sample):
        viewer = recorded(dataset, row)
        shared = np.bincount(raters[:, viewer.movies].indices, minlength=len(ids))
        shared[row] = 0
        if shared.any():
            truth = np.where(shared > 0, shared / np.sqrt(lengths * lengths[row]), -np.inf)
            results = client.similar_users(ids[row], COUNT, strategy="user-cf").results
            served.append(_recall([rows[each.user_id] for each in results], truth, COUNT))
            built.append(_recall(stored.around(viewer)[0], truth, stored.count))
    report.at_least(
        f"SimilarUsers, user-cf: recall@{COUNT}, {len(served)} users", fmean(served), 0.9
    )
    report.at_least(f"The neighbours who vote: recall@{stored.count}", fmean(built), 0.9)


def titles(model: Model, client: Client, sample: int) -> None:
    ids, draw = model.dataset.movies.ids, random.Random(1)
    rows = {movie_id: row for row, movie_id in enumerate(ids)}
    neural = partial(client.recommend, strategy="neural")
    for name, ask, cases in (
        ("SimilarItems", partial(client.similar_items, count=COUNT), _likenesses(model, sample)),
        ("Recommend, neural", partial(neural, count=COUNT), _appeals(model, sample)),
    ):
        recalls, exact = [], []
        for subject, truth in cases:
            results = ask(subject).results
            recalls.append(_recall([rows[each.movie.movie_id] for each in results], truth, COUNT))
            eligible = np.flatnonzero(truth > -np.inf)
            allowed = eligible[draw.sample(range(len(eligible)), ALLOWED)]
            only = [ids[row] for row in allowed]
            results = ask(subject, movie_ids=only).results
            found = truth[[rows[each.movie.movie_id] for each in results]]
            best = np.sort(truth[allowed])[::-1][:COUNT]
            exact.append(len(found) == COUNT and np.allclose(found, best, ROUNDING, ROUNDING))
        report.at_least(f"{name}: recall@{COUNT}, {len(recalls)} calls", fmean(recalls), 0.95)
        work = f"{name}: the exact best {COUNT} of {ALLOWED} allowed, in order"
        report.at_least(work, 100 * fmean(exact), 100, "%")


def _likenesses(model: Model, sample: int) -> Iterator[tuple[str, Floats]]:
    """Movies, each with every movie's score."""
    table = model.signals.likeness.table
    for row in _rows(len(table), sample):
        truth = table @ table[row]
        truth[row] = -np.inf
        yield model.dataset.movies.ids[row], truth


def _appeals(model: Model, sample: int) -> Iterator[tuple[str, Floats]]:
    """Returning users, each with every movie's score."""
    dataset, signals = model.dataset, model.signals
    for row in _rows(len(dataset.users.ids), sample):
        viewer = recorded(dataset, row)
        truth = signals.retrieval.table @ search_for(signals.read(viewer), visiting=False)
        truth[viewer.movies] = -np.inf
        yield dataset.users.ids[row], truth


def _rows(count: int, sample: int) -> list[int]:
    return random.Random(0).sample(range(count), min(count, sample))


def _recall(found: Sequence[int] | Rows, truth: Floats, count: int) -> float:
    """`truth` scores every row, with minus infinity for those that are no answer."""
    count = min(count, int(np.count_nonzero(truth > -np.inf)))
    last = np.partition(truth, -count)[-count]
    right = truth[np.unique(np.array(found[:count], np.intp))] >= last - ROUNDING * (1 + abs(last))
    return int(right.sum()) / count
