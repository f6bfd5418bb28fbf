"""The two towers' forward pass in NumPy, for serving. `matinee.build.network` trains them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matinee.index.dataset import Floats, Rows
from matinee.index.features import TITLE_TOKENS, MovieFeatures, Vocabulary

WIDTH = 96  # of a movie's vector, and of the queries that are matched with it
RATING_WIDTH = 32
WINDOWS = (2, 3, 4, 5)  # of the title CNN, in words
FILTERS = 8  # for each window
HISTORY = 200  # the steps that the user tower reads
HALF_LIVES = (4.0, 25.0, 10_000.0)  # in steps, of the fading sums over the history
RECENT = 24  # the steps that the LSTM reads when serving; the fading sums carry the rest


def fading(steps: int) -> Floats:
    """(half-lives, steps): the weight of each step, oldest first, in each fading sum."""
    weights = 0.5 ** (np.arange(steps)[::-1] / np.array(HALF_LIVES)[:, None])
    # Scaled so that long and short histories give sums of a like size.
    size = np.sqrt((weights**2).sum(axis=1)) * weights.sum(axis=1) ** 0.25
    return np.asarray(weights / size[:, None], np.float32)


_FADING = [fading(steps) for steps in range(1, HISTORY + 1)]


@dataclass(frozen=True)
class Dense:
    weight: Floats  # (inputs, outputs)
    bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return inputs @ self.weight + self.bias


@dataclass(frozen=True)
class MovieTower:
    ids: Floats  # row 0, for a movie with no embedding of its own, is zero
    genres: Floats
    eras: Floats
    words: Floats
    convolution: Dense  # all windows at once, with zeros past the end of the narrower ones
    content: Dense
    rating: Dense  # RATING_WIDTH factors, then the movie's bias

    def __call__(self, features: MovieFeatures, slots: Rows) -> Floats:
        """(movies, WIDTH). `slots` are the movies' rows in `ids`."""
        words = np.pad(features.words, ((0, 0), (0, max(WINDOWS) - 1)))
        title = np.zeros((len(slots), FILTERS * len(WINDOWS)), np.float32)
        for start in range(TITLE_TOKENS):
            movies = np.flatnonzero(words[:, start])  # a window starts at each word
            window = self.words[words[movies, start : start + max(WINDOWS)]]
            found = self.convolution(window.reshape(-1, len(self.convolution.weight)))
            title[movies] = np.maximum(title[movies], found)
        parts = (self.genres[features.genres].sum(axis=1), self.eras[features.eras], title)
        return self.ids[slots] + self.content(np.hstack(parts))


class UserVectors(NamedTuple):
    next: Floats  # its dot product with a movie's vector: will they watch it next?
    later: Floats  # will they go on to like it?
    rating: Floats  # RATING_WIDTH factors, then the user's bias


@dataclass(frozen=True)
class UserTower:
    ids: Floats  # row 0, for a user with no embedding of their own, is zero
    genders: Floats  # these three already hold their dense layers, and their part of `hidden`
    ages: Floats
    occupations: Floats
    gates: Floats  # (6, WIDTH): how 1 to 5 stars scale a movie's vector; 0 starts a history
    shifts: Floats
    lstm: Dense  # to the input, forget, cell and output gates
    recurrent: Floats
    hidden: Dense
    heads: Dense

    def __call__(
        self, slot: int, traits: tuple[int, int, int], movies: Floats, stars: Floats
    ) -> UserVectors:
        """`movies` holds the vector of each of the user's movies, oldest first."""
        levels = stars.round().astype(np.intp)
        steps = np.vstack((self.shifts[0], movies * self.gates[levels] + self.shifts[levels]))
        steps = steps[-HISTORY:]
        steps /= np.sqrt(np.einsum("ij,ij->i", steps, steps) / WIDTH + 1e-6)[:, None]
        memory = self._remember(steps[-RECENT:])
        history = np.concatenate((steps[-1], (_FADING[len(steps) - 1] @ steps).ravel(), memory))
        gender, age, occupation = traits
        profile = self.genders[gender] + self.ages[age] + self.occupations[occupation]
        heads = self.heads(np.maximum(self.hidden(history) + profile, 0))
        return UserVectors(
            heads[:WIDTH], heads[WIDTH : 2 * WIDTH], heads[2 * WIDTH :] + self.ids[slot]
        )

    def _remember(self, steps: Floats) -> Floats:
        state = cell = np.zeros(len(self.recurrent), np.float32)
        for inputs in self.lstm(steps):
            gates = (inputs + state @ self.recurrent).reshape(4, -1)
            admit, keep, _, emit = 0.5 + 0.5 * np.tanh(0.5 * gates)
            cell = keep * cell + admit * np.tanh(gates[2])
            state = emit * np.tanh(cell)
        return state


@dataclass(frozen=True)
class Towers:
    vocabulary: Vocabulary
    movie_slots: Rows  # each movie's row in `movie.ids`
    user_slots: Rows
    movie: MovieTower
    user: UserTower
