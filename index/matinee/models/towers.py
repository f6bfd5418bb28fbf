"""The two towers' forward pass for serving. `matinee.build.training.network` is its twin."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.arrays import Codes, Floats, Mask, Rows, Times, freeze
from matinee.core.compiled import compiled
from matinee.core.events import TICK
from matinee.core.scale import DISLIKED
from matinee.core.user import Profile, UserContext
from matinee.models.architecture import Architecture
from matinee.models.layers import Dense
from matinee.models.vocabulary import MovieFeatures, Vocabulary

LEVELS = 6  # 1 to 5 stars, and 0 for the step that starts a history
_GAP_EDGES = np.array([0.5, 4, 12, 24, 48, 96, 240, 900, 3600, 86_400, 14 * 86_400])  # seconds
_UNTIMED = 100 * TICK  # A list's entries that are left out widen its gaps.
GAPS = len(_GAP_EDGES) + 2  # 0 is unknown, 1 is a tie, and the rest are ever longer
TIES = 10  # runs of ties are counted up to one less than this
RMS_FLOOR = 1e-6

_ONE, _STOPPED = np.ones(1, np.float32), np.uint8(Evidence.STOPPED)
_ORDERED = np.zeros(0, np.int64)
_THUMBED = np.uint8(Evidence.THUMBED)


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
    ties: Floats  # (GAPS, TIES, hidden): the last step's timing's part of `hidden`
    gates: Floats  # (LEVELS, width): how its stars scale a movie's vector
    shifts: Floats  # (LEVELS, GAPS, width)
    decays: Floats  # (GAPS, sums, width): how much of each sum outlasts the gap before a step
    admits: Floats  # (LEVELS, sums, width): how much of a step goes into each
    hidden: Dense
    heads: Dense

    def __post_init__(self) -> None:
        freeze(self.ids, self.genders, self.ages, self.occupations, self.ties)
        freeze(self.gates, self.shifts, self.decays, self.admits)
        freeze(self.hidden.weight, self.hidden.bias, self.heads.weight, self.heads.bias)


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
        width = self.architecture.width
        heads = _user_heads(
            history,
            user.stars,
            user.evidence,
            user.times.copy(),  # A version's are read-only, and Numba would compile for both.
            user.movies.argsort() if user.unordered else _ORDERED,
            self.architecture.history,
            0 if user.row is None else self.user_slots.item(user.row),
            *self.traits(user.profile),
            *self._weights,
        )
        return UserVectors(heads[:width], heads[width : 2 * width], heads[2 * width :])

    @cached_property
    def _weights(self) -> tuple[Floats, ...]:
        tower = self.user
        return (
            *(tower.ids, tower.genders, tower.ages, tower.occupations, tower.ties),
            *(tower.gates, tower.shifts, tower.decays, tower.admits),
            *(tower.hidden.weight, tower.hidden.bias, tower.heads.weight, tower.heads.bias),
        )


@compiled()
def in_sequence(stars: Floats, evidence: Codes) -> Mask:
    """The movies that are steps, in training and in serving: not those abandoned or thumbed down.

    The last few steps count for most, so such a movie would take over the list.
    """
    steps: Mask = (evidence != _STOPPED) & ((evidence != _THUMBED) | (stars > DISLIKED))
    return steps


@compiled(nogil=True)  # With fastmath, NaN could not be told.
def timing(times: Times) -> tuple[Codes, Codes]:
    """For each time, the kind of gap before it, and how many ties in a row end there.

    Events that came with an order but no times are a TICK apart. Their gaps are unknown, not ties.
    """
    gaps, ties = np.zeros(len(times), np.uint8), np.zeros(len(times), np.uint8)
    for place in range(1, len(times)):
        seconds = times[place] - times[place - 1]
        if seconds == 0 or seconds > _UNTIMED:
            gap = 1
            for edge in _GAP_EDGES:
                gap += seconds > edge
            gaps[place], ties[place] = gap, min(ties[place - 1] + 1, TIES - 1) * (gap == 1)
    return gaps, ties


@compiled(nogil=True, fastmath=True, error_model="numpy")
def _user_heads(
    movies: Floats,
    stars: Floats,
    evidence: Codes,
    times: Times,
    unordered: Rows,
    max_steps: int,
    slot: int,
    gender: int,
    age: int,
    occupation: int,
    ids: Floats,
    genders: Floats,
    ages: Floats,
    occupations: Floats,
    tie_parts: Floats,
    gates: Floats,
    shifts: Floats,
    decays: Floats,
    admits: Floats,
    hidden_weight: Floats,
    hidden_bias: Floats,
    heads_weight: Floats,
    heads_bias: Floats,
) -> Floats:
    """The three heads, end to end. `unordered` is empty, or else lists the movies by their rows."""
    order = np.flatnonzero(in_sequence(stars, evidence))
    if not len(order):
        order = np.arange(len(stars))
    order = order[-max_steps - TIES :]
    gaps, ties = timing(times[order])
    turns = 1
    if 0 < len(unordered) == len(order):  # Take the mean over the orders in which each comes last.
        order, turns, gaps[:], ties[:] = unordered.copy(), len(order), 0, 0

    gap, tie = (gaps[-1], ties[-1]) if len(order) else (np.uint8(0), np.uint8(0))
    context = hidden_bias + genders[gender] + ages[age] + occupations[occupation]
    context += tie_parts[gap, tie]
    units = np.zeros_like(context)
    for turn in range(turns):
        state = _read(movies, stars, order, turn, gaps, max_steps, gates, shifts, decays, admits)
        hidden = _dense(state.ravel(), hidden_weight, context.copy())
        for i in range(len(units)):
            units[i] += max(hidden[i], np.float32(0)) / np.float32(turns)
    heads = _dense(units, heads_weight, heads_bias.copy())
    rating = heads[-ids.shape[1] :]
    rating += ids[slot]
    return heads


@compiled(fastmath=True, error_model="numpy")
def _read(
    movies: Floats,
    stars: Floats,
    order: Rows,
    turn: int,
    gaps: Codes,
    max_steps: int,
    gates: Floats,
    shifts: Floats,
    decays: Floats,
    admits: Floats,
) -> Floats:
    """The last step, then each decayed sum of the steps; each with an RMS of 1."""
    _, sums, width = decays.shape
    state = np.zeros((1 + sums, width), np.float32)
    for place in range(max(len(order) - max_steps, -1), len(order)):
        if place < 0:  # the step that starts a history
            level, gap = 0, 0
            state[0] = shifts[0, 0]
        else:
            movie = order[place - turn]
            level, gap = int(np.rint(stars[movie])), int(gaps[place])
            for i in range(width):
                state[0, i] = movies[movie, i] * gates[level, i] + shifts[level, gap, i]
        _normalize(state[0])
        for k in range(sums):
            for i in range(width):
                kept = state[k + 1, i] * decays[gap, k, i]
                state[k + 1, i] = kept + state[0, i] * admits[level, k, i]
    for k in range(sums):
        _normalize(state[k + 1])
    return state


@compiled(fastmath=True, error_model="numpy")
def _normalize(vector: Floats) -> None:
    squares = np.float32(0)
    for i in range(len(vector)):
        squares += vector[i] * vector[i]
    scale = np.float32(1) / np.sqrt(squares / np.float32(len(vector)) + np.float32(RMS_FLOOR))
    for i in range(len(vector)):
        vector[i] *= scale


@compiled(fastmath=True)
def _dense(inputs: Floats, weight: Floats, outputs: Floats) -> Floats:
    """Adds to `outputs`. Reading the weights is the cost, so it skips the inputs that are zero."""
    used = np.flatnonzero(inputs)
    for first in range(0, len(used) - 3, 4):
        a, b, c, d = used[first], used[first + 1], used[first + 2], used[first + 3]
        p, q, r, s = inputs[a], inputs[b], inputs[c], inputs[d]
        for j in range(len(outputs)):
            outputs[j] += p * weight[a, j] + q * weight[b, j] + r * weight[c, j] + s * weight[d, j]
    for a in used[len(used) // 4 * 4 :]:
        p = inputs[a]
        for j in range(len(outputs)):
            outputs[j] += p * weight[a, j]
    return outputs
