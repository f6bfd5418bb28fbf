"""Finding users' neighbours, exactly where that is affordable."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from matinee.index.dataset import Dataset, Rows, offsets
from matinee.index.links import NO_LINKS, Links
from matinee.index.neighbors import Neighbors

EXACT_USERS = 50_000  # up to this many, the search reads everything
REACHES = (500, 1000, 2000, 4000, 8000, 16_000)
RECALL, LEAST_RECALL, SAMPLE = 0.95, 0.92, 200
CHUNK = 2000  # users to a thread at a time


def searchable(dataset: Dataset, count: int, random: np.random.Generator) -> Neighbors:
    """With none stored yet, and the least reach that keeps recall on a sample of users."""
    ratings, users = dataset.ratings, len(dataset.users.ids)
    votes = Links(ratings.starts, ratings.movies, np.log(dataset.scale.stars(ratings.values)))
    # The less a user has rated, the more that sharing one movie with them means.
    order = np.argsort(
        (ratings.movies.astype(np.int64) << 32) | ratings.lengths[ratings.users], kind="stable"
    )
    raters = Links(
        offsets(ratings.movies, len(dataset.movies.ids)), ratings.users[order], NO_LINKS[1]
    )
    exact = Neighbors(count, votes, raters, users, 1.0, Links.of([]))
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
    return replace(trial, recall=float(recall)) if recall >= LEAST_RECALL else exact


def with_nearest(neighbors: Neighbors, users: Rows) -> Neighbors:
    """With those of `users` stored. A search grows with the data, so all would be quadratic."""
    found = [NO_LINKS] * len(neighbors.votes)

    def search(first: int) -> None:
        scratch = np.zeros(len(found), np.int32)
        for user in users[first : first + CHUNK].tolist():
            movies = neighbors.votes[user][0]
            found[user] = neighbors.find(movies, user, neighbors.count, scratch=scratch)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(search, range(0, len(users), CHUNK)))
    return replace(neighbors, nearest=Links.of(found))
