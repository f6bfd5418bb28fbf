"""User-based collaborative filtering."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from matinee.index.dataset import LIKED, Dataset, Floats, Mask, Rows, offsets
from matinee.index.links import Links, top
from matinee.index.viewer import Viewer


@dataclass(frozen=True)
class Neighbors:
    count: int  # how many neighbours vote
    votes: Links  # from a user to each of their movies: log(stars)
    raters: Links  # from a movie to each user who rated it: 1
    nearest: Links  # from a user to their neighbours: the similarity

    @classmethod
    def of(cls, dataset: Dataset, count: int) -> Self:
        ratings = dataset.ratings
        votes = Links(ratings.starts, ratings.movies, np.log(dataset.scale.stars(ratings.values)))
        raters = Links(
            offsets(ratings.movies, len(dataset.movies.ids)),
            ratings.users[np.argsort(ratings.movies, kind="stable")],
            np.ones(len(ratings), np.float32),
        )
        draft = cls(count, votes, raters, Links.of([]))
        nearest = [draft._find(votes[user][0], user) for user in range(len(votes))]
        return replace(draft, nearest=Links.of(nearest))

    def similarities(self, movies: Rows) -> Floats:
        """|A ∩ B| / sqrt(|A| |B|) between the set `movies` and each user's."""
        ones = np.ones((1, len(movies)), np.float32)
        shared: Floats = self.raters.spread(movies, ones, len(self.votes))[0]
        # Squared until the last step, so that equal fractions tie exactly.
        return np.sqrt(shared * shared / self._sizes / np.float32(max(len(movies), 1)))

    def around(self, viewer: Viewer) -> tuple[Rows, Floats]:
        """The viewer's nearest users, nearest first, and their similarities."""
        if viewer.as_built and viewer.row is not None:
            return self.nearest[viewer.row]
        return self._find(viewer.movies, viewer.row)

    def scores(self, viewer: Viewer, movie_count: int) -> Floats:
        """For each movie, the sum of similarity x log(stars) over the neighbours who rated it."""
        users, similarities = self.around(viewer)
        return self.votes.spread(users, similarities[None], movie_count)[0]  # type: ignore[no-any-return]

    def opinions(self, users: Rows, movie: int) -> tuple[int, int]:
        """How many of `users` liked the movie, and how many voted for it at all."""
        votes = self.votes.towards(users, movie)
        return int((votes >= np.log(np.float32(LIKED))).sum()), int((votes > 0).sum())

    def _find(self, movies: Rows, user: int | None) -> tuple[Rows, Floats]:
        similarities = self.similarities(movies)
        if user is not None:
            similarities[user] = 0
        users = top(similarities, self._everyone, self.count, 0.0)
        return users, similarities[users]

    @cached_property
    def _sizes(self) -> Floats:
        return np.diff(self.votes.starts).clip(1).astype(np.float32)

    @cached_property
    def _everyone(self) -> Mask:
        return np.ones(len(self.votes), bool)
