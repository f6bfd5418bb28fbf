"""What `explain` and `diversity` add to a live call, in this process and with no gRPC."""

import time
from pathlib import Path
from statistics import median
from typing import Any

from threadpoolctl import threadpool_limits

from benchmarks.speed import building, report
from benchmarks.speed.calls import Draw
from matinee.core.events import Event
from matinee.online.live_model import LiveModel
from matinee.ranking.query import Query

CALLS, GOAL = 300, 2
OPTIONS: dict[str, dict[str, Any]] = {
    "`explain`": {"explain": True},
    "`diversity` of 0.5": {"diversity": 0.5},
    "`diversity` of 1": {"diversity": 1.0},
}


def measure(draw: Draw, store: Path, rounds: int) -> None:
    recommender = LiveModel(building.model(store)).recommender
    histories = [[Event.rating(*each) for each in draw.history().items()] for _ in range(CALLS)]

    def seconds(**options: Any) -> float:  # noqa: ANN401
        start = time.perf_counter()
        for history in histories:
            recommender.recommend(Query(history=history, **options))
        return time.perf_counter() - start

    recommender.warm()
    report.targets("In process, from a 20-film history")
    with threadpool_limits(1, "blas"):
        for name, options in OPTIONS.items():
            ratio = median(seconds(**options) / seconds() for _ in range(rounds))
            report.at_most(f"{name}: time over a plain call's", ratio, GOAL, "x")
