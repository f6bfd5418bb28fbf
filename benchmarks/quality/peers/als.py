"""implicit's alternating least squares."""

import time
from collections.abc import Iterator
from itertools import product

from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from benchmarks.quality.peers.exchange import WEIGHTS, Answer, Task, best_unseen

FACTORS = (16, 64, 128)
PENALTIES = (3, 30, 100)


def answers(task: Task) -> Iterator[Answer]:
    for weights, factors, penalty in product(WEIGHTS, FACTORS, PENALTIES):
        matrix = task.matrix(weights)
        with threadpool_limits(1, "blas"):  # implicit has threads of its own, and asks for this
            model = AlternatingLeastSquares(factors, regularization=penalty, random_state=0)
            start = time.perf_counter()
            model.fit(matrix, show_progress=False)
            seconds = time.perf_counter() - start
        scores = model.user_factors[task.asked_users] @ model.item_factors.T
        lists = best_unseen(scores, matrix[task.asked_users])
        yield Answer(f"{factors} factors, λ = {penalty}, {weights}", seconds, lists)
