"""Simulated data that is large in one direction: ratings, users or titles."""

import time
from operator import methodcaller as call
from pathlib import Path
from typing import NamedTuple

from benchmarks.speed import building, exact, report
from benchmarks.speed.building import Built, Shape
from benchmarks.speed.calls import Calls, Draw
from benchmarks.speed.processes import LOAD_CORE, matinee, pinned, serving
from matinee.client import Client

RATINGS = Shape(25_000_000, 160_000, 60_000)
USERS = Shape(10_000_000, 1_000_000, 20_000)
TITLES = Shape(2_000_000, 20_000, 1_000_000)


class Plan(NamedTuple):
    folder: Path  # for the stores
    scale: float
    epochs: int | None


def ratings(plan: Plan, sizes: list[str]) -> None:
    full = RATINGS.scaled(plan.scale)
    built, growth = _pair(plan, {"tenth": full.scaled(0.1), "full": full}, sizes)
    if "full" in sizes:
        report.targets("Targets for many ratings")
        report.at_most("The build's time", built.whole.seconds / 60, 30, " min")
        report.at_most("The build's memory", built.whole.gigabytes, 8, " GB")
        if growth:
            report.at_most("Time over that of a tenth", growth, 12, "x")


def users(plan: Plan, sizes: list[str], sample: int) -> None:
    full = USERS.scaled(plan.scale)
    tenth = full.scaled(0.1)._replace(movies=full.movies)
    built, growth = _pair(plan, {"tenth": tenth, "full": full}, sizes)
    if growth:
        report.text(f"Ten times the users took {growth:.1f}x as long: linear is 10, quadratic 100.")
    with serving(matinee(built.store)) as server, Client(server.target) as client:
        model = building.model(built.store)
        report.targets(f"Targets for {len(model.dataset.users.ids):,} users")
        exact.neighbors(model, client, sample)


def titles(plan: Plan, sample: int, seconds: float) -> None:
    store = building.simulated(TITLES.scaled(plan.scale), plan.folder, plan.epochs).store
    model = building.model(store)
    draw, recent = Draw(model.dataset), {"attribute": "year", "min": 2010}
    works = {
        "SimilarItems": Calls(lambda: call("similar_items", draw.movie()), 20_000),
        "SimilarItems, common genre": Calls(
            lambda: call("similar_items", draw.movie(), genres=draw.genre())
        ),
        "SimilarItems, common condition": Calls(
            lambda: call("similar_items", draw.movie(), conditions=recent)
        ),
        "Recommend, 20-film history": Calls(lambda: call("recommend", history=draw.history())),
        "The same, common genre": Calls(
            lambda: call("recommend", history=draw.history(), genres=draw.genre())
        ),
        "The same, common condition": Calls(
            lambda: call("recommend", history=draw.history(), conditions=recent)
        ),
    }
    began = time.perf_counter()
    with serving(matinee(store)) as server, Client(server.target) as client:
        report.text(f"The server was ready in {time.perf_counter() - began:.1f} s.")
        report.targets(f"Targets for {len(model.dataset.movies.ids):,} titles, one call in flight")
        failed = 0
        with pinned(LOAD_CORE):
            for name, calls in works.items():
                calls.run(server, seconds / 5, 1)  # to warm up
                result = calls.run(server, seconds, 1)
                failed += result.failed
                detail = f"{len(result.latencies):,} calls, p50 {result.millis(0.5):.2f} ms"
                report.at_most(f"{name}: p99 ({detail})", result.millis(0.99), 5, " ms")
        report.at_most("Failed calls", failed, 0)
        exact.titles(model, client, sample)


def _pair(plan: Plan, shapes: dict[str, Shape], sizes: list[str]) -> tuple[Built, float | None]:
    """The largest build asked for, and the full one's time over the tenth's if both are known."""
    builds = [
        building.simulated(shape, plan.folder, plan.epochs)
        for size, shape in shapes.items()
        if size in sizes
    ]
    tenth, full = (building.kept(shape, plan.folder, plan.epochs) for shape in shapes.values())
    return builds[-1], full[-1].seconds / tenth[-1].seconds if tenth and full else None
