"""What the torch worker is given to train the towers, and what it gives back."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from matinee.index.dataset import Dataset, Mask, Rows
from matinee.index.features import MovieFeatures, Vocabulary
from matinee.index.records import Epoch
from matinee.index.towers import Towers

MOST_IDS = 100_000
"""Only the most active users, and the most rated movies, get an embedding of their own."""


@dataclass(frozen=True)
class Course:
    dataset: Dataset
    past: Mask  # the ratings that the rehearsal learns from
    exam: Mask  # held-out ratings that tell it when to stop
    vocabulary: Vocabulary
    features: MovieFeatures
    traits: Rows  # (users, 3)
    movie_slots: Rows
    user_slots: Rows
    epochs: int  # at most
    seed: int

    @classmethod
    def of(cls, dataset: Dataset, past: Mask, exam: Mask, epochs: int, seed: int) -> Self:
        users = dataset.users
        vocabulary = Vocabulary.of(dataset.movies, users)
        traits = map(vocabulary.traits, users.genders, users.ages.tolist(), users.occupations)
        return cls(
            dataset,
            past,
            exam,
            vocabulary,
            vocabulary.describe(dataset.movies),
            np.array(list(traits), np.int32),
            _slots(dataset.rating_counts),
            _slots(dataset.ratings.lengths.astype(np.int32)),
            epochs,
            seed,
        )


@dataclass(frozen=True)
class Trained:
    rehearsed: Towers  # on the past alone
    final: Towers  # the same, carried on over every rating
    epochs: list[Epoch]


def _slots(counts: Rows) -> Rows:
    chosen = np.argsort(-counts, kind="stable")[: min(MOST_IDS, np.count_nonzero(counts))]
    slots = np.zeros(len(counts), np.int32)
    slots[chosen] = np.arange(1, len(chosen) + 1)
    return slots
