"""Going through held-out ratings in order of time, as a server would meet them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from matinee.build.evaluation import metrics
from matinee.build.evaluation.protocols import Protocol
from matinee.core.arrays import Mask, Rows
from matinee.core.dataset import Dataset
from matinee.core.events import as_events
from matinee.core.writes import Activity, Write
from matinee.models.model import Model
from matinee.models.reports import Metric
from matinee.online.live_model import LiveModel
from matinee.ranking.query import Query, Strategy

FIRST_VISITS = f"{Protocol.REPLAY}, first visits"
STRATEGIES = Strategy.DEFAULT, Strategy.POPULAR, Strategy.TRENDING


class Visit(NamedTuple):
    user_id: str
    time: float
    movie: int  # that they were about to like
    first: bool  # It is their first event of all.


def in_order(dataset: Dataset, held_out: Mask) -> Rows:
    places = np.flatnonzero(held_out)
    return places[np.argsort(dataset.ratings.times[places], kind="stable")]


def visits(live: LiveModel, dataset: Dataset, places: Rows, asked: Mask) -> Iterator[Visit]:
    """Stops before each rating at `places` that is `asked`, with all earlier ones applied."""
    ratings, waiting = dataset.ratings, list[Write]()
    for place in places.tolist():
        row, movie, time = (
            ratings.users.item(place),
            ratings.movies.item(place),
            ratings.times.item(place),
        )
        user_id, events = dataset.users.ids[row], dataset.events.of(row)
        if asked[place]:
            live.apply(waiting)
            live.state.refresh()
            waiting = []
            yield Visit(user_id, time, movie, place == ratings.starts[row])
        own = as_events(events[events["movie"] == movie], dataset.movies.ids)
        waiting.append(Activity(user_id, own, dataset.scale, time))


def measure_replay(
    model: Model, dataset: Dataset, held_out: Mask, strategies: Sequence[Strategy] = STRATEGIES
) -> list[Metric]:
    """Before each held-out like, ask for a list. `model` has seen none of `held_out`."""
    live, ids = LiveModel(model), dataset.movies.ids
    lists: dict[Strategy, list[list[str]]] = {strategy: [] for strategy in strategies}
    asked = []
    for visit in visits(live, dataset, in_order(dataset, held_out), dataset.ratings.liked):
        asked.append(visit)
        for strategy, own in lists.items():
            page = live.recommender.recommend(
                Query(visit.user_id, strategy=strategy, as_of=visit.time)
            )
            own.append([ids[movie] for movie in page.movies])
    firsts, measured = [place for place, visit in enumerate(asked) if visit.first], []
    for name, places in ((Protocol.REPLAY.value, range(len(asked))), (FIRST_VISITS, firsts)):
        relevant = [{ids[asked[place].movie]} for place in places]
        for strategy, own in lists.items() if places else ():
            chosen = [own[place] for place in places]
            measured += metrics.of_lists(name, strategy.label, chosen, relevant, len(ids))
    return measured
