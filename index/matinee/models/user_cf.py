"""User-based collaborative filtering."""

from dataclasses import dataclass, replace

import numpy as np

from matinee.core.arrays import Floats, Mask, Offsets, Rows, without
from matinee.core.compiled import compiled
from matinee.core.user import UserContext
from matinee.index.sparse import EMPTY_ROW, SparseRows
from matinee.index.top_k import top_k

SHORTLIST = 4  # times as many candidates as are asked for, where the search is approximate


@dataclass(frozen=True)
class UserCF:
    count: int  # how many neighbours vote
    votes: SparseRows  # from a user to each of their movies: log(stars)
    raters: SparseRows  # from a movie to those who rated it, the least active first; no weights
    reach: int  # how many of a movie's raters a search reads
    recall: float  # that this gives, against reading them all
    nearest: SparseRows  # from a user to their neighbours, if stored: the similarity

    def find(
        self,
        movies: Rows,
        row: int | None,
        count: int,
        erased: Rows = EMPTY_ROW[0],
        scratch: Rows | None = None,
    ) -> tuple[Rows, Floats]:
        """The other users with the highest |A ∩ B| / sqrt(|A| |B|) above 0, and those values.

        `scratch` is an int32 zero for each user, and is left so.
        """
        votes, raters = self.votes, self.raters
        return _find(
            *(raters.starts, raters.targets, votes.starts, votes.targets, self.reach),
            *(
                movies.copy(),
                -1 if row is None else row,
                erased,
                count,
                SHORTLIST * max(count, self.count),
            ),
            np.zeros(len(votes), np.int32) if scratch is None else scratch,
        )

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
def _find(
    rater_starts: Offsets,
    raters: Rows,
    starts: Offsets,
    rated: Rows,
    reach: int,
    movies: Rows,
    user: int,
    erased: Rows,
    count: int,
    shortlist: int,
    shared: Rows,
) -> tuple[Rows, Floats]:
    met, size, exact = np.empty(len(shared) + 1, np.int32), 0, True
    for movie in movies:
        if movie + 1 < len(rater_starts):
            own = raters[rater_starts[movie] : rater_starts[movie + 1]]
            exact &= len(own) <= reach
            for other in own[:reach]:
                met[np.uint32(size)] = other
                size += shared[np.uint32(other)] == 0
                shared[np.uint32(other)] += 1

    for other in erased:
        shared[other] = 0
    # Similarities stay squared until the end, so that equal fractions tie exactly.
    squares, kept = np.empty(size, np.float32), 0
    for place in range(size):
        other = met[place]
        met[kept] = other
        squares[kept] = np.float32(shared[other]) ** 2 / np.float32(
            starts[other + 1] - starts[other]
        )
        kept += other != user and shared[other] > 0
        shared[other] = 0
    users, squares = top_k(met[:kept], squares[:kept], count if exact else shortlist)
    if not exact:  # Some overlaps were counted short, so count the likeliest again in full.
        mine = np.zeros(len(rater_starts), np.bool_)
        for movie in movies:
            mine[min(movie, len(mine) - 1)] = True
        for place, other in enumerate(users):
            overlap = 0
            for movie in rated[starts[other] : starts[other + 1]]:
                overlap += mine[movie]
            squares[place] = np.float32(overlap) ** 2 / np.float32(
                starts[other + 1] - starts[other]
            )
        users, squares = top_k(users, squares, count)
    for place in range(len(squares)):
        squares[place] = np.sqrt(squares[place] / np.float32(len(movies)))
    return users, squares
