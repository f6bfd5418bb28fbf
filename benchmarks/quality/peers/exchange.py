"""What passes between the two environments: plain arrays, which any NumPy reads."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

type Array = NDArray[Any]

COUNT = 10  # movies in a list, as `matinee.build.metrics.CUT` has it
WEIGHTS = ("binary", "stars")


@dataclass(frozen=True)
class Task:
    """The training ratings, each user's oldest first, and the questions. No answers."""

    shape: Array  # how many users and movies there are
    users: Array
    movies: Array
    stars: Array  # from 1 to 5, whatever the data's scale
    asked_users: Array
    asked_movies: Array  # one for each asked user; empty when lists are wanted

    def matrix(self, weights: str) -> "csr_matrix[np.float32]":
        """Users by movies."""
        values = self.stars if weights == "stars" else np.ones_like(self.stars)
        shape = (self.shape.item(0), self.shape.item(1))
        return csr_matrix((values, (self.users, self.movies)), shape, dtype=np.float32)

    def save(self, file: Path) -> None:
        np.savez(file, **vars(self))

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as arrays:
            return cls(**arrays)


class Answer(NamedTuple):
    setting: str
    seconds: float  # to fit
    values: Array  # for each question, stars, or `COUNT` unseen movies padded with -1


def best_unseen(scores: Array, seen: "csr_matrix[np.float32]") -> Array:
    """Lists from `scores`, which is users by movies, as `seen` is."""
    costs = -scores
    costs[seen.nonzero()] = np.inf
    lists = np.argsort(costs, axis=1, kind="stable")[:, :COUNT]
    return np.where(np.take_along_axis(costs, lists, axis=1) < np.inf, lists, -1)


def save_answers(file: Path, answers: list[Answer]) -> None:
    settings, seconds, values = zip(*answers, strict=True)
    np.savez(file, settings=settings, seconds=seconds, values=values)


def load_answers(file: Path) -> list[Answer]:
    with np.load(file) as saved:
        return list(map(Answer, saved["settings"].tolist(), saved["seconds"], saved["values"]))
