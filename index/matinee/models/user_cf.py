"""User-based collaborative filtering."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from matinee.core.arrays import Floats, Mask, Offsets, Rows, freeze, without
from matinee.core.compiled import compiled
from matinee.core.user import UserContext
from matinee.index.sparse import EMPTY_ROW, SparseRows
from matinee.index.top_k import top_k

SHORTLIST = 4  # times as many candidates as are asked for, where the search is approximate
WORD = 16  # users to each word of a row of bits

type Bits = NDArray[np.uint16]
type Counts = NDArray[np.unsignedinteger[Any]]
type Search = tuple[Offsets, Rows, Offsets, Rows, Rows, Bits, Floats, int, int]
"""What a search reads of a `UserCF`, for compiled code."""


@dataclass(frozen=True)
class UserCF:
    count: int  # how many neighbours vote
    votes: SparseRows  # from a user to each of their movies: log(stars)
    raters: SparseRows  # from a movie to those who rated it, the least active first; no weights
    bit_rows: Rows  # each movie's row in `bits`, or if it has few raters row 0, which is zero
    bits: Bits  # its raters again: in a row of W words, user u is bit u // W of word u % W
    reach: int  # how many of a movie's raters a search reads
    recall: float  # that this gives, against reading them all
    nearest: SparseRows  # from a user to their neighbours, if stored: the similarity

    def __post_init__(self) -> None:
        freeze(self.bit_rows, self.bits)

    @cached_property
    def search(self) -> Search:
        votes, raters = self.votes, self.raters
        lengths = np.diff(votes.starts).clip(1).astype(np.float32)
        return (
            *(raters.starts, raters.targets, votes.starts, votes.targets),
            *(self.bit_rows, self.bits, lengths, self.reach, self.count),
        )

    def scratch(self, longest: int) -> Counts:
        """A zero for each user, for searches from histories of up to `longest` movies."""
        return np.zeros(WORD * self.bits.shape[1], np.uint16 if longest < 2**16 else np.uint32)

    def find(
        self, movies: Rows, row: int | None, count: int, erased: Rows = EMPTY_ROW[0]
    ) -> tuple[Rows, Floats]:
        """The other users with the highest |A ∩ B| / sqrt(|A| |B|) above 0, and those values."""
        user, scratch = -1 if row is None else row, self.scratch(len(movies))
        return find_nearest(self.search, movies.copy(), user, erased, count, scratch)

    def neighbors(self, user: UserContext) -> tuple[Rows, Floats]:
        """The user's neighbours, nearest first, and their similarities."""
        if user.as_built and user.row is not None and len((stored := self.nearest[user.row])[0]):
            return stored
        return self.find(user.movies, user.row, self.count, user.erased)

    def similar_users(self, user: UserContext, others: Mask, count: int) -> tuple[Rows, Floats]:
        """The nearest users, and then as many strangers from `others` as fill the list."""
        asked = user.movies, user.row, count, user.erased
        users, scores = self.find(*asked)
        if len(users) < count:  # Before calling anyone a stranger, look at everyone.
            users, scores = replace(self, reach=len(others)).find(*asked)
            strangers = np.flatnonzero(without(others, users))[: count - len(users)]
            users, scores = np.append(users, strangers), np.pad(scores, (0, len(strangers)))
        return users, scores


@compiled(nogil=True)
def find_nearest(
    search: Search, movies: Rows, user: int, erased: Rows, count: int, shared: Counts
) -> tuple[Rows, Floats]:
    """`UserCF.find`. It counts overlaps in `shared`, which is zero before and after."""
    rater_starts, raters, starts, rated, bit_rows, bits, lengths, reach, voters = search
    known, exact = movies[movies < len(bit_rows)], reach >= len(lengths)
    if exact:
        _count_all(rater_starts, raters, bit_rows, bits, known, shared)
    else:
        met = _count_some(rater_starts, raters, reach, known, shared)
    shared[erased] = 0
    if user >= 0:
        shared[user] = 0
    if exact:
        users = _contenders(shared, lengths, count)
        overlaps = shared[users]
        shared[:] = 0
    else:  # Overlaps were counted short, so count the likeliest again in full.
        users = _best(met, shared[met], lengths, SHORTLIST * max(count, voters))[0]
        shared[met] = 0
        mine, overlaps = np.zeros(len(bit_rows), np.bool_), np.zeros(len(users), shared.dtype)
        mine[known] = True
        for place, other in enumerate(users):
            overlap = 0
            for movie in rated[starts[other] : starts[other + 1]]:
                overlap += mine[np.uint32(movie)]
            overlaps[place] = overlap
    users, squares = _best(users, overlaps, lengths, count)
    return users, np.sqrt(squares / np.float32(max(len(movies), 1)))


@compiled(error_model="numpy")
def _square(overlap: int, length: float) -> np.float32:
    """Similarities stay squared until the end, so that equal fractions tie exactly."""
    return np.float32(overlap) * np.float32(overlap) / np.float32(length)


@compiled()
def _best(users: Rows, overlaps: Counts, lengths: Floats, count: int) -> tuple[Rows, Floats]:
    rows, squares, kept = np.empty(len(users), np.int32), np.empty(len(users), np.float32), 0
    for place, other in enumerate(users):
        rows[kept], squares[kept] = other, _square(overlaps[place], lengths[other])
        kept += overlaps[place] > 0
    return top_k(rows[:kept], squares[:kept], count) if kept else (rows[:0], squares[:0])


@compiled()
def _count_some(starts: Offsets, raters: Rows, reach: int, movies: Rows, shared: Counts) -> Rows:
    """Returns those that it met."""
    met, size = np.empty(min(len(shared), reach * len(movies)) + 1, np.int32), 0
    for movie in movies:
        for other in raters[starts[movie] : starts[movie + 1]][:reach]:
            met[np.uint32(size)] = other
            size += shared[np.uint32(other)] == 0
            shared[np.uint32(other)] += 1
    return met[:size]


@compiled()
def _count_all(
    starts: Offsets, raters: Rows, bit_rows: Rows, bits: Bits, movies: Rows, shared: Counts
) -> None:
    """Rows of bits are summed as a circuit would, which counts for hundreds of users at a time."""
    rows, used, width = np.zeros(len(movies) + 8, np.int32), 0, bits.shape[1]
    for movie in movies:
        if bit_rows[movie]:
            rows[used], used = bit_rows[movie], used + 1
        else:
            for other in raters[starts[movie] : starts[movie + 1]]:
                shared[np.uint32(other)] += 1
    depth = _bit_length(used)
    digits, carry = np.zeros((max(depth, 3), width), np.uint16), np.empty(width, np.uint16)
    ones, twos, fours = digits[0], digits[1], digits[2]
    for first in range(0, used, 8):
        a, b, c, d, e, f, g, h = rows[first : first + 8]
        for j in range(width):
            p, one = _add_bits(ones[j], bits[a, j], bits[b, j])
            q, one = _add_bits(one, bits[c, j], bits[d, j])
            r, two = _add_bits(twos[j], p, q)
            p, one = _add_bits(one, bits[e, j], bits[f, j])
            q, ones[j] = _add_bits(one, bits[g, j], bits[h, j])
            s, twos[j] = _add_bits(two, p, q)
            carry[j], fours[j] = _add_bits(fours[j], r, s)
        for digit in digits[3 : _bit_length(first + 8)]:
            for j in range(width):
                digit[j], carry[j] = digit[j] ^ carry[j], digit[j] & carry[j]
    for bit in range(WORD):
        own, mask = shared[bit * width : (bit + 1) * width], np.uint16(1 << bit)
        for level in range(depth):
            digit, worth = digits[level], np.uint32(1 << level)
            for j in range(width):
                own[j] += worth * (np.uint16(digit[j] & mask) != 0)


@compiled()
def _add_bits(a: np.uint16, b: np.uint16, c: np.uint16) -> tuple[np.uint16, np.uint16]:
    """The carries and the sums."""
    return np.uint16((a & b) | ((a ^ b) & c)), np.uint16(a ^ b ^ c)


@compiled()
def _bit_length(number: int) -> int:
    return math.frexp(float(number))[1]


@compiled(error_model="numpy")
def _contenders(shared: Counts, lengths: Floats, count: int) -> Rows:
    """A few users, among whom are the `count` nearest.

    Users are dealt into piles. `count` piles' best reach some value, so nobody below it can count.
    """
    piles = 8 * max(count, 1)
    tops = np.zeros(piles, np.float32)
    for first in range(0, len(lengths), piles):
        overlaps, own = shared[first : first + piles], lengths[first : first + piles]
        for j in range(len(own)):
            square = _square(overlaps[j], own[j])
            tops[j] = max(tops[j], square)
    bar = max(top_k(np.arange(piles, dtype=np.int32), tops, piles // 8)[1][-1], np.float32(1e-30))
    open_ = np.flatnonzero(tops >= bar)
    users, size = np.empty(len(open_) * (len(lengths) // piles + 1) + 1, np.int32), 0
    for pile in open_:
        for other in range(pile, len(lengths), piles):
            users[size] = other
            size += int(_square(shared[other], lengths[other]) >= bar)
    return users[:size]
