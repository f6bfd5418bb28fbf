"""The two towers' forward pass in NumPy, for serving. `matinee.build.network` trains them."""

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np

from matinee.index.dataset import Floats, Rows, freeze
from matinee.index.features import TITLE_TOKENS, MovieFeatures, Vocabulary
from matinee.index.viewer import Profile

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

    def __post_init__(self) -> None:
        freeze(self.gates, self.shifts, self.recurrent)

    def __call__(
        self, slot: int, traits: tuple[int, int, int], movies: Floats, stars: Floats
    ) -> UserVectors:
        """`movies` has a row for each of the user's movies, oldest first, led by its vector."""
        steps = _steps(movies, stars.copy(), self.gates, self.shifts)[-HISTORY:]
        memory = _remember(self.lstm(steps[-RECENT:]), self.recurrent)
        history = np.concatenate((steps[-1], (_FADING[len(steps) - 1] @ steps).ravel(), memory))
        gender, age, occupation = traits
        profile = self.genders[gender] + self.ages[age] + self.occupations[occupation]
        heads = self.heads(np.maximum(self.hidden(history) + profile, 0))
        return UserVectors(
            heads[:WIDTH], heads[WIDTH : 2 * WIDTH], heads[2 * WIDTH :] + self.ids[slot]
        )


@numba.njit(cache=True, fastmath=True)
def _steps(movies: Floats, stars: Floats, gates: Floats, shifts: Floats) -> Floats:
    """The start of a history, then each movie as its stars shape it; each with an RMS of 1."""
    steps = np.empty((len(stars) + 1, WIDTH), np.float32)
    for place in range(len(steps)):
        step, level = steps[place], int(np.rint(stars[place - 1])) if place else 0
        squares = np.float32(0)
        for i in range(WIDTH):
            step[i] = shifts[level, i] + (movies[place - 1, i] * gates[level, i] if place else 0)
            squares += step[i] * step[i]
        scale = np.float32(1 / np.sqrt(squares / WIDTH + 1e-6))
        for i in range(WIDTH):
            step[i] *= scale
    return steps


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _remember(inputs: Floats, recurrent: Floats) -> Floats:
    """The LSTM's last state. `inputs`, which it overwrites, are each step's part of the gates."""
    state, cell = np.zeros(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
    for step in range(len(inputs)):
        gates = inputs[step]
        for i in range(0, WIDTH, 4):
            a, b, c, d = recurrent[i], recurrent[i + 1], recurrent[i + 2], recurrent[i + 3]
            p, q, r, s = state[i], state[i + 1], state[i + 2], state[i + 3]
            for j in range(4 * WIDTH):
                gates[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
        for i in range(WIDTH):
            admitted = _sigmoid(gates[i]) * _tanh(gates[2 * WIDTH + i])
            cell[i] = _sigmoid(gates[WIDTH + i]) * cell[i] + admitted
            state[i] = _sigmoid(gates[3 * WIDTH + i]) * _tanh(cell[i])
    return state


@numba.njit(inline="always")
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, good to 1e-4. Unlike the library's, it runs 16 at a time."""
    f = np.float32
    x = min(max(x, f(-4.97)), f(4.97))
    s = x * x
    return (
        x
        * (f(135135) + s * (f(17325) + s * (f(378) + s)))
        / (f(135135) + s * (f(62370) + s * (f(3150) + s * f(28))))
    )


@numba.njit(inline="always")
def _sigmoid(x: np.float32) -> np.float32:
    return np.float32(0.5) * (np.float32(1) + _tanh(np.float32(0.5) * x))


@dataclass(frozen=True)
class Towers:
    vocabulary: Vocabulary
    movie_slots: Rows  # each movie's row in `movie.ids`
    user_slots: Rows
    movie: MovieTower
    user: UserTower

    def traits(self, profile: Profile) -> tuple[int, int, int]:
        """All zero if the network knows nothing of such a person."""
        return self.vocabulary.traits(profile.gender, profile.age, profile.occupation)
