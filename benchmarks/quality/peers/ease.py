"""EASE (Steck, 2019), solved exactly for the whole catalogue.

With P the inverse of XᵀX + λI, the score of an unseen movie is -XP over P's diagonal.
"""

import time
from collections.abc import Iterator
from itertools import product

import numpy as np
from scipy.linalg import inv

from benchmarks.quality.peers.exchange import WEIGHTS, Answer, Array, Task, best_unseen

PENALTIES = (100, 500, 2500, 12500, 62500, 312500)


def answers(task: Task) -> Iterator[Answer]:
    for weights, penalty in product(WEIGHTS, PENALTIES):
        matrix = task.matrix(weights)
        start = time.perf_counter()
        scores = _scores(matrix.toarray(), penalty)
        seconds = time.perf_counter() - start
        lists = best_unseen(scores[task.asked_users], matrix[task.asked_users])
        yield Answer(f"λ = {penalty}, {weights}", seconds, lists)


def _scores(ratings: Array, penalty: float) -> Array:
    """Users by movies, and right for unseen movies only."""
    users, movies = ratings.shape
    if movies <= users:
        inverse = inv(ratings.T @ ratings + penalty * np.eye(movies, dtype=np.float32))
        solved, diagonal = ratings @ inverse, inverse.diagonal()
    else:  # Woodbury's identity gives the same from the smaller matrix.
        solved = inv(ratings @ ratings.T + penalty * np.eye(users)) @ ratings
        diagonal = (1 - (ratings * solved).sum(axis=0)) / penalty
    scores: Array = -solved / diagonal
    return scores
