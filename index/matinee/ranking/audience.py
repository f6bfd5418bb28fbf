"""RecommendUsers: who should hear of a movie.

Retrieval, from the users' index, is by taste alone. The ranking adds how active each user has been
lately, since those who have left will watch nothing, and what they disliked. That order is fixed
for a version, so a page token is a place in it. Whoever has been erased, or has seen the movie, is
left out of each page.
"""

import zlib
from functools import cached_property, lru_cache, partial
from typing import NamedTuple
from weakref import proxy

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats, Mask, Rows, normalize
from matinee.core.catalog import Catalog
from matinee.core.errors import InvalidRequestError
from matinee.models.model import Model
from matinee.ranking import dislikes
from matinee.ranking.paging import MALFORMED
from matinee.ranking.sources import UserSource

DEPTH = 250_000  # users, after whom paging ends
CACHED = 8  # movies whose order is kept, for the next page
# Chosen on ML-100K and MovieTweetings.
TASTE = 3.0  # log odds for each unit of the embeddings' cosine
ACTIVITY = 0.5  # the same, for each unit of the log of a user's recent likes
QUIET = 0.1  # recent likes that everyone is credited with

_WATCHED = np.uint8(Evidence.WATCHED)


class UserPage(NamedTuple):
    users: list[tuple[str, float]]
    next_page_token: str


class Audiences:
    """For one version. Safe to call from many threads."""

    def __init__(self, model: Model, users: UserSource) -> None:
        self._model, self._users = model, users
        self._ranked = lru_cache(CACHED)(partial(Audiences._rank, proxy(self)))  # with no cycle

    def page(self, catalog: Catalog, movie: int, taste: Floats, size: int, token: str) -> UserPage:
        """`taste` is the movie's embedding."""
        rows, scores, seen, mark = self._ranked(movie, taste.tobytes())
        ids, found = self._model.dataset.users.ids, list[tuple[str, float]]()
        for place in range(_start(token, mark), len(rows)):
            user_id = ids[row := rows.item(place)]
            if self._users.unchanged_row(user_id) is not None:
                fresh = not seen[row]
            else:
                present = self._users.present[row]
                fresh = present and movie not in self._users.context(catalog, user_id).seen
            if fresh:
                if len(found) == size:
                    return UserPage(found, f"{place}-{mark}")
                found.append((user_id, scores.item(place)))
        return UserPage(found, "")

    def _rank(self, movie: int, taste: bytes) -> tuple[Rows, Floats, Mask, str]:
        """The users and their scores; who had seen it at the build; and a mark of that order."""
        index, ratings = self._model.user_embeddings, self._model.dataset.ratings
        embedding = normalize(np.frombuffer(taste, np.float32))
        rows, matches = index.best(query := normalize(embedding[: index.table.shape[1]]), DEPTH)
        cosines = self._model.item_embeddings.table @ embedding
        penalties = dislikes.of_users(cosines, rows, ratings.starts, ratings.movies, ratings.stars)
        scores = TASTE * matches + self._activity[rows] - penalties
        order, seen = np.lexsort((rows, -scores)), np.zeros(len(index.table), bool)
        places = np.flatnonzero(ratings.movies == movie)
        places = places[ratings.evidence[places] >= _WATCHED]
        seen[ratings.starts.searchsorted(places, "right") - 1] = True
        mark = zlib.crc32(index.table[0].tobytes(), zlib.crc32(f"{movie} {len(ratings)}".encode()))
        return rows[order], scores[order], seen, f"{zlib.crc32(query.round(3).tobytes(), mark):08x}"

    @cached_property
    def _activity(self) -> Floats:
        ratings, stats = self._model.dataset.ratings, self._model.item_stats
        likes = np.flatnonzero(ratings.liked)
        owners = ratings.starts.searchsorted(likes, "right") - 1
        recent = np.bincount(owners, stats.recency(ratings.times[likes]), len(ratings.lengths))
        return np.asarray(ACTIVITY * np.log(recent + QUIET), np.float32)


def _start(token: str, mark: str) -> int:
    place, _, own = (token or f"0-{mark}").partition("-")
    if not (place.isascii() and place.isdecimal() and len(place) < 10 and len(own) == len(mark)):
        raise InvalidRequestError(MALFORMED)
    if own != mark:
        raise InvalidRequestError(
            "the page_token is for another movie, or the model or the movie's details have changed "
            "since: start again, and skip the users that you already have"
        )
    return int(place)
