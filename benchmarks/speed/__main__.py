"""Measure Matinee's speed against its targets, and print Markdown. It needs Linux."""

import argparse
import math
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import catalog, events, large, overload, report, search, serving
from benchmarks.speed.processes import BenchmarkError
from matinee.core.errors import MatineeError

SIZES = ["tenth", "full"]


def positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < (value := kind(text)) < math.inf:
            raise ValueError(text)
        return value

    return positive_number


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parts = parser.add_subparsers(dest="part", required=True)
    serve = parts.add_parser("serving", help="every RPC, beside the peer and the limit")
    ratings = parts.add_parser("ratings", help="build from 25 million ratings")
    users = parts.add_parser("users", help="build for a million users, and check the neighbours")
    titles = parts.add_parser("titles", help="build and serve a million titles")
    logs = parts.add_parser("events", help="import a million events, and read 100 million")
    movies = parts.add_parser("catalog", help="sync 100,000 titles with plots, and add to them")
    lookups = parts.add_parser("search", help="search a million titles")
    flood = parts.add_parser("overload", help="heavy batches, and a flood of calls")
    flood.add_argument("store", type=Path)
    count, amount = positive(int), positive(float)

    serve.add_argument("data", nargs="?", help="what to build from, as `matinee build` takes it")
    serve.add_argument("--store", type=Path, help="serve a copy of this store, and build nothing")
    serve.add_argument("--rounds", type=count, default=5, help="for the targets")
    for part, seconds in ((serve, 1), (titles, 10), (flood, 15)):
        part.add_argument("--seconds", type=amount, default=seconds, help="of each burst of load")
    for part in (serve, ratings, users, titles):
        part.add_argument("--epochs", type=count, help="the most to train for, for a quick trial")
    for part in (ratings, users, titles):
        part.add_argument("--scale", type=amount, default=1, help="multiplies every size")
        part.add_argument("--keep", type=Path, help="keep stores here, and reuse those that are")
    for part in (logs, movies, lookups):
        part.add_argument("--scale", type=amount, default=1, help="multiplies every size")
    logs.add_argument("--only", choices=["importing", "reading"])
    for part in (ratings, users):
        part.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    for part in (users, titles):
        part.add_argument("--sample", type=count, default=200, help="queries to check exactly")
    options = parser.parse_args()
    if options.part == "serving" and not (options.data or options.store):
        serve.error("name the data, or a --store")
    return options


def main() -> None:
    options = arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    print(f"# Speed: {options.part}\n\n{report.hardware()}", flush=True)
    if options.part == "serving":
        serving.measure(
            options.data, options.store, options.epochs, options.seconds, options.rounds
        )
        return
    if options.part == "events":
        with TemporaryDirectory() as scratch:
            for measure in (events.importing, events.reading):
                if options.only in (None, measure.__name__):
                    measure(Path(scratch), options.scale)
        return
    if options.part == "overload":
        overload.measure(options.store.resolve(), options.seconds)
        return
    if options.part == "search":
        search.measure(options.scale)
        return
    if options.part == "catalog":
        with TemporaryDirectory() as scratch:
            catalog.measure(Path(scratch), options.scale)
        return
    if options.scale != 1 or options.epochs:
        report.text("A trial: the targets are for the full sizes and the default epochs.")
    with TemporaryDirectory() as scratch:
        plan = large.Plan(Path(options.keep or scratch).resolve(), options.scale, options.epochs)
        plan.folder.mkdir(parents=True, exist_ok=True)
        if options.part == "ratings":
            large.ratings(plan, options.sizes)
        elif options.part == "users":
            large.users(plan, options.sizes, options.sample)
        else:
            large.titles(plan, options.sample, options.seconds)


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, MatineeError) as error:
        sys.exit(f"error: {error}")
