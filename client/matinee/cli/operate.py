"""The commands that make and measure models. Each imports its heavy parts only when it runs."""

import json as jsonlib
import time
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

from matinee.cli import groups, options, show, terminal
from matinee.cli.progress import stage
from matinee.v1 import recommender_pb2 as pb

if TYPE_CHECKING:
    from matinee.build.pipeline import Settings
    from matinee.data import Inputs
    from matinee.index.dataset import Dataset
    from matinee.index.store import Store
    from matinee.index.versions import Version

Data = Annotated[
    str, Argument(metavar="DATA", help="A folder, a zip, a ratings file, or a name such as ml-1m.")
]


class Protocol(StrEnum):
    NEXT = "next"
    LIKED = "liked"
    CUTOFF = "cutoff"
    RATING = "rating"


def read(data: str, **inputs: Unpack["Inputs"]) -> "Dataset":
    """Says how the files were read, while a wrong reading is still cheap to stop."""
    with stage("Reading"):
        from matinee.data import read

        reading = read(data, **inputs)
    for line in reading.summary():
        terminal.note(line)
    return reading.dataset


@groups.group(inputs=groups.inputs, settings=groups.settings, store=groups.store)
def build(
    data: Data,
    inputs: "Inputs",
    settings: "Settings",
    store: "Store",
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Train a model on DATA, and publish it to the store."""
    from matinee.build import releases

    started = time.monotonic()
    announce(releases.build(read(data, **inputs), store, settings, stage, force=force), json=json)
    terminal.note(f"Built in {time.monotonic() - started:.0f} s, into {store.root}.")


def announce(version: "Version", *, json: bool) -> None:
    from matinee.index.recommender import Recommender
    from matinee.server.replies import summary

    (terminal.json if json else show.model)(summary(version.manifest, Recommender(version.model)))


@groups.group(inputs=groups.inputs, settings=groups.settings)
def evaluate(
    data: Data,
    inputs: "Inputs",
    settings: "Settings",
    protocols: Annotated[
        list[Protocol] | None, Option("--protocol", help="Only this protocol. Repeatable.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Measure every strategy on held-out parts of DATA. Each protocol takes one build."""
    from matinee.build import evaluation

    asked = [evaluation.Protocol(each) for each in dict.fromkeys(protocols or Protocol)]
    dataset = read(data, **inputs)
    figures = list(evaluation.evaluate(dataset, asked, settings, stage))
    for protocol in asked:
        if not any(figure["protocol"] == protocol for figure in figures):
            terminal.note(f"No figures for {protocol}: this data leaves it nothing to test on.")
    if json:
        print(jsonlib.dumps({"data_name": dataset.name, "figures": figures}, indent=2))
    else:
        terminal.line(f"Quality on {dataset.name}, with 95% intervals:")
        show.figures([pb.Figure(**figure) for figure in figures])
