"""A build's stages on stderr: bars on a terminal, and plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from matinee.cli import terminal


@contextmanager
def stage(name: str) -> Iterator[Callable[[float, str], None]]:
    started = time.monotonic()
    with (_bar if sys.stderr.isatty() else _lines)(name) as report:
        yield report
    terminal.note(f"{name}: done in {time.monotonic() - started:.1f} s")


@contextmanager
def _lines(name: str) -> Iterator[Callable[[float, str], None]]:
    yield lambda _share, note: terminal.note(f"{name}: {note}") if note else None


@contextmanager
def _bar(name: str) -> Iterator[Callable[[float, str], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn(name), BarColumn(), TimeElapsedColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True) as bars:
        task = bars.add_task("", total=None)
        yield lambda share, note: bars.update(
            task, completed=share, total=1, description=note or None
        )
