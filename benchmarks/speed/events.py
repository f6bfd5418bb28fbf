"""Play logs in bulk: reading parts, importing into a running server, and compacting its log."""

import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from google.protobuf.timestamp_pb2 import Timestamp

from benchmarks.speed import report
from benchmarks.speed.processes import MATINEE, BenchmarkError, family, matinee, module, serving
from matinee.build.publish import build
from matinee.client import Client, ClientError, Event
from matinee.core.settings import Settings
from matinee.data import load
from matinee.data.simulator import invented_movies, simulate
from matinee.store.compaction import compact
from matinee.store.store import Store
from matinee.store.versions import Checkpoint
from matinee.v1 import recommender_pb2 as pb

PART = 2_000_000  # rows
KINDS = {"impression": 0.2, "click": 0.15, "play": 0.6, "like": 0.04, "dislike": 0.01}
YEAR_2024, YEAR = 1_704_067_200, 365 * 86_400


def random_log(rows: int, users: int, movies: int, each: int, seed: int) -> pd.DataFrame:
    """In no order, which is the hardest. Each user keeps to `each` movies of their own."""
    random = np.random.default_rng(seed)
    user, kind = (
        random.integers(users, size=rows),
        random.choice(len(KINDS), rows, p=[*KINDS.values()]),
    )
    movie = (user * 7919 + random.integers(each, size=rows) * 31) % movies + 1
    played = kind == list(KINDS).index("play")
    return pd.DataFrame(
        {
            "user_id": "user-" + pd.Series(user).astype("str"),
            "movie_id": movie,
            "event_type": pd.array(list(KINDS), dtype="str").take(kind),
            "progress": np.where(played, (1.3 * random.random(rows)).clip(max=1), np.nan),
            "time": pd.to_datetime(
                YEAR_2024 + random.integers(YEAR, size=rows), unit="s", utc=True
            ),
        }
    )


def reading(folder: Path, scale: float) -> None:
    report.table("Reading Parquet parts", "Events", "Pairs", "Seconds", "Peak GB")
    users = int(500_000 * scale)
    for total in (int(10_000_000 * scale), int(100_000_000 * scale)):
        (parts := folder / "parts").mkdir()
        for number, first in enumerate(range(0, total, PART)):
            log = random_log(min(PART, total - first), users, 20_000, 20, number)
            log.to_parquet(parts / f"part-{number:05}.parquet")
        with ProcessPoolExecutor(1, get_context("spawn")) as process:  # for a peak of its own
            report.row(total, *process.submit(_read, parts).result())
        shutil.rmtree(parts)


def _read(parts: Path) -> tuple[int, float, float]:
    started, pairs = time.perf_counter(), len(load(parts).ratings)
    status = Path("/proc/self/status").read_text()
    peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024
    return pairs, time.perf_counter() - started, peak / 1e9


def importing(folder: Path, scale: float) -> None:
    first = Store(folder / "first")
    build(simulate(invented_movies(2000), 1000, 50_000), first, Settings(epochs=1))
    log = random_log(int(1_000_000 * scale), 20_000, 2000, 500, 0)
    log = log[log["event_type"] != "impression"].sample(len(log), replace=True, random_state=0)
    # Few repeats, so that nearly every event has to be kept.
    log["movie_id"] = np.random.default_rng(0).integers(1, 2001, len(log))
    log.to_parquet(file := folder / "log.parquet", index=False)
    report.table(
        f"{len(log):,} events into a running server",
        *("Sent by", "Seconds", "Reads", "Failed", "Slowest (s)"),
        *("Restart (CPU s)", "MB", "Log MB", "Compacted in (s)", "To MB"),
    )
    for name, command in (
        ("matinee import", [str(MATINEE), "import", str(file), "--target"]),
        ("RecordEvents, 1,000 users a call", module("events", file)),
    ):
        store = shutil.copytree(first.root, folder / "store")
        with serving(matinee(Path(store))) as server:
            during = _while_reading([*command, server.target], server.target)
        with serving(matinee(Path(store))) as server:
            seconds = sum(sum(each.cpu_times()[:2]) for each in family(server.pid))
            memory = sum(each.memory_info().rss for each in family(server.pid))
        report.row(name, *during, seconds, memory / 1e6, *_compacted(Path(store)))
        shutil.rmtree(store)


def _while_reading(command: list[str], target: str) -> tuple[float, int, int, float]:
    started, times, failed = time.perf_counter(), list[float](), 0
    with Client(target) as client, subprocess.Popen(command, stdout=subprocess.DEVNULL) as sender:
        while sender.poll() is None:
            asked = time.perf_counter()
            try:
                client.recommend(f"user-{len(times)}")
            except ClientError:
                failed += 1
            times.append(time.perf_counter() - asked)
            time.sleep(0.02)
    if sender.returncode:
        raise BenchmarkError(f"{command[0]} failed")
    return time.perf_counter() - started, len(times), failed, max(times)


def _compacted(store: Path) -> tuple[float, float, float]:
    file, log = store / "events.db", Store(store).any_log()
    size, started = file.stat().st_size, time.perf_counter()
    compact(log, Checkpoint(log.identity, log.end()))
    return size / 1e6, time.perf_counter() - started, file.stat().st_size / 1e6


def _send(file: str, target: str) -> None:
    """As a service would: in the order that they come, so that each call has many users."""
    log = pd.read_parquet(file)
    log["time"] = log["time"].dt.as_unit("s").astype("int64")
    with Client(target) as client:
        for first in range(0, len(log), 1000):
            client.record_events(
                Event(
                    user_id=user,
                    movie_id=str(movie),
                    kind=pb.EventKind.Value(f"EVENT_KIND_{kind.upper()}"),
                    progress=progress if kind == "play" else None,
                    time=Timestamp(seconds=seconds),
                )
                for user, movie, kind, progress, seconds in log[first : first + 1000].to_numpy()
            )


if __name__ == "__main__":
    _send(*sys.argv[1:])
