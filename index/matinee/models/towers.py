"""The two towers' forward pass in NumPy. `matinee.build.training.network` is its twin in torch."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats, Rows, freeze
from matinee.core.compiled import compiled
from matinee.core.user import Profile, UserContext
from matinee.models.architecture import Architecture
from matinee.models.layers import Dense, lstm_state
from matinee.models.vocabulary import MovieFeatures, Vocabulary

_ONE, _STOPPED = np.ones(1, np.float32), np.uint8(Evidence.STOPPED)


@dataclass(frozen=True)
class MovieTower:
    ids: Floats  # row 0, for a movie with no embedding of its own, is zero
    genres: Floats
    eras: Floats
    words: Floats
    convolution: Dense  # all windows at once, with zeros past the end of the narrower ones
    content: Dense

    def __call__(self, features: MovieFeatures, slots: Rows) -> Floats:
        """(movies, width). `slots` are the movies' rows in `ids`."""
        inputs, filters = self.convolution.weight.shape
        widest = inputs // self.words.shape[1]
        words = np.pad(features.words, ((0, 0), (0, widest - 1)))
        title = np.zeros((len(slots), filters), np.float32)
        for start in range(features.words.shape[1]):
            movies = np.flatnonzero(words[:, start])  # a window starts at each word
            window = self.words[words[movies, start : start + widest]]
            title[movies] = np.maximum(title[movies], self.convolution(window.reshape(-1, inputs)))
        parts = (self.genre_vectors(features), self.eras[features.eras], title)
        return self.ids[slots] + self.content(np.hstack(parts))

    def genre_vectors(self, features: MovieFeatures) -> Floats:
        sums: Floats = self.genres[features.genres].sum(axis=1)
        return sums


class UserVectors(NamedTuple):
    next: Floats  # its dot product with a movie's vector: will they watch it next?
    later: Floats  # will they go on to like it?
    rating: Floats  # factors, then the user's bias

    def query(self, *, in_session: bool) -> Floats:
        """What to search the movies' vectors for."""
        return with_prior((self.next + self.later) / 2 if in_session else self.later)


def with_prior(head: Floats) -> Floats:
    """A query that also picks up the log prior, which follows each movie's vector."""
    return np.concatenate((head, _ONE))


@dataclass(frozen=True)
class UserTower:
    ids: Floats  # row 0, for a user with no embedding of their own, is zero
    genders: Floats  # these three already hold their dense layers, and their part of `hidden`
    ages: Floats
    occupations: Floats
    gates: Floats  # (6, width): how 1 to 5 stars scale a movie's vector; 0 starts a history
    shifts: Floats
    lstm: Dense  # to the input, forget, cell and output gates
    recurrent: Floats
    hidden: Dense
    heads: Dense

    def __post_init__(self) -> None:
        freeze(self.gates, self.shifts, self.recurrent)

    def __call__(
        self,
        architecture: Architecture,
        slot: int,
        traits: tuple[int, int, int],
        movies: Floats,
        stars: Floats,
    ) -> UserVectors:
        """`movies` has a row for each of the user's movies, oldest first, led by its vector."""
        steps = _steps(movies, stars, self.gates, self.shifts)[-architecture.history :]
        state = lstm_state(self.lstm(steps[-architecture.lstm_steps :]), self.recurrent)
        sums = architecture.decays[len(steps) - 1] @ steps
        history = np.concatenate((steps[-1], sums.ravel(), state))
        gender, age, occupation = traits
        profile = self.genders[gender] + self.ages[age] + self.occupations[occupation]
        heads, width = self.heads(np.maximum(self.hidden(history) + profile, 0)), architecture.width
        return UserVectors(
            heads[:width], heads[width : 2 * width], heads[2 * width :] + self.ids[slot]
        )


@compiled(fastmath=True)
def _steps(movies: Floats, stars: Floats, gates: Floats, shifts: Floats) -> Floats:
    """The start of a history, then each movie as its stars shape it; each with an RMS of 1."""
    width = gates.shape[1]
    steps = np.empty((len(stars) + 1, width), np.float32)
    for place in range(len(steps)):
        step, level = steps[place], int(np.rint(stars[place - 1])) if place else 0
        squares = np.float32(0)
        for i in range(width):
            step[i] = shifts[level, i] + (movies[place - 1, i] * gates[level, i] if place else 0)
            squares += step[i] * step[i]
        scale = np.float32(1 / np.sqrt(squares / width + 1e-6))
        for i in range(width):
            step[i] *= scale
    return steps


@dataclass(frozen=True)
class Towers:
    architecture: Architecture
    vocabulary: Vocabulary
    movie_slots: Rows  # each movie's row in `movie.ids`
    user_slots: Rows
    movie: MovieTower
    user: UserTower

    def traits(self, profile: Profile) -> tuple[int, int, int]:
        """All zero if the network knows nothing of such a person."""
        return self.vocabulary.traits(profile.gender, profile.age, profile.occupation)

    def user_vectors(self, user: UserContext, history: Floats) -> UserVectors:
        """`history` has a row for each of the user's movies, led by its vector."""
        latest, stars = slice(-self.architecture.history, None), user.stars
        # The last few movies count for most, so a run of abandoned ones would take over the list.
        if 0 < np.count_nonzero(followed := user.evidence != _STOPPED) < len(stars):
            history, stars = history[followed], stars[followed]
        slot = 0 if user.row is None else self.user_slots[user.row]
        tower = partial(self.user, self.architecture, slot, self.traits(user.profile))
        if not user.unordered or len(stars) < len(user.movies):
            return tower(history[latest], stars[latest])
        # The mean over the orders in which each comes last.
        orders = (np.roll(user.movies.argsort(), turn) for turn in range(len(stars)))
        heads = zip(*(tower(history[order], stars[order]) for order in orders), strict=True)
        return UserVectors(*(np.mean(own, axis=0) for own in heads))
