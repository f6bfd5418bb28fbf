"""The log that a service with no star ratings would have kept of the same viewers."""

import numpy as np
import pandas as pd

from matinee.core.arrays import Floats, Mask, Rows, Times
from matinee.core.dataset import Dataset

# Chances, for a movie that the viewer would give from one to five stars.
_FINISH = np.array([0.05, 0.15, 0.45, 0.8, 0.95])
_THUMB = np.array([0.3, 0.12, 0.0, 0.08, 0.25])
_REWATCH = np.array([0.0, 0.0, 0.0, 0.05, 0.25])
_CLICK_FIRST, _SAVE_ONLY = 0.5, 0.04
# For each of the viewer's own movies, how many others the home page shows, and what comes of them.
_SHOWN, _IDLE_CLICK, _AUTOPLAY = 2, 0.15, 0.1
_MINUTE, _DAY = 60, 86_400


def play_log(dataset: Dataset, seed: int = 0) -> pd.DataFrame:
    """About four events for each rating, in order of time. The ratings must have times.

    The better a viewer would rate a movie, the further they play it, and the likelier they are to
    play it again or give it a thumb up. The home page also shows movies at random, popular ones
    most. A few of those are clicked on, or start by themselves and are soon stopped.
    """
    rng, ratings = np.random.default_rng(seed), dataset.ratings
    size, level = len(ratings), ratings.stars.round().astype(int) - 1
    own = ratings.users, ratings.movies, ratings.times

    def drawn(chances: Floats | float) -> Mask:
        return rng.random(size) < chances

    saved = drawn(_SAVE_ONLY) & (level >= 2)
    finished = drawn(_FINISH[level]) & ~saved
    progress = np.where(finished, rng.uniform(0.92, 1, size), 0.9 * rng.beta(1 + level / 2, 3))
    thumbed = drawn(_THUMB[level]) & ~saved
    again = rng.uniform(2, 30, size) * _DAY
    rewatched = drawn(_REWATCH[level]) & finished & (ratings.times + again < ratings.times.max())
    parts = [
        _events("click", *own, drawn(_CLICK_FIRST), -10),
        _events("save", *own, saved),
        _events("play", *own, ~saved, 0, progress),
        _events("like", *own, thumbed & (level > 2), 5),
        _events("dislike", *own, thumbed & (level < 2), 5),
        _events("play", *own, rewatched, again, np.ones(size)),
    ]
    appeal = np.sqrt(dataset.rating_counts + 1.0)
    for _ in range(_SHOWN):
        movies = rng.choice(len(appeal), size, p=appeal / appeal.sum())
        shown = ratings.users, movies, ratings.times - rng.uniform(20, _MINUTE, size)
        parts += (
            _events("impression", *shown, np.ones(size, bool)),
            _events("click", *shown, drawn(_IDLE_CLICK), 2),
            _events("play", *shown, drawn(_AUTOPLAY), 4, rng.uniform(0, 0.08, size)),
        )
    log = pd.concat(parts).sort_values("time", kind="stable", ignore_index=True)
    for column, ids in (("user_id", dataset.users.ids), ("movie_id", dataset.movies.ids)):
        log[column] = pd.array(ids, dtype="str").take(log[column].to_numpy())
    return log


def _events(
    kind: str,
    users: Rows,
    movies: Rows,
    times: Times,
    chosen: Mask,
    delay: Times | float = 0,
    progress: Floats | None = None,
) -> pd.DataFrame:
    columns = {
        "user_id": users[chosen],
        "movie_id": movies[chosen],
        "event": kind,
        "progress": np.nan if progress is None else progress[chosen].round(3),
        "time": (times + delay)[chosen].round(),
    }
    return pd.DataFrame(columns)
