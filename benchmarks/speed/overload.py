"""What other callers get beside heavy batches, and how much is answered in a flood."""

import threading
import time
from operator import methodcaller as call
from pathlib import Path

import grpc
import psutil  # type: ignore[import-untyped]

from benchmarks.speed import building, load, report
from benchmarks.speed.calls import Calls, Draw
from benchmarks.speed.processes import LOAD_CORE, Server, matinee, pinned, serving
from matinee.client import requests
from matinee.v1.recommender_pb2_grpc import RecommenderStub

BATCHES, DEADLINE = 16, 6.0


def measure(store: Path, seconds: float) -> None:
    draw = Draw(building.model(store).dataset)
    returning = Calls(lambda: call("recommend", draw.reader()))
    history = Calls(lambda: call("recommend", history=draw.history()))
    report.targets("Overload")
    with pinned(LOAD_CORE), serving(matinee(store)) as server:
        for name, singles in (("stored", returning), ("live", history)):
            _beside_batches(server, draw, name, singles)
        for name, singles in (("stored", returning), ("live", history)):
            _flood(server, name, singles, seconds)


def _beside_batches(server: Server, draw: Draw, name: str, singles: Calls) -> None:
    users = [draw.reader() for _ in range(1000)]
    heavy, process = (
        requests.batch_recommend(users, 20, explain=True, diversity=0.5),
        psutil.Process(server.pid),
    )
    with grpc.insecure_channel(server.target) as channel:
        batches = [
            RecommenderStub(channel).BatchRecommend.future(heavy, DEADLINE) for _ in range(BATCHES)
        ]
        result = singles.run(server, DEADLINE - 0.5, 1)
        for batch in batches:
            batch.exception()
        began = time.perf_counter()
        while process.cpu_percent(0.1) > 15:
            pass
    work = f"Beside {BATCHES} heavy batches, {name} lists"
    report.at_most(f"{work}: p99 ({result.failed} failed)", result.millis(0.99), 100, " ms")
    report.at_most("From their deadline until idle", time.perf_counter() - began, 1, " s")


def _flood(server: Server, name: str, singles: Calls, seconds: float) -> None:
    process, stop = psutil.Process(server.pid), threading.Event()
    best = max(singles.run(server, 2, each).per_second for each in (load.IN_FLIGHT, 100))
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not stop.wait(0.1):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        result = singles.run(server, seconds, 100, 100)
    finally:
        stop.set()
    work = f"10,000 calls in flight, {name} lists"
    report.at_least(
        f"{work}: share of the best rate ({result.failed:,} shed)",
        100 * result.per_second / best,
        50,
        "%",
    )
    report.at_most(f"{work}: growth in memory", (max(sizes) - sizes[0]) / 1e6, 300, " MB")
