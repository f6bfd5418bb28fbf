"""Unit vectors whose dot product says how alike two movies, or two users, are."""

import numpy as np

from matinee.core.arrays import Floats, Mask, normalize
from matinee.core.compiled import compiled
from matinee.models.towers import UserVectors

GENRE_WEIGHT = 0.7


def item_embeddings(vectors: Floats, factors: Floats, genres: Floats, rated: Mask) -> Floats:
    """By who watches a movie, who likes it, and its genres. `factors` end in 1 and a bias."""
    watched, liked = (each - each[rated].mean(axis=0) for each in (vectors, factors[:, :-2]))
    parts = normalize(watched), normalize(liked), GENRE_WEIGHT * normalize(genres)
    return normalize(np.hstack(parts))


def user_embedding(vectors: UserVectors, factors: Floats) -> Floats:
    """By what a user watches, and how they rate. `factors` end in a bias and 1."""
    return _joined(vectors.later, factors[:-2])


@compiled(fastmath=True)
def _joined(one: Floats, other: Floats) -> Floats:
    return _unit(np.concatenate((_unit(one), _unit(other))))


@compiled(fastmath=True)
def _unit(vector: Floats) -> Floats:
    return vector / np.float32(max(np.sqrt((vector * vector).sum()), 1e-12))
