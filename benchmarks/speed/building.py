"""Timing a build in a fresh process, and watching its memory from outside."""

import json
import select
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil  # type: ignore[import-untyped]

from benchmarks.speed import processes, report
from benchmarks.speed.processes import ENVIRONMENT, ROOT, BenchmarkError
from matinee.models.model import Model
from matinee.store.store import Store

SAMPLING = 0.05  # seconds between readings of the memory
WHOLE = "The whole build"
COLUMNS = ("Stage", "Seconds", "Peak of builder and trainer (GB resident)")


class Shape(NamedTuple):
    ratings: int
    users: int
    movies: int

    def scaled(self, factor: float) -> Shape:
        return Shape(*(max(100, round(size * factor)) for size in self))


class Stage(NamedTuple):
    name: str
    seconds: float
    gigabytes: float


class Built(NamedTuple):
    store: Path
    whole: Stage


def model(store: Path) -> Model:
    return Store(store).open(Store(store).current()).model


def simulated(shape: Shape, folder: Path, epochs: int | None) -> Built:
    """Build under `folder`, unless an earlier run left this very build there."""
    store = _place(shape, folder, epochs)
    title = f"{shape.ratings:,} ratings, {shape.users:,} users, {shape.movies:,} movies"
    if stages := kept(shape, folder, epochs):
        report.table(f"Build, as measured by an earlier run: {title}", *COLUMNS)
        for stage in stages:
            report.row(*stage)
    else:
        shutil.rmtree(store, ignore_errors=True)  # what an interrupted build left
        stages = build("simulated:{}:{}:{}".format(*shape), store, epochs, title)
        store.with_suffix(".json").write_text(json.dumps(stages))
    return Built(store, stages[-1])


def kept(shape: Shape, folder: Path, epochs: int | None) -> list[Stage]:
    store = _place(shape, folder, epochs)
    record = store.with_suffix(".json")
    if not (record.exists() and Store(store).find_pointer()):
        return []
    return [Stage(*each) for each in json.loads(record.read_text())]


def build(data: str, store: Path, epochs: int | None, title: str = "") -> list[Stage]:
    """The stages as they end. The last is the whole build, with the peak of them all."""
    report.table(f"Build: {title or Path(data).name}", *COLUMNS)
    command = processes.module("builder", store, epochs or 0, data)
    process = subprocess.Popen(command, 0, stdout=subprocess.PIPE, env=ENVIRONMENT, cwd=ROOT)
    assert process.stdout
    stages: list[Stage] = []
    peak = 0.0
    try:
        while True:
            peak = max(peak, _resident(process.pid))
            if not select.select([process.stdout], [], [], SAMPLING)[0]:
                continue
            if not (line := process.stdout.readline()):
                break
            name, seconds = json.loads(line)
            if name == WHOLE:
                peak = max([peak, *(stage.gigabytes for stage in stages[1:])])
            stages.append(Stage(name, seconds, peak))
            report.row(*stages[-1])
            peak = 0.0
        if status := process.wait():
            raise BenchmarkError(f"the build ended with status {status}")
    finally:
        processes.end(process)
    return stages


def _place(shape: Shape, folder: Path, epochs: int | None) -> Path:
    return folder / "{}-ratings-{}-users-{}-movies-{}-epochs".format(*shape, epochs or "default")


def _resident(pid: int) -> float:
    """In GB. Shared libraries count once for each process, so this errs high."""
    total = 0
    for member in processes.family(pid):
        with suppress(psutil.NoSuchProcess):
            total += member.memory_info().rss
    return total / 1e9
