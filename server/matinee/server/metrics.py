"""Metrics for Prometheus, in memory that the workers share, with a row for each.

Any worker can answer for all, and a replaced worker carries on its row. prometheus_client only
writes the page, as its own multiprocess counters would slow every call.
"""

import ctypes
import time
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from multiprocessing.sharedctypes import RawArray

from grpc import StatusCode
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from matinee.core.events import Kind
from matinee.core.experiment import Arm
from matinee.online.tailer import LogTailer
from matinee.server.rpcs import RPCS

BOUNDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

type _Table = ctypes.Array[ctypes.c_double]

_BUCKETS = range(len(BOUNDS) + 1)
# Every number that a worker keeps, by its metric and labels. A new label goes here.
_SERIES: list[tuple[object, ...]] = [
    *(("calls", rpc.name, code.name) for rpc in RPCS for code in StatusCode),
    *(("buckets", rpc.name, bucket) for rpc in RPCS for bucket in _BUCKETS),
    *(("seconds", rpc.name) for rpc in RPCS),
    *(("lists", personalized, arm) for personalized in (False, True) for arm in (None, *Arm)),
    *(("events", kind) for kind in Kind),
    *((gauge,) for gauge in ("built", "caught_up", "pending")),
]
_COLUMNS = {series: column for column, series in enumerate(_SERIES)}


@cache
def _of_call(rpc: str, code: str) -> tuple[int, list[int], int]:
    buckets = [_COLUMNS["buckets", rpc, bucket] for bucket in _BUCKETS]
    return _COLUMNS["calls", rpc, code], buckets, _COLUMNS["seconds", rpc]


class Metrics:
    """For one worker. It takes no lock: Python never switches threads within an addition."""

    def __init__(self, tables: list[_Table], worker: int) -> None:
        self._tables, self._worker = tables, worker
        self._row = memoryview(tables[worker]).cast("B").cast("d")

    def __reduce__(self) -> tuple[type[Metrics], tuple[object, int]]:
        return Metrics, (self._tables, self._worker)

    def called(self, rpc: str, code: str, seconds: float) -> None:
        row, (calls, buckets, total) = self._row, _of_call(rpc, code)
        row[calls] += 1
        row[buckets[bisect_left(BOUNDS, seconds)]] += 1
        row[total] += seconds

    def listed(self, arm: Arm | None, *, personalized: bool) -> None:
        self._row[_COLUMNS["lists", personalized, arm]] += 1

    def recorded(self, kind: Kind) -> None:
        self._row[_COLUMNS["events", Kind.PLAY if kind is Kind.AMOUNT else kind]] += 1

    def followed(self, tailer: LogTailer) -> None:
        snapshot, row = tailer.snapshot(fresh=False), self._row
        row[_COLUMNS["caught_up",]], row[_COLUMNS["pending",]] = tailer.caught_up, snapshot.pending
        row[_COLUMNS["built",]] = snapshot.manifest.build_time

    def collect(self) -> Iterator[Metric]:
        """Counts are sums over the workers, and each gauge is the worst worker's."""
        rows = [dict(zip(_SERIES, table[:], strict=True)) for table in self._tables]

        def total(*series: object) -> float:
            return float(sum(row[series] for row in rows))

        calls = CounterMetricFamily("matinee_calls", "Calls that ended.", labels=["rpc", "code"])
        seconds = HistogramMetricFamily(
            "matinee_call_seconds", "From a call's arrival to its answer.", labels=["rpc"]
        )
        edges = [*map(str, map(float, BOUNDS)), "+Inf"]
        for rpc in (each.name for each in RPCS):
            for code in StatusCode:
                if (count := total("calls", rpc, code.name)) or code is StatusCode.OK:
                    calls.add_metric([rpc, code.name], count)
            counts = accumulate(total("buckets", rpc, bucket) for bucket in _BUCKETS)
            seconds.add_metric([rpc], list(zip(edges, counts, strict=True)), total("seconds", rpc))
        lists = CounterMetricFamily("matinee_lists", "Lists recommended.")
        for personalized in (False, True):
            label = {"personalized": str(personalized).lower()}
            lists.add_sample("matinee_lists_total", label, total("lists", personalized, None))
            for arm in Arm:
                if count := total("lists", personalized, arm):
                    lists.add_sample("matinee_lists_total", label | {"arm": arm.label}, count)
        events = CounterMetricFamily("matinee_events", "Events accepted.", labels=["kind"])
        for kind in Kind:
            if kind is not Kind.AMOUNT:
                events.add_metric([kind.name.lower()], total("events", kind))
        yield from (calls, seconds, lists, events)

        now, started = time.time(), [row for row in rows if row["built",]]
        yield GaugeMetricFamily(
            "matinee_model_age_seconds",
            "Since the version being served was built.",
            max(now - row["built",] for row in started),
        )
        yield GaugeMetricFamily(
            "matinee_log_lag_seconds",
            "Since every event in the log was last known to be applied.",
            max(now - row["caught_up",] for row in started),
        )
        yield GaugeMetricFamily(
            "matinee_pending_events",
            "Writes since the build.",
            max(row["pending",] for row in started),
        )


def shared_metrics(workers: int) -> list[Metrics]:
    tables = [RawArray(ctypes.c_double, len(_SERIES)) for _ in range(workers)]
    return [Metrics(tables, worker) for worker in range(workers)]
