"""Continue watching: what a user began and did not finish."""

import numpy as np

from matinee.core.aggregation import FINISHED
from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.events import Kind, Records
from matinee.core.scale import DISLIKED
from matinee.core.user import UserContext
from matinee.index.sparse import EMPTY_ROW
from matinee.ranking.query import Reason

BEGUN = np.float32(0.03).item()  # progress. Less is a preview, or a play by mistake.
_PLAY, _FINISHED = Kind.PLAY.value, FINISHED.item()


class Unfinished:
    """An `Order`, with the latest first. Scores are 1 over the place."""

    def __init__(self, user: UserContext, events: Records, finished: list[int]) -> None:
        """`finished` are more such movies, besides those that the events show."""
        plays = events[events["kind"] == _PLAY][::-1].tolist()
        done = {movie for movie, _, progress, _ in plays if not progress < _FINISHED}  # or NaN
        if len(done) < len(plays):
            done.update(finished, user.movies[user.stars <= DISLIKED].tolist())
        self._furthest: dict[int, float] = {}
        for movie, _, progress, _ in plays:
            if movie not in done:
                self._furthest[movie] = max(progress, self._furthest.get(movie, 0))

    def __call__(self, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        begun = [movie for movie, reached in self._furthest.items() if reached >= BEGUN]
        if not begun:
            return EMPTY_ROW
        places = np.flatnonzero(allowed[begun])[:count]
        return np.array(begun, np.int32)[places], (1 / (1 + places)).astype(np.float32)

    def reason(self, movie: int) -> Reason:
        return Reason(f"you watched {self._furthest[movie]:.0%}")
