"""Who watches what, when, and how they rate it."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from matinee.core.arrays import Mask, Times
from matinee.core.dataset import Dataset, Events, rating_records
from matinee.core.movies import Movies
from matinee.core.scale import Scale
from matinee.data.simulator.movie_traits import Indexes, MovieTraits
from matinee.data.simulator.user_traits import UserTraits

_END = datetime(2025, 6, 30, tzinfo=UTC).timestamp()  # fixed, so a seed gives the same data
_SPAN = 3 * 365 * 86_400
_BLOCK = 250_000  # ratings made at a time: it bounds the working memory and the size of each sort
_NEW_SESSION = 1 / 6  # the chance that a film opens a session
_OUTING = 0.15  # the chance that a session is outside the user's favourites
_FOLLOW_ON = 0.3  # the chance that a film is the one listed after the last, as a sequel is


def simulate(movies: Movies, user_count: int, rating_count: int, seed: int = 0) -> Dataset:
    """About `rating_count` ratings of 1 to 5 stars, in time and memory linear in that count.

    Films listed side by side in `movies` are taken to be related. Nobody rates a film twice, or
    more than half of the catalogue, so a small one falls a little short of `rating_count`.
    """
    if not movies.ids or not 0 < user_count <= rating_count:
        raise ValueError("a simulation needs a movie, a user, and a rating for each user")
    rng = np.random.default_rng(seed)
    movie_traits = MovieTraits.of(movies, rng)
    user_traits = UserTraits.of(user_count, movie_traits, rng)
    lengths = _activity(user_count, rating_count, rng).clip(max=max(1, len(movies.ids) // 2))
    cuts = np.flatnonzero(np.diff(lengths.cumsum() // _BLOCK)) + 1
    blocks = [
        _histories(np.repeat(users, lengths[users]), user_traits, movie_traits, rng)
        for users in np.split(np.arange(user_count), cuts)
    ]
    events = Events(
        np.concatenate([[0], *(np.diff(block.starts) for block in blocks)]).cumsum(),
        np.concatenate([block.records for block in blocks]),
    )
    users = user_traits.profiles(movies, movie_traits, rng)
    return replace(Dataset.of("simulated", movies, users, events, Scale(1.0, 5.0)), simulated=True)


def _activity(user_count: int, rating_count: int, rng: np.random.Generator) -> Indexes:
    """Ratings for each user: a floor for all, and a long tail of enthusiasts."""
    floor = max(1, rating_count // user_count // 4)
    appetite = rng.lognormal(0, 0.9, user_count)
    return floor + rng.multinomial(rating_count - floor * user_count, appetite / appetite.sum())


def _histories(
    users: Indexes, user_traits: UserTraits, movie_traits: MovieTraits, rng: np.random.Generator
) -> Events:
    """One rating for each entry of `users`, a run of consecutive rows in ascending order."""
    opens = (np.diff(users, prepend=-1) > 0) | (rng.random(len(users)) < _NEW_SESSION)
    films = _choices(users, opens, user_traits, movie_traits, rng)
    affinity = user_traits.affinity(users, movie_traits.styles[films])
    expected = 2.8 + 1.6 * affinity + movie_traits.quality[films] + user_traits.generosity[users]
    stars = rng.normal(expected, 0.6).round().clip(1, 5).astype(np.float32)
    rows = users - users[0]
    times = _times(rows, opens, rng)
    records = rating_records(films, stars, times)
    return Events().combined(int(rows[-1]) + 1, rows, records, in_order=True)


def _choices(
    users: Indexes,
    opens: Mask,
    user_traits: UserTraits,
    movie_traits: MovieTraits,
    rng: np.random.Generator,
) -> Indexes:
    """Each session browses one segment, and looks further for what was already seen there."""
    owners = users[opens]
    favorite = rng.integers(user_traits.favorites.shape[1], size=len(owners))
    outing = rng.random(len(owners)) < _OUTING
    themes = np.where(
        outing, movie_traits.anywhere(len(owners), rng), user_traits.favorites[owners, favorite]
    )[opens.cumsum() - 1]

    one, other = (movie_traits.films[movie_traits.same_segment(themes, rng)] for _ in range(2))
    prefers_one = (
        user_traits.affinity(users, movie_traits.styles[one] - movie_traits.styles[other]) > 0
    )
    picks = np.where(prefers_one, one, other)

    steps = _since(opens | (rng.random(len(users)) >= _FOLLOW_ON))
    films: Indexes = (picks[np.arange(len(users)) - steps] + steps) % len(movie_traits.styles)

    for browse in (movie_traits.same_segment, movie_traits.same_genre, movie_traits.same_genre):
        again = _repeats(users, films)
        films[again] = movie_traits.films[browse(themes[again], rng)]
    for _ in range(4):
        again = _repeats(users, films)
        films[again] = movie_traits.films[movie_traits.anywhere(len(again), rng)]
    return films


def _times(users: Indexes, opens: Mask, rng: np.random.Generator) -> Times:
    """Sessions fall between a user's joining and the end. Films in one are a minute or so apart."""
    owners = users[opens]
    tenure = _SPAN * rng.uniform(0.05, 1, users[-1] + 1)
    ago = tenure[owners] * rng.random(len(owners))
    ago = ago[np.lexsort((-ago, owners))]
    clock = rng.integers(15, 120, len(users)).cumsum()
    elapsed = clock - clock[np.arange(len(users)) - _since(opens)]
    times: Times = np.minimum(_END - ago[opens.cumsum() - 1].round() + elapsed, _END)
    return times


def _since(marks: Mask) -> Indexes:
    """How many places each entry is past the latest marked one."""
    places = np.arange(len(marks))
    return places - np.maximum.accumulate(places * marks)


def _repeats(users: Indexes, films: Indexes) -> Indexes:
    """The places where a user meets a film that they have met before."""
    pairs = (users.astype(np.int64) << 32) | films
    order = np.argsort(pairs, kind="stable")
    repeats: Indexes = order[1:][np.diff(pairs[order]) == 0]
    return repeats
