"""Searching a million titles, in this process, so that no model need be built for them."""

import random
import time
from collections.abc import Callable

import numpy as np

from benchmarks.speed import report
from benchmarks.speed.load import Result
from matinee.core.title_index import TitleIndex
from matinee.core.title_search import TitleSearch
from matinee.data.simulator import invented_movies
from matinee.ranking.search import best_matches

TITLES, QUERIES, GOAL = 1_000_000, 300, 20  # The goal is in milliseconds.
KINDS: dict[str, Callable[[str], str]] = {
    "A whole title": lambda title: title,
    "Two common words": lambda title: " ".join(title.split()[:2]),
    "One common word": lambda title: title.split()[0],
    "One letter": lambda title: title[0],
    "A title with a letter missing": lambda title: title[:2] + title[3:],
    "The same, with no year": lambda title: title[:2] + title[3:-7],
}


def measure(scale: float) -> None:
    movies, began = invented_movies(round(scale * TITLES)), time.perf_counter()
    search = TitleSearch((TitleIndex.of(zip(movies.titles, movies.years.tolist(), strict=True)),))
    report.text(f"{len(movies.ids):,} titles were indexed in {time.perf_counter() - began:.0f} s.")
    allowed, counts = (
        np.ones(len(movies.ids), bool),
        np.random.default_rng(0).zipf(2, len(movies.ids)),
    )

    def seconds(query: str) -> float:
        start = time.perf_counter()
        best_matches(search.scores(query, slice(None), allowed), counts, 10)
        return time.perf_counter() - start

    seconds("a misspelt title")  # to warm up
    report.targets(f"{QUERIES} searches of each kind")
    for name, typed in KINDS.items():
        titles = random.Random(name).choices(movies.titles, k=QUERIES)
        result = Result(latencies=[seconds(typed(title)) for title in titles])
        report.at_most(
            f"{name}: p99 (p50 {result.millis(0.5):.1f} ms)", result.millis(0.99), GOAL, " ms"
        )
