"""`matinee build` and `matinee evaluate` for Python callers, from DataFrames or paths.

Both take the keywords of `matinee.data.read`, and log how the data was read.
"""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Unpack

import pandas as pd

from matinee.build import publish
from matinee.build.evaluation.evaluate import evaluate as evaluate_dataset
from matinee.build.evaluation.protocols import Protocol
from matinee.core.dataset import Dataset
from matinee.core.errors import DataError
from matinee.core.settings import Settings
from matinee.data import Input, Inputs, read
from matinee.models.reports import Metric
from matinee.store.store import Store
from matinee.store.versions import Version

__all__ = ["DataError", "Settings", "build", "evaluate"]

_log = logging.getLogger(__name__)


def build(
    ratings: Input,
    store: str | Path = "matinee-store",
    *,
    events: str | None = None,
    settings: Settings | None = None,
    force: bool = False,
    stage: bool = False,
    **inputs: Unpack[Inputs],
) -> Version:
    """Train a model and publish it. If this fails, the store serves what it did before."""
    dataset = _read(ratings, inputs)
    return publish.build(
        dataset, Store(store, events), settings or Settings(), force=force, stage=stage
    )


def evaluate(
    ratings: Input,
    *,
    protocols: Iterable[str] = tuple(Protocol),
    settings: Settings | None = None,
    **inputs: Unpack[Inputs],
) -> pd.DataFrame:
    """A row for each protocol, strategy and metric. All five protocols take four builds."""
    asked = [Protocol(name) for name in protocols]
    metrics = evaluate_dataset(_read(ratings, inputs), asked, settings or Settings())
    return pd.DataFrame(list(metrics), columns=list(Metric.__annotations__))


def _read(ratings: Input, inputs: Inputs) -> Dataset:
    reading = read(ratings, **inputs)
    for line in reading.summary():
        _log.info("%s", line)
    return reading.dataset
