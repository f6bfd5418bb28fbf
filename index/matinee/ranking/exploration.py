"""A fair trial for new titles: every tenth place, for the users whom one suits.

A title suits a user who loved the movies nearest to it, or who is like those who have liked it. The
better it does, the less that takes. The trial ends once there is enough evidence, good or bad.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from matinee.core.aggregation import DAY, Evidence
from matinee.core.arrays import Codes, Floats, Mask, Offsets, Rows, normalize, offsets, without
from matinee.core.catalog import Catalog
from matinee.core.compiled import compiled
from matinee.core.scale import DISLIKED, LIKED
from matinee.index.sparse import EMPTY_ROW
from matinee.index.tables import Table
from matinee.models.model import Model
from matinee.ranking.dislikes import penalty
from matinee.ranking.live_trends import Viewer

EVERY = 10  # places
DURATION = 14 * DAY
MAX_VIEWERS = 100  # from which the trends and the models can speak for a title
MAX_TRIALS = 200
NEIGHBORS, FALLOFF = 20, 0.04  # A neighbour counts e times less for each such step in cosine.
NEEDED = 0.9  # of a user's fit, where a love for the nearest movie gives 1
FANS_WEIGHT = 4.0
PRIOR_VIEWERS = 5  # of usual taste, that a title starts with
PLAY_RATE, PRIOR_PLAYS = 0.01, 2  # Shown to many more than this rate explains, it is being ignored.
MIN_PROMISE, MAX_PROMISE = 0.5, 3.0


class Reception(NamedTuple):
    """For each of some movies, in accounts."""

    viewers: Floats
    likes: Floats
    shown: Floats


def promise(reception: Reception, usual_liking: float) -> Floats:
    """1 with no evidence. It is 0 where the trial is over."""
    viewers, likes, shown = reception
    liking = (likes / usual_liking + PRIOR_VIEWERS) / (viewers + PRIOR_VIEWERS)
    played = np.minimum((viewers + PRIOR_PLAYS) / (PLAY_RATE * shown + PRIOR_PLAYS), 1)
    value = np.minimum(liking**2 * played, MAX_PROMISE)
    return np.where((value >= MIN_PROMISE) & (viewers < MAX_VIEWERS), value, 0)


def neighbors(model: Model, catalog: Catalog, movie: int) -> tuple[Rows, Floats]:
    """The well-known movies nearest to a new one, and what a love for each counts for."""
    index, listing = model.item_embeddings, catalog[movie]
    if catalog.genres and not (listing.genres or listing.attributes):
        return EMPTY_ROW  # Nothing says whom it would suit.
    query = normalize(index[movie])
    rows, cosines = index.search(query, without(model.item_stats.trusted, [movie]), NEIGHBORS)
    return rows, np.exp((cosines - cosines.max(initial=-1)) / FALLOFF)


class Trials:
    """The titles that are on trial. Never changes."""

    def __init__(
        self,
        model: Model,
        movies: Rows,
        promises: Floats,
        near: list[tuple[Rows, Floats]],
        fans: Floats,
    ) -> None:
        self.movies = movies
        # Turned round, from each neighbour to its trials. Any event of a title rules that one out.
        sources = np.concatenate([movies, *(rows for rows, _ in near)])
        weights = np.concatenate([np.full(len(movies), np.nan), *(own for _, own in near)])
        numbers = np.arange(len(movies), dtype=np.int32)
        targets = np.append(numbers, np.repeat(numbers, [len(rows) for rows, _ in near]))
        order = np.argsort(sources, kind="stable")
        self._table = (
            movies,
            promises.astype(np.float32),
            FANS_WEIGHT * fans,
            offsets(sources, 0).astype(np.int32),
            targets[order],
            weights[order].astype(np.float32),
            model.item_embeddings.arrays,
        )

    def suited_to(self, viewer: Viewer, allowed: Mask) -> list[int]:
        """The best first."""
        return list(_suited(*viewer, allowed, *self._table).tolist())  # type: ignore[arg-type]


def trial_places(served: list[int], count: int, promoted: Collection[int] = ()) -> list[int]:
    """Those of a page that will be tenth places of the whole list, once the `promoted` are in."""
    tenths = range(EVERY - 1 - len(served) % EVERY, count, EVERY)
    return [each - sum(own < each for own in promoted) for each in tenths if each not in promoted]


def with_trials(
    movies: Rows, scores: Floats, trials: list[int], served: list[int], places: list[int]
) -> tuple[Rows, Floats, list[int]]:
    """A page with these in the `places`, and those that it took.

    The scores keep their places, so that they never rise.
    """
    page, placed = movies.tolist(), []
    for place in places:
        trials = [each for each in trials if each not in served and each not in page[: place + 1]]
        if trials and place < len(movies):
            page[place:] = [trials[0], *(each for each in page[place:] if each != trials[0])]
            placed.append(trials[0])
    return np.array(page[: len(movies)], np.int32), scores, placed


@compiled()
def _suited(
    history: Rows,
    stars: Floats,
    evidence: Codes,
    embedding: Floats,
    allowed: Mask,
    movies: Rows,
    promises: Floats,
    fans: Floats,
    starts: Offsets,
    trials: Rows,
    weights: Floats,
    embeddings: Table,
) -> Rows:
    fits = np.zeros(len(movies), np.float32)
    for place, movie in enumerate(history):
        if movie + 1 < len(starts):
            for entry in range(starts[movie], starts[movie + 1]):
                fits[trials[entry]] += weights[entry] * _love(stars[place], evidence[place])
    found, size = np.empty(len(movies), np.int32), 0
    for trial, movie in enumerate(movies):
        if fans[trial, 0]:
            fits[trial] += (fans[trial] * embedding).sum()
        fits[trial] *= promises[trial]
        if fits[trial] >= NEEDED and movie < len(allowed) and allowed[movie]:
            found[size] = trial
            size += penalty(movie, history, stars, embeddings) == 0
    return movies[found[:size][np.argsort(-fits[found[:size]], kind="mergesort")]]


@compiled()
def _love(stars: float, evidence: int) -> float:
    if stars <= DISLIKED:
        return -1.0
    if stars < LIKED:
        return 0.0 if evidence == Evidence.RATED.value else 0.25
    # To finish a movie is the most that many services ever hear.
    return 0.5 if evidence == Evidence.RATED.value and stars < 4.5 else 1.0
