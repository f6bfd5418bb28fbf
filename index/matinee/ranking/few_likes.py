"""Making a few likes count, for a user with a short history.

In a log, newcomers go on to whatever the service shows them, which is what is popular. The models
learn that, so three musicals would otherwise give a list of blockbusters.
"""

import numpy as np

from matinee.core.arrays import Floats, normalize
from matinee.core.scale import LIKED
from matinee.core.user import UserContext
from matinee.models.model import Model

WEIGHT = 2.2  # the bonus of a movie that is as near to the likes' centre as they are
GENRE_WEIGHT = 2.0  # beside their usual part in an embedding, since people name genres
SHORT, LONG = 5, 15  # movies in a history, between which that fades out
AGREEMENT = 0.2, 0.4  # the likes' mean cosine with each other, between which it sets in


def query(model: Model, user: UserContext) -> Floats | None:
    """Its dot product with a movie's embedding is a bonus. None if the likes show no theme."""
    if len(user.movies) >= LONG or len(liked := user.movies[user.stars >= LIKED]) < 2:
        return None
    vectors, count = model.item_embeddings[liked], len(liked)
    genres = slice(-model.towers.movie.genres.shape[1], None)
    vectors[:, genres] *= GENRE_WEIGHT
    vectors = normalize(vectors)
    total = vectors.sum(axis=0)
    agreement = (total @ total - np.square(vectors).sum()) / (count * (count - 1))
    weight = np.interp(agreement, AGREEMENT, (0, 1)) * np.interp(
        len(user.movies), (SHORT, LONG), (1, 0)
    )
    if not weight:
        return None
    theme: Floats = total * np.float32(WEIGHT * weight * count / (total @ total))
    theme[genres] *= GENRE_WEIGHT
    return theme
