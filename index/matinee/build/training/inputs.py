"""What the torch process is given to train on, and what it gives back."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.dataset import Dataset, Ratings
from matinee.models.architecture import Architecture
from matinee.models.ranker import Ranker
from matinee.models.reports import Epoch
from matinee.models.towers import Towers, in_sequence
from matinee.models.vocabulary import MovieFeatures, Vocabulary

MAX_IDS = 100_000
"""Only the most active users, and the most rated movies, get an embedding of their own."""


@dataclass(frozen=True)
class TrainingInputs:
    ratings: Ratings  # those that are `in_sequence`
    train: Mask  # the ratings that the validation fit learns from
    validation: Mask  # held-out ratings that tell it when to stop
    architecture: Architecture
    vocabulary: Vocabulary
    features: MovieFeatures
    traits: Rows  # (users, 3)
    movie_slots: Rows
    user_slots: Rows
    epochs: int  # at most
    seed: int
    device: str = "auto"

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        train: Mask,
        validation: Mask,
        architecture: Architecture,
        epochs: int,
        seed: int,
    ) -> Self:
        users = dataset.users
        followed = in_sequence(dataset.ratings.stars, dataset.ratings.evidence)
        followed |= not (followed & train).any()
        vocabulary = Vocabulary.of(dataset.movies, users)
        return cls(
            dataset.ratings if followed.all() else dataset.ratings.where(followed),
            train[followed],
            validation[followed],
            architecture,
            vocabulary,
            vocabulary.encode(dataset.movies),
            vocabulary.encode_users(users),
            _slots(dataset.rating_counts),
            _slots(dataset.ratings.lengths.astype(np.int32)),
            epochs,
            seed,
        )


@dataclass(frozen=True)
class Trained:
    validated: Towers  # on the training part alone
    final: Towers  # the same, fine-tuned on every rating
    epochs: list[Epoch]


class Example(NamedTuple):
    """One list, for a ranker to learn from."""

    features: Floats  # (movies, features)
    gains: Floats
    log_weights: Floats  # the log of how many movies each one stands for


class RankerInputs(NamedTuple):
    examples: list[Example]
    start: Ranker  # a blend, with no hidden layer
    hidden_units: int
    seed: int


def _slots(counts: Rows) -> Rows:
    chosen = np.argsort(-counts, kind="stable")[: min(MAX_IDS, np.count_nonzero(counts))]
    slots = np.zeros(len(counts), np.int32)
    slots[chosen] = np.arange(1, len(chosen) + 1)
    return slots
