"""Finding users' neighbours, exactly where that is affordable."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from matinee.core.arrays import Rows, offsets
from matinee.core.dataset import Dataset
from matinee.index.sparse import EMPTY_ROW, SparseRows
from matinee.models.user_cf import UserCF

EXACT_USERS = 50_000  # up to this many, the search reads everything
REACHES = (500, 1000, 2000, 4000, 8000, 16_000)
RECALL, MIN_RECALL, SAMPLE = 0.95, 0.92, 200
CHUNK = 2000  # users to a thread at a time


def fit_user_cf(dataset: Dataset, count: int, random: np.random.Generator) -> UserCF:
    """With none stored yet, and the least reach that keeps recall on a sample of users."""
    ratings, users = dataset.ratings, len(dataset.users.ids)
    votes = SparseRows(ratings.starts, ratings.movies, np.log(ratings.stars))
    # The less a user has rated, the more that sharing one movie with them means.
    order = np.argsort(
        (ratings.movies.astype(np.int64) << 32) | ratings.lengths[ratings.users], kind="stable"
    )
    raters = SparseRows(
        offsets(ratings.movies, len(dataset.movies.ids)), ratings.users[order], EMPTY_ROW[1]
    )
    exact = UserCF(count, votes, raters, users, 1.0, SparseRows.of([]))
    if users <= EXACT_USERS:
        return exact
    sample = random.choice(np.flatnonzero(ratings.lengths), SAMPLE).tolist()
    truths = [exact.find(votes[user][0], user, count)[1] for user in sample]
    for reach in REACHES:
        trial = replace(exact, reach=reach)
        right = sum(
            np.sum(trial.find(votes[user][0], user, count)[1] >= truth[-1:])
            for user, truth in zip(sample, truths, strict=True)
            if len(truth)
        )
        if (recall := right / max(sum(map(len, truths)), 1)) >= RECALL:
            break
    # Where even the longest reach falls short, as it may among heavy users, recall comes first.
    return replace(trial, recall=float(recall)) if recall >= MIN_RECALL else exact


def with_neighbors(user_cf: UserCF, users: Rows) -> UserCF:
    """With those of `users` stored. A search grows with the data, so all would be quadratic."""
    found = [EMPTY_ROW] * len(user_cf.votes)

    def search(first: int) -> None:
        scratch = np.zeros(len(found), np.int32)
        for user in users[first : first + CHUNK].tolist():
            movies = user_cf.votes[user][0]
            found[user] = user_cf.find(movies, user, user_cf.count, scratch=scratch)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(search, range(0, len(users), CHUNK)))
    return replace(user_cf, nearest=SparseRows.of(found))
