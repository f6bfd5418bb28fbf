"""One build, printing each stage's seconds as a line of JSON.

Takes a store, the epochs (0 for the default), and data or "simulated:RATINGS:USERS:MOVIES".
"""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed.building import WHOLE
from matinee.build import publish
from matinee.build.progress import Report
from matinee.core.settings import Settings
from matinee.data import load
from matinee.data.simulator import invented_movies, simulate
from matinee.store.store import Store


@contextmanager
def stage(name: str) -> Iterator[Report]:
    start = time.perf_counter()
    yield lambda _share, _note: None
    print(json.dumps([name, time.perf_counter() - start]), flush=True)


def main(store: str, epochs: str, data: str) -> None:
    if data.startswith("simulated:"):
        with stage("Simulating (not part of the build)"):
            ratings, users, movies = map(int, data.split(":")[1:])
            dataset = simulate(invented_movies(movies), users, ratings)
    else:
        with stage("Reading (not part of the build)"):
            dataset = load(data)
    with stage(WHOLE):
        # Forced, because a trial's few epochs may not pass the quality guard.
        publish.build(dataset, Store(Path(store)), Settings(int(epochs) or None), stage, force=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
