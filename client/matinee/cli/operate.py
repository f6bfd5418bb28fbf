"""The commands that make and measure models. Each imports its heavy parts only when it runs."""

import json as jsonlib
import time
from typing import TYPE_CHECKING, Annotated, Unpack

from typer import Argument, Option

from matinee.build.evaluation.protocols import Protocol
from matinee.cli import groups, options, show, terminal
from matinee.cli.progress import stage
from matinee.v1 import recommender_pb2 as pb

if TYPE_CHECKING:
    from matinee.core.settings import Settings
    from matinee.data import Inputs, Reading
    from matinee.store.store import Store
    from matinee.store.versions import Version

Data = Annotated[
    str,
    Argument(metavar="DATA", help="A folder, a zip, a file of events, or a name such as ml-1m."),
]


def read(data: str, *, brief: bool = False, **inputs: Unpack[Inputs]) -> Reading:
    """Says how the files were read, while a wrong reading is still cheap to stop."""
    with stage("Reading"):
        from matinee.data import read

        reading = read(data, **inputs)
    for line in reading.reports[0].lines() if brief else reading.summary():
        terminal.note(line)
    return reading


@groups.group(inputs=groups.inputs, settings=groups.settings, store=groups.store)
def build(
    data: Data,
    inputs: Inputs,
    settings: Settings,
    store: Store,
    force: options.Force = False,
    staged: options.Stage = False,
    json: options.Json = False,
) -> None:
    """Train a model on DATA, and publish it to the store."""
    from matinee.build import publish

    started = time.monotonic()
    dataset = read(data, **inputs).dataset
    version = publish.build(dataset, store, settings, stage, force=force, stage=staged)
    announce(version, staged=staged, json=json)
    terminal.note(f"Built in {time.monotonic() - started:.0f} s, into {store.root}.")


def announce(version: Version, *, staged: bool, json: bool) -> None:
    from matinee.online.user_state import UserState
    from matinee.ranking.recommender import Recommender
    from matinee.server.replies import summary

    manifest, model = version
    users = UserState(model.dataset)
    (terminal.json if json else show.model)(summary(manifest, Recommender(model, users), users))
    if staged:
        terminal.note(f"It is staged. To serve it, run `matinee promote {manifest.name}`.")


@groups.group(inputs=groups.inputs, settings=groups.settings)
def evaluate(
    data: Data,
    inputs: Inputs,
    settings: Settings,
    protocols: Annotated[
        list[Protocol] | None, Option("--protocol", help="Only this protocol. Repeatable.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Measure every strategy on held-out parts of DATA. All five protocols take four builds."""
    from matinee.build.evaluation.evaluate import evaluate

    asked = list(dict.fromkeys(protocols or Protocol))
    dataset = read(data, **inputs).dataset
    metrics = list(evaluate(dataset, asked, settings, stage))
    for protocol in asked:
        if not any(each["protocol"] == protocol for each in metrics):
            terminal.note(f"No metrics for {protocol}: this data leaves it nothing to test on.")
    if json:
        print(jsonlib.dumps({"data_name": dataset.name, "figures": metrics}, indent=2))
    else:
        terminal.line(f"Quality on {dataset.name}, with 95% intervals:")
        show.quality([pb.Figure(**each) for each in metrics])
