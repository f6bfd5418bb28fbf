"""The results, as Markdown. Each line is flushed, since a run can take an hour."""

import math
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import psutil  # type: ignore[import-untyped]

from matinee.core.dataset import Dataset


def hardware() -> str:
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libraries = ", ".join(f"{name} {version(name)}" for name in ("grpcio", "numpy", "faiss-cpu"))
    return (
        f"{named[1] if named else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB. "
        f"Python {platform.python_version()}, {libraries}."
    )


def sizes(dataset: Dataset) -> str:
    return (
        f"{dataset.name}: {len(dataset.ratings):,} ratings, {len(dataset.users.ids):,} users, "
        f"{len(dataset.movies.ids):,} movies."
    )


def text(paragraph: str) -> None:
    print(f"\n{paragraph}", flush=True)


def table(title: str, *columns: str) -> None:
    text(f"## {title}\n")
    row(*columns)
    row(*("---" for _ in columns))


def row(*cells: str | float) -> None:
    shown = (cell if isinstance(cell, str) else number(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def ratio(value: float, base: float) -> float:
    return value / base if base else math.nan


def targets(title: str) -> None:
    """Starts a table for `at_least` and `at_most`."""
    table(title, "Work", "Value", "Target", "Value / target", "Met")


def at_least(work: str, value: float, target: float, unit: str = "") -> None:
    _verdict(work, value, "≥", target, unit, met=value >= target)


def at_most(work: str, value: float, target: float, unit: str = "") -> None:
    _verdict(work, value, "≤", target, unit, met=value <= target)


def _verdict(work: str, value: float, sign: str, target: float, unit: str, *, met: bool) -> None:
    share = f"{value / target:.2f}" if target else ""
    row(work, number(value) + unit, f"{sign} {target:g}{unit}", share, "yes" if met else "**no**")
