"""How a build says where it is."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

type Report = Callable[[float, str], None]
"""Takes the share of a stage that is done, and a note worth a line of its own, or ""."""

type Progress = Callable[[str], AbstractContextManager[Report]]
"""Takes a stage's name, and lasts as long as the stage."""


def silent(_stage: str) -> AbstractContextManager[Report]:
    return nullcontext(lambda _share, _note: None)


def part(report: Report, start: float, end: float) -> Report:
    """For a step that takes its stage from `start` to `end`."""
    return lambda share, note: report(start + share * (end - start), note)
