"""Answers compared with brute force. A tie with the last exact answer is as right as that one."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.speed import report
from matinee.client import Client
from matinee.core.arrays import Floats, Rows
from matinee.core.user import user_context
from matinee.models.model import Model

COUNT, ALLOWED = 10, 12
ROUNDING = 2e-6  # float32 sums differ by about this much with their order


def neighbors(model: Model, client: Client, sample: int) -> None:
    dataset, stored = model.dataset, model.user_cf
    ratings, ids = dataset.ratings, dataset.users.ids
    rows = {user_id: row for row, user_id in enumerate(ids)}
    shape = len(ids), len(dataset.movies.ids)
    raters = csr_matrix((np.ones(len(ratings)), (ratings.users, ratings.movies)), shape).tocsc()
    served, built, lengths = [], [], ratings.lengths.clip(1)
    for row in _rows(len(ids), sample):
        user = user_context(dataset, row)
        shared = np.bincount(raters[:, user.movies].indices, minlength=len(ids))
        shared[row] = 0
        if shared.any():
            truth = np.where(shared > 0, shared / np.sqrt(lengths * lengths[row]), -np.inf)
            results = client.similar_users(ids[row], COUNT, strategy="user-cf").results
            served.append(_recall([rows[each.user_id] for each in results], truth, COUNT))
            built.append(_recall(stored.neighbors(user)[0], truth, stored.count))
    report.at_least(
        f"SimilarUsers, user-cf: recall@{COUNT}, {len(served)} users", fmean(served), 0.9
    )
    report.at_least(f"The neighbours who vote: recall@{stored.count}", fmean(built), 0.9)


def titles(model: Model, client: Client, sample: int) -> None:
    ids, draw = model.dataset.movies.ids, random.Random(1)
    rows = {movie_id: row for row, movie_id in enumerate(ids)}
    neural = partial(client.recommend, strategy="neural")
    for name, ask, cases in (
        ("SimilarItems", partial(client.similar_items, count=COUNT), _similarities(model, sample)),
        ("Recommend, neural", partial(neural, count=COUNT), _network_scores(model, sample)),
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


def _similarities(model: Model, sample: int) -> Iterator[tuple[str, Floats]]:
    """Movies, each with every movie's score."""
    table = model.item_embeddings.table
    for row in _rows(len(table), sample):
        truth = table @ table[row]
        truth[row] = -np.inf
        yield model.dataset.movies.ids[row], truth


def _network_scores(model: Model, sample: int) -> Iterator[tuple[str, Floats]]:
    """Returning users, each with every movie's score."""
    dataset = model.dataset
    for row in _rows(len(dataset.users.ids), sample):
        user = user_context(dataset, row)
        truth = model.movie_vectors.table @ model.user_vectors(user).query(in_session=False)
        truth[user.movies] = -np.inf
        yield dataset.users.ids[row], truth


def _rows(count: int, sample: int) -> list[int]:
    return random.Random(0).sample(range(count), min(count, sample))


def _recall(found: Sequence[int] | Rows, truth: Floats, count: int) -> float:
    """`truth` scores every row, with minus infinity for those that are no answer."""
    count = min(count, int(np.count_nonzero(truth > -np.inf)))
    last = np.partition(truth, -count)[-count]
    right = truth[np.unique(np.array(found[:count], np.intp))] >= last - ROUNDING * (1 + abs(last))
    return int(right.sum()) / count
