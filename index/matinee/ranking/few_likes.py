"""Making a few likes count, for a user with a short history.

In a log, newcomers go on to whatever the service shows them. On a later visit that is what is
popular, so three musicals would give a list of blockbusters. Within a session it is the rest of the
page, so they would give nothing but musicals.
"""

import numpy as np

from matinee.core.arrays import Floats, normalize
from matinee.core.scale import LIKED
from matinee.core.user import UserContext
from matinee.models.model import Model

WEIGHT = 1.3  # the bonus of a movie that is as near to the likes' centre as they are
GENRE_WEIGHT = 2.0  # beside their usual part in an embedding, since people name genres
SHORT, LONG = 5, 15  # movies in a history, between which that fades out
AGREEMENT = 0.2, 0.4  # the likes' mean cosine with each other, between which it sets in

_NO_THEME = np.zeros(0, np.float32)


def query(model: Model, user: UserContext) -> Floats:
    """Its dot product with a movie's embedding is a bonus. Empty if the likes show no theme."""
    strength, theme = _theme(model, user)
    return theme * np.float32(WEIGHT * strength) if strength else theme


def out_of_session(model: Model, user: UserContext) -> UserContext:
    """Naming a few favourites with a clear theme tells a taste, and starts no session."""
    named = user.in_session and user.unordered and _theme(model, user)[0] == 1
    return user._replace(in_session=False) if named else user


def _theme(model: Model, user: UserContext) -> tuple[float, Floats]:
    """Its strength from 0 to 1, and a vector whose dot product with the likes averages 1."""
    if len(user.movies) >= LONG or len(liked := user.movies[user.stars >= LIKED]) < 2:
        return 0, _NO_THEME
    vectors, count = model.item_embeddings[liked], len(liked)
    genres = slice(-model.towers.movie.genres.shape[1], None)
    vectors[:, genres] *= GENRE_WEIGHT
    vectors = normalize(vectors)
    total = vectors.sum(axis=0)
    agreement = (total @ total - np.square(vectors).sum()) / (count * (count - 1))
    strength = np.interp(agreement, AGREEMENT, (0, 1)) * np.interp(
        len(user.movies), (SHORT, LONG), (1, 0)
    )
    if not strength:
        return 0, _NO_THEME
    theme: Floats = total * np.float32(count / (total @ total))
    theme[genres] *= GENRE_WEIGHT
    return float(strength), theme
