"""Counts for Prometheus, in memory that the workers share, with a row for each.

Any worker can answer for all, and a replaced worker carries on its row. prometheus_client's own
counters take a lock for each count, so it only writes the page.
"""

import ctypes
import time
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from multiprocessing.sharedctypes import RawArray

from grpc import StatusCode
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from matinee.index.live import Follower
from matinee.server.rpcs import RPCS, Rpc

BOUNDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

# A row holds, for each RPC, its codes, its buckets and its seconds; and then the rest.
_BUCKETS = len(StatusCode)
_SECONDS = _BUCKETS + len(BOUNDS) + 1
_EACH = _SECONDS + 1
_LISTS = len(RPCS) * _EACH  # unpersonalised, then personalised
_BUILT, _CAUGHT_UP, _PENDING, _ROW = range(_LISTS + 2, _LISTS + 6)


class Meter:
    """One worker's pen. It takes no lock: Python never switches threads within an addition."""

    def __init__(self, table: "ctypes.Array[ctypes.c_double]", worker: int) -> None:
        self._table, self._worker = table, worker
        self._row = memoryview(table).cast("B").cast("d")[worker * _ROW :]

    def __reduce__(self) -> tuple[type["Meter"], tuple[object, int]]:
        return Meter, (self._table, self._worker)

    def called(self, rpc: Rpc, code: int, seconds: float) -> None:
        row, start = self._row, rpc.number * _EACH
        row[start + code] += 1
        row[start + _BUCKETS + bisect_left(BOUNDS, seconds)] += 1
        row[start + _SECONDS] += seconds

    def listed(self, *, personalized: bool) -> None:
        self._row[_LISTS + personalized] += 1

    def followed(self, follower: Follower) -> None:
        snapshot = follower.snapshot(fresh=False)
        self._row[_CAUGHT_UP], self._row[_PENDING] = follower.caught_up, snapshot.pending
        self._row[_BUILT] = snapshot.manifest.build_time

    def collect(self) -> Iterator[Metric]:
        """Counts are sums over the workers, and each gauge is the worst worker's."""
        rows = [self._table[start : start + _ROW] for start in range(0, len(self._table), _ROW)]
        totals = [sum(column) for column in zip(*rows, strict=True)]
        calls = CounterMetricFamily("matinee_calls", "Calls that ended.", labels=["rpc", "code"])
        seconds = HistogramMetricFamily(
            "matinee_call_seconds", "From a call's arrival to its answer.", labels=["rpc"]
        )
        for rpc in RPCS:
            own = totals[rpc.number * _EACH :]
            for code in StatusCode:
                if (count := own[code.value[0]]) or code is StatusCode.OK:
                    calls.add_metric([rpc.name, code.name], count)
            edges = [*map(str, map(float, BOUNDS)), "+Inf"]
            buckets = zip(edges, accumulate(own[_BUCKETS:_SECONDS]), strict=True)
            seconds.add_metric([rpc.name], list(buckets), own[_SECONDS])
        lists = CounterMetricFamily("matinee_lists", "Lists recommended.", labels=["personalized"])
        for place, label in enumerate(["false", "true"]):
            lists.add_metric([label], totals[_LISTS + place])
        yield from (calls, seconds, lists)

        now, started = time.time(), [row for row in rows if row[_BUILT]]
        yield GaugeMetricFamily(
            "matinee_model_age_seconds",
            "Since the version being served was built.",
            max(now - row[_BUILT] for row in started),
        )
        yield GaugeMetricFamily(
            "matinee_log_lag_seconds",
            "Since every event in the log was last known to be applied.",
            max(now - row[_CAUGHT_UP] for row in started),
        )
        yield GaugeMetricFamily(
            "matinee_pending_events",
            "Events since the build.",
            max(row[_PENDING] for row in started),
        )


def meters(workers: int) -> list[Meter]:
    table = RawArray(ctypes.c_double, workers * _ROW)
    return [Meter(table, worker) for worker in range(workers)]
