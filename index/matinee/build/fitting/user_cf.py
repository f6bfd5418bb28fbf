"""Finding users' neighbours, exactly where that is affordable."""

from dataclasses import replace

import numpy as np

from matinee.build.fitting.matrices import Packed, joined
from matinee.build.parallel import shares, spread
from matinee.core.arrays import Offsets, Rows, offsets
from matinee.core.compiled import compiled
from matinee.core.dataset import Dataset
from matinee.index.sparse import EMPTY_ROW, SparseRows
from matinee.models.user_cf import WORD, Bits, Counts, Search, UserCF, find_nearest

EXACT_USERS = 50_000  # up to this many, the search reads everything
REACHES = (500, 1000, 2000, 4000, 8000, 16_000)
RECALL, SAMPLE = 0.95, 200
COMMON = 1 / 64  # of the users: a movie with as many raters gets a row of bits
SCAN_COST = 0.25  # of an exact search for each user, where reading one rater costs 1
SEARCH_COST = 1000  # the least, in the same units


def fit_user_cf(dataset: Dataset, count: int, random: np.random.Generator) -> UserCF:
    """With none stored yet, and the least reach that keeps recall on a sample of users."""
    ratings, users, counts = dataset.ratings, len(dataset.users.ids), dataset.rating_counts
    votes = SparseRows(ratings.starts, ratings.movies, np.log(ratings.stars))
    common = counts >= COMMON * users
    bit_rows = (common.cumsum() * common).astype(np.int32)
    bits = np.zeros((common.sum() + 1, -(-users // WORD)), np.uint16)
    # The less a user has rated, the more that sharing one movie with them means.
    order, starts = np.argsort(ratings.lengths, kind="stable"), offsets(votes.targets, len(counts))
    listed = _list_raters(order, votes.starts, votes.targets, starts[:-1].copy(), bit_rows, bits)
    raters = SparseRows(starts, listed, EMPTY_ROW[1])
    exact = UserCF(count, votes, raters, bit_rows, bits, users, 1.0, SparseRows.of([]))
    if users <= EXACT_USERS:
        return exact
    sample = random.choice(np.flatnonzero(ratings.lengths), SAMPLE).tolist()
    truths = [exact.find(votes[user][0], user, count)[1] for user in sample]
    for reach in REACHES:
        if counts @ counts.clip(max=reach).astype(np.float64) > SCAN_COST * users**2:
            break  # as among heavy users: reading this far is no quicker than being exact
        trial = replace(exact, reach=reach)
        right = sum(
            np.sum(trial.find(votes[user][0], user, count)[1] >= truth[-1:])
            for user, truth in zip(sample, truths, strict=True)
            if len(truth)
        )
        if (recall := right / max(sum(map(len, truths)), 1)) >= RECALL:
            return replace(trial, recall=float(recall))
    return exact


def with_neighbors(user_cf: UserCF, users: Rows) -> UserCF:
    """With those of `users` stored. A search grows with the data, so all would be quadratic."""
    users = np.sort(users).astype(np.int64)  # as a live search gives one, so Numba compiles once
    lengths, search = np.diff(user_cf.votes.starts), user_cf.search
    longest = int(lengths.max())
    parts = spread(
        lambda part: _find_each(search, users[part], user_cf.count, user_cf.scratch(longest)),
        shares(lengths[users] + SEARCH_COST),
    )
    return replace(user_cf, nearest=joined(parts, users, len(lengths)))


@compiled(nogil=True)
def _list_raters(
    users: Rows, starts: Offsets, movies: Rows, places: Offsets, bit_rows: Rows, bits: Bits
) -> Rows:
    """Each movie's raters, from its place on, in the order of `users`. It sets their `bits` too."""
    raters = np.empty(len(movies), np.int32)
    for user in users:
        bit, word = divmod(user, bits.shape[1])
        for movie in movies[starts[user] : starts[user + 1]]:
            raters[places[movie]] = user
            places[movie] += 1
            if bit_rows[movie]:
                bits[bit_rows[movie], word] |= 1 << bit
    return raters


@compiled(nogil=True)
def _find_each(search: Search, users: Rows, count: int, scratch: Counts) -> Packed:
    starts, movies = search[2:4]
    lengths, used, nobody = np.empty(len(users), np.int32), 0, np.zeros(0, np.int32)
    found, values = np.empty(len(users) * count, np.int32), np.empty(len(users) * count, np.float32)
    for place, user in enumerate(users):
        own = movies[starts[user] : starts[user + 1]].copy()
        others, similarities = find_nearest(search, own, user, nobody, count, scratch)
        lengths[place] = len(others)
        for each, other in enumerate(others):
            found[used], values[used], used = other, similarities[each], used + 1
    return lengths, found[:used], values[:used]
