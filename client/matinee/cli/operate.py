"""The commands that make and serve models. Each imports its heavy parts only when it runs."""

import json as jsonlib
import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, Unpack

from typer import Argument, Option

from matinee.cli import options, show, terminal
from matinee.cli.progress import stage
from matinee.v1 import recommender_pb2 as pb

if TYPE_CHECKING:
    from matinee.data import Inputs
    from matinee.index.dataset import Dataset
    from matinee.index.store import Version

Data = Annotated[
    str, Argument(metavar="DATA", help="A folder, a zip, a ratings file, or a name such as ml-1m.")
]
Movies = Annotated[Path | None, Option("--movies", metavar="FILE", help="Titles and genres.")]
Users = Annotated[Path | None, Option("--users", metavar="FILE", help="Users' profiles.")]
Columns = Annotated[
    str,
    Option(
        "--columns",
        metavar="ROLE=COLUMN,...",
        help="Columns with unusual names, as in user=who,movie=2,rating=none.",
    ),
]
Dates = Annotated[
    Literal["day-first", "month-first"] | None, Option("--dates", help="How to read 01/02/2024.")
]
SkipBadRows = Annotated[
    bool, Option("--skip-bad-rows", help="Leave out malformed rows, and count them.")
]
Epochs = Annotated[
    int | None,
    Option(
        "--epochs", min=1, metavar="N", help="The most to train for. The default suits the data."
    ),
]
Neighbors = Annotated[int, Option("--neighbors", min=1, max=1000, metavar="K", help="For user-CF.")]
Seed = Annotated[
    int,
    Option("--seed", min=0, max=2**63 - 1, metavar="N", help="The same seed gives the same model."),
]
Force = Annotated[
    bool, Option("--force", help="Publish even if the data or the model looks wrong.")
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


def build(
    data: Data,
    movies: Movies = None,
    users: Users = None,
    columns: Columns = "",
    dates: Dates = None,
    skip_bad_rows: SkipBadRows = False,
    epochs: Epochs = None,
    neighbors: Neighbors = 80,
    seed: Seed = 0,
    force: Force = False,
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Train a model on DATA, and publish it to the store."""
    from matinee.build import pipeline, releases
    from matinee.index.store import Store

    started = time.monotonic()
    dataset = read(
        data, movies=movies, users=users, columns=columns, dates=dates, skip_bad_rows=skip_bad_rows
    )
    settings = pipeline.Settings(epochs, neighbors, seed)
    announce(releases.build(dataset, Store(store), settings, stage, force=force), json=json)
    terminal.note(f"Built in {time.monotonic() - started:.0f} s, into {store}.")


def announce(version: "Version", *, json: bool) -> None:
    from matinee.index.recommender import Recommender
    from matinee.server.replies import summary

    (terminal.json if json else show.model)(summary(version.manifest, Recommender(version.model)))


def evaluate(
    data: Data,
    protocols: Annotated[
        list[Protocol] | None, Option("--protocol", help="Only this protocol. Repeatable.")
    ] = None,
    movies: Movies = None,
    users: Users = None,
    columns: Columns = "",
    dates: Dates = None,
    skip_bad_rows: SkipBadRows = False,
    epochs: Epochs = None,
    neighbors: Neighbors = 80,
    seed: Seed = 0,
    json: options.Json = False,
) -> None:
    """Measure every strategy on held-out parts of DATA. Each protocol takes one build."""
    from matinee.build import evaluation, pipeline

    asked = [evaluation.Protocol(each) for each in dict.fromkeys(protocols or Protocol)]
    dataset = read(
        data, movies=movies, users=users, columns=columns, dates=dates, skip_bad_rows=skip_bad_rows
    )
    settings = pipeline.Settings(epochs, neighbors, seed)
    figures = list(evaluation.evaluate(dataset, asked, settings, stage))
    for protocol in asked:
        if not any(figure["protocol"] == protocol for figure in figures):
            terminal.note(f"No figures for {protocol}: this data leaves it nothing to test on.")
    if json:
        print(jsonlib.dumps({"data_name": dataset.name, "figures": figures}, indent=2))
    else:
        terminal.line(f"Quality on {dataset.name}, with 95% intervals:")
        show.figures([pb.Figure(**figure) for figure in figures])


def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 50051,
    workers: Annotated[int, Option(min=1, max=256, help="Processes, all on the one port.")] = 1,
    store: options.Store = options.DEFAULT_STORE,
) -> None:
    """Answer gRPC calls from the store's current model."""
    from matinee.index.store import Store
    from matinee.server import workers as server

    server.serve(Store(store), host, port, workers, lambda at: terminal.note(f"Serving on {at}"))
