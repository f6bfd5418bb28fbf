"""Who watches what, when, and how they rate it."""

from datetime import UTC, datetime

import numpy as np

from matinee.data.simulator.audience import Audience
from matinee.data.simulator.library import Indexes, Library
from matinee.index.dataset import Dataset, Mask, Movies, Ratings, Scale, Times

_END = datetime(2025, 6, 30, tzinfo=UTC).timestamp()  # fixed, so a seed gives the same data
_SPAN = 3 * 365 * 86_400
_BLOCK = 250_000  # ratings made at a time: it bounds the working memory and the size of each sort
_NEW_VISIT = 1 / 6  # the chance that a film opens a visit
_OUTING = 0.15  # the chance that a visit is outside the user's favourites
_FOLLOW_ON = 0.3  # the chance that a film is the one listed after the last, as a sequel is


def simulate(movies: Movies, user_count: int, rating_count: int, seed: int = 0) -> Dataset:
    """About `rating_count` ratings of 1 to 5 stars, in time and memory linear in that count.

    Films listed side by side in `movies` are taken to be related. Nobody rates a film twice, or
    more than half of the catalogue, so a small one falls a little short of `rating_count`.
    """
    if not movies.ids or not 0 < user_count <= rating_count:
        raise ValueError("a simulation needs a movie, a user, and a rating for each user")
    rng = np.random.default_rng(seed)
    library = Library.of(movies, rng)
    audience = Audience.of(user_count, library, rng)
    lengths = _activity(user_count, rating_count, rng).clip(max=max(1, len(movies.ids) // 2))
    cuts = np.flatnonzero(np.diff(lengths.cumsum() // _BLOCK)) + 1
    blocks = [
        _histories(np.repeat(users, lengths[users]), audience, library, rng)
        for users in np.split(np.arange(user_count), cuts)
    ]
    ratings = Ratings(
        starts=np.concatenate([[0], *(block.lengths for block in blocks)]).cumsum(),
        movies=np.concatenate([block.movies for block in blocks]),
        values=np.concatenate([block.values for block in blocks]),
        times=np.concatenate([block.times for block in blocks]),
    )
    users = audience.profiles(movies, library, rng)
    return Dataset("simulated", movies, users, ratings, Scale(1.0, 5.0), simulated=True)


def _activity(user_count: int, rating_count: int, rng: np.random.Generator) -> Indexes:
    """Ratings for each user: a floor for all, and a long tail of enthusiasts."""
    floor = max(1, rating_count // user_count // 4)
    appetite = rng.lognormal(0, 0.9, user_count)
    return floor + rng.multinomial(rating_count - floor * user_count, appetite / appetite.sum())


def _histories(
    users: Indexes, audience: Audience, library: Library, rng: np.random.Generator
) -> Ratings:
    """One rating for each entry of `users`, a run of consecutive rows in ascending order."""
    opens = (np.diff(users, prepend=-1) > 0) | (rng.random(len(users)) < _NEW_VISIT)
    films = _choices(users, opens, audience, library, rng)
    affinity = audience.affinity(users, library.styles[films])
    expected = 2.8 + 1.6 * affinity + library.quality[films] + audience.generosity[users]
    stars = rng.normal(expected, 0.6).round().clip(1, 5).astype(np.float32)
    rows = users - users[0]
    times = _times(rows, opens, rng)
    return Ratings.collect(
        int(rows[-1]) + 1, rows.astype(np.int32), films.astype(np.int32), stars, times
    )


def _choices(
    users: Indexes, opens: Mask, audience: Audience, library: Library, rng: np.random.Generator
) -> Indexes:
    """Each visit browses one shelf, and looks further afield for what was already seen there."""
    visitors = users[opens]
    favorite = rng.integers(audience.favorites.shape[1], size=len(visitors))
    outing = rng.random(len(visitors)) < _OUTING
    themes = np.where(
        outing, library.anywhere(len(visitors), rng), audience.favorites[visitors, favorite]
    )[opens.cumsum() - 1]

    one, other = (library.films[library.same_shelf(themes, rng)] for _ in range(2))
    prefers_one = audience.affinity(users, library.styles[one] - library.styles[other]) > 0
    picks = np.where(prefers_one, one, other)

    steps = _since(opens | (rng.random(len(users)) >= _FOLLOW_ON))
    films: Indexes = (picks[np.arange(len(users)) - steps] + steps) % len(library.styles)

    for browse in (library.same_shelf, library.same_aisle, library.same_aisle):
        again = _repeats(users, films)
        films[again] = library.films[browse(themes[again], rng)]
    for _ in range(4):
        again = _repeats(users, films)
        films[again] = library.films[library.anywhere(len(again), rng)]
    return films


def _times(users: Indexes, opens: Mask, rng: np.random.Generator) -> Times:
    """Visits fall between a user's joining and the end. Films in one are a minute or so apart."""
    visitors = users[opens]
    tenure = _SPAN * rng.uniform(0.05, 1, users[-1] + 1)
    ago = tenure[visitors] * rng.random(len(visitors))
    ago = ago[np.lexsort((-ago, visitors))]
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
