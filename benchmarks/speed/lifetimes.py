"""What whole processes cost: a server's start, a command, and a second worker."""

import math
import time
from operator import methodcaller as call
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.speed import load, processes, report
from benchmarks.speed.calls import Calls, Draw
from benchmarks.speed.processes import BenchmarkError
from benchmarks.speed.surfaces import through_cli

CONNECTIONS = 8  # a connection stays with one worker, so it takes several to reach both


class Life(NamedTuple):
    start: float  # seconds to the first answer
    cpu: float  # microseconds a call
    lone_cpu: float  # the same over one connection, so that the worker has the core to itself
    pss: float  # MB, of all its processes
    model_pss: float  # MB, of what they map from the store
    failed: float


def measure(draw: Draw, store: Path, seconds: float, rounds: int) -> None:
    returning = Calls(lambda: call("recommend", draw.reader()))
    live = Calls(lambda: call("recommend", history=draw.history()))
    lives = [[_life(store, n, returning, live, seconds) for n in (1, 2)] for _ in range(rounds)]
    one, two = (Life(*map(median, zip(*own, strict=True))) for own in zip(*lives, strict=True))
    with processes.serving(processes.matinee(store)) as server:
        cli = through_cli(server, lambda: ["recommend", draw.reader()], 3 * rounds)

    report.table(
        f"Workers, all on one core: medians of {rounds} starts",
        *("Workers", "First answer (s)", "CPU a call (µs)", "Over one connection (µs)"),
        *("PSS (MB)", "Store's pages (MB)"),
    )
    report.row(1, *one[:5])
    report.row(2, *two[:5])
    report.row("Ratio", *map(report.ratio, two[:5], one[:5], strict=True))
    report.targets("Process targets")
    report.at_most("`matinee recommend`", median(cli.latencies or [math.nan]), 0.4, " s")
    report.at_most("Server start to first answer", one.start, 3, " s")
    report.at_most("Two workers: CPU a call over one's", two.cpu / one.cpu, 1, "x")
    report.at_most("The same, with one of them idle", two.lone_cpu / one.lone_cpu, 1, "x")
    failed = cli.failed + sum(life.failed for pair in lives for life in pair)
    report.at_most("Failed calls", failed, 0)


def _life(store: Path, workers: int, returning: Calls, live: Calls, seconds: float) -> Life:
    began = time.perf_counter()
    with processes.serving(processes.matinee(store, workers=workers)) as server:
        first = load.run(server, returning.rpc, [next(returning.bodies)], seconds)
        start = time.perf_counter() - began
        if first.failed:
            raise BenchmarkError("the server's first call failed")
        family = processes.family(server.pid)

        def cpu() -> float:
            return float(sum(sum(member.cpu_times()[:2]) for member in family))

        in_flight = load.IN_FLIGHT // CONNECTIONS
        # Live calls read most of the model, and only pages that were read count towards PSS.
        warming = live.run(server, seconds / 2, in_flight, CONNECTIONS)
        failed, spent = warming.failed, []
        for connections in (CONNECTIONS, 1):
            before = cpu()
            result = returning.run(server, seconds, load.IN_FLIGHT // connections, connections)
            spent.append(report.ratio(1e6 * (cpu() - before), len(result.latencies)))
            failed += result.failed
        maps = [each for member in family for each in member.memory_maps()]
    pss = sum(each.pss for each in maps)
    model_pss = sum(each.pss for each in maps if Path(each.path).is_relative_to(store))
    return Life(start, spent[0], spent[1], pss / 1e6, model_pss / 1e6, failed)
