"""The default ranking's candidates, and what each source has to say about every one of them."""

import math
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from matinee.index.dataset import Floats, Movies, Rows, Times
from matinee.index.links import Links, Tally
from matinee.index.neighbors import Neighbors
from matinee.index.taste import FACTORS, Taste, as_movies, user_evidence
from matinee.index.towers import HISTORY, WIDTH, Towers, UserVectors
from matinee.index.vectors import ONE, Vectors, unit
from matinee.index.viewer import Viewer


class Signal(IntEnum):
    NEXT = 0  # the network's two heads
    LATER = 1
    RATING = 2  # the predicted stars
    USER_CF = 3
    TOGETHER = 4  # item-to-item weights on the whole history
    TOGETHER_LATELY = 5
    TOGETHER_LIKED = 6  # on stars above or below the user's mean
    FOLLOWS_SOON = 7  # how often it follows the last few movies
    FOLLOWS_LATER = 8
    POPULAR = 9  # the rest are the same for everyone
    ACCLAIMED = 10
    TRENDING = 11
    TRENDING_SLOWLY = 12


FROM_NETWORK, FROM_OTHERS = 100, 40
"""How many candidates each source puts forward."""

GENRE_LIKENESS = 0.7

MOST_LINKED = 1000
"""Item-to-item weights are read for this many of a user's latest movies."""

_CHANNELS = Signal.POPULAR - Signal.USER_CF
_VOTES, _TOGETHER, _LATELY, _LIKED, _FOLLOWS_SOON, _FOLLOWS_LATER = range(_CHANNELS)
_HALF_LIVES = np.array([np.inf, 10, np.inf, 1.5, 8])  # in movies, from TOGETHER on
_FADING = (0.5 ** (np.arange(MOST_LINKED)[::-1, None] / _HALF_LIVES)).astype(np.float32)
_FADING[_FADING < 0.01] = 0
_SOON, _LATER = np.count_nonzero(_FADING[:, 3:], axis=0).tolist()  # movies that still count


class Candidates(NamedTuple):
    movies: Rows  # the unseen ones first
    unseen: int  # how many those are
    values: Floats  # (signals, movies)
    context: Floats  # about the viewer: the length of their history, and how recent it is
    query: Floats  # what the network was asked

    @property
    def usual(self) -> slice:
        """The unseen ones if there are any. Others are judged against these, and move none."""
        return slice(self.unseen or None)


@dataclass(frozen=True)
class Signals:
    towers: Towers
    retrieval: Vectors  # each movie's vector, then its log prior
    likeness: Vectors
    center: Floats  # the mean rated movie's vector, then its factors
    taste: Taste
    neighbors: Neighbors
    together: Links
    follows_soon: Links
    follows_later: Links
    standing: Floats  # (4, movies): the signals from POPULAR on
    timeline: Times  # the percentiles of the ratings' times

    def with_added(self, movies: Movies) -> "Signals":
        """With `movies`, in place of any others, after those of the build."""
        tower, built = self.towers.movie, self.retrieval.table
        features = self.towers.vocabulary.describe(movies)
        vectors = tower(features, np.zeros(len(movies.ids), np.int32))
        factors = as_movies(self.taste.movie_prior(vectors))
        # A new film has had no chance to be watched, so it gets the prior of a typical watched one.
        prior = np.average(built[:, WIDTH], weights=np.exp(2 * built[:, WIDTH]))
        alike = likeness(vectors, factors, tower.genres[features.genres].sum(axis=1), self.center)
        return replace(
            self,
            retrieval=replace(self.retrieval, added=np.insert(vectors, WIDTH, prior, axis=1)),
            likeness=replace(self.likeness, added=alike),
            taste=replace(self.taste, movies=replace(self.taste.movies, added=factors)),
            standing=np.pad(self.standing[:, : len(built)], ((0, 0), (0, len(vectors)))),
        )

    def read(self, viewer: Viewer) -> UserVectors:
        return read(self.towers, self.retrieval, viewer)

    def factors(self, viewer: Viewer, vectors: UserVectors) -> Floats:
        """What to search `taste.movies` for."""
        return self.taste.user(viewer, user_evidence(vectors, self.retrieval[viewer.movies]))

    def portrait(self, viewer: Viewer) -> Floats:
        """A unit vector, for how alike two users are: in what they watch, and in how they rate."""
        vectors = self.read(viewer)
        factors = self.factors(viewer, vectors)[:FACTORS]
        return unit(np.concatenate((unit(vectors.later), unit(factors))))

    def candidates(self, viewer: Viewer, *, with_seen: bool = False) -> Candidates:
        vectors, tally = self.read(viewer), self._tally(viewer)
        asked = search_for(vectors, visiting=viewer.visiting)
        movies = self._propose(viewer, asked, tally)
        count = len(movies)
        if with_seen or not count:
            movies = np.concatenate((movies, viewer.movies))

        values = np.empty((len(Signal), len(movies)), np.float32)
        retrieved = self.retrieval[movies]
        values[Signal.NEXT] = retrieved @ _with_prior(vectors.next)
        values[Signal.LATER] = retrieved @ _with_prior(vectors.later)
        values[Signal.RATING] = self.taste.movies.scores(self.factors(viewer, vectors), movies)
        values[Signal.USER_CF : Signal.POPULAR] = tally[movies]
        values[Signal.POPULAR :] = self.standing.take(movies, axis=1)
        return Candidates(movies, count, values, self._context(viewer), asked)

    def common(self, signal: Signal) -> Floats:
        """Every movie's value of a signal that is the same for everyone."""
        values: Floats = self.standing[signal - Signal.POPULAR]
        return values

    def amounts(self, viewer: Viewer) -> tuple[Rows, Floats]:
        """The viewer's latest movies, and what each counts for in the five linked signals."""
        stars = viewer.stars[-MOST_LINKED:]
        amounts = _FADING[MOST_LINKED - len(stars) :].copy()
        # The mean is drawn towards 3 stars, so that a user's only rating still says something.
        amounts[:, 2] = stars - (stars.sum() + 3) / (len(stars) + 1)
        return viewer.movies[-MOST_LINKED:], amounts

    def _tally(self, viewer: Viewer) -> Tally:
        """The signals that come from links, each in the channel of its distance from USER_CF."""
        tally, (recent, amounts) = Tally(self.standing.shape[1], _CHANNELS), self.amounts(viewer)
        if not viewer.visiting:  # Within a visit, user-CF adds a fifth to the time and no quality.
            users, similarities = self.neighbors.around(viewer)
            tally.add(_VOTES, self.neighbors.votes, users, similarities[:, None])
        tally.add(_TOGETHER, self.together, recent, amounts[:, :3])
        tally.add(_FOLLOWS_SOON, self.follows_soon, recent[-_SOON:], amounts[-_SOON:, 3:4])
        tally.add(_FOLLOWS_LATER, self.follows_later, recent[-_LATER:], amounts[-_LATER:, 4:])
        return tally

    def _propose(self, viewer: Viewer, asked: Floats, tally: Tally) -> Rows:
        """The unseen movies that any source puts forward, each once."""
        unseen = viewer.unseen(self.standing.shape[1])
        unseen[len(self.retrieval.table) :] = False  # a movie added since the build is no candidate
        trending = self._trending[: FROM_OTHERS + len(viewer.movies)]
        proposed = (
            self.retrieval.propose(asked, unseen, FROM_NETWORK),
            tally.best(_VOTES, unseen, FROM_OTHERS)[0],
            tally.best(_LATELY, unseen, FROM_OTHERS)[0],
            tally.best(_FOLLOWS_SOON, unseen, FROM_OTHERS // 2)[0],
            trending[unseen[trending]][:FROM_OTHERS],
        )
        movies = np.concatenate(proposed)
        movies.sort()
        return np.concatenate((movies[:1], movies[1:][movies[1:] != movies[:-1]]))

    def _context(self, viewer: Viewer) -> Floats:
        # What is trending now says little about a visit that ended long before the data did.
        place = int(self.timeline.searchsorted(viewer.times[-1], "right"))  # NaN sorts last
        recency = 0.5 ** ((len(self.timeline) - place) / 10)
        return np.array([math.log(len(viewer.movies)), recency], np.float32)

    @cached_property
    def _trending(self) -> Rows:
        trend = self.common(Signal.TRENDING) + self.common(Signal.TRENDING_SLOWLY)
        return np.argsort(-trend, kind="stable").astype(np.int32)


def read(towers: Towers, retrieval: Vectors | Floats, viewer: Viewer) -> UserVectors:
    """The user tower's view of someone."""
    return towers.user(
        0 if viewer.row is None else towers.user_slots[viewer.row],
        towers.traits(viewer.profile),
        retrieval[viewer.movies[-HISTORY:]],
        viewer.stars[-HISTORY:],
    )


def search_for(vectors: UserVectors, *, visiting: bool) -> Floats:
    """What to search `retrieval` for."""
    return _with_prior((vectors.next + vectors.later) / 2 if visiting else vectors.later)


def likeness(vectors: Floats, factors: Floats, genres: Floats, center: Floats) -> Floats:
    """Unit vectors, for how alike two movies are: in who watches and likes them, and in genre."""
    watched, liked = vectors - center[:WIDTH], factors[:, :FACTORS] - center[WIDTH:]
    return unit(np.hstack((unit(watched), unit(liked), GENRE_LIKENESS * unit(genres))))


def _with_prior(vector: Floats) -> Floats:
    return np.concatenate((vector, ONE))
