"""Serving one data set, beside the peer and the limit."""

import shutil
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

from benchmarks.speed import building, headline, lifetimes, options, processes, report, surfaces
from benchmarks.speed.calls import Draw
from benchmarks.speed.processes import LOAD_CORE, SERVER_CORE, matinee, module, serving
from matinee.core.experiment import Experiment
from matinee.server.dispatcher import THREADS
from matinee.store.store import Store

HTTP = "--http-port", "0"


def measure(data: str, built: Path | None, epochs: int | None, seconds: float, rounds: int) -> None:
    with TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        store = scratch / "store"
        if built:
            building.model(built)  # so that a folder which is no store is not copied
            shutil.copytree(built, store)
        else:
            building.build(
                str(Path(data).resolve()) if Path(data).exists() else data, store, epochs
            )
        # Mapping the served copy here would give this process a share of its PSS.
        other = shutil.copytree(store, scratch / "other")
        dataset = building.model(other).dataset
        report.text(
            f"{report.sizes(dataset)} Servers have {THREADS} threads on core {SERVER_CORE}, "
            f"and the load is on core {LOAD_CORE}."
        )
        draw = Draw(dataset)
        tried = shutil.copytree(store, scratch / "tested")
        Store(tried).start_experiment(Experiment("same", 0.5, strategy="default"))
        with processes.pinned(LOAD_CORE):
            with (
                serving(module("rivals", "limit", other)) as limit,
                serving(module("rivals", "peer", other)) as peer,
                serving(matinee(shutil.copytree(store, scratch / "written"))) as ours,
                serving(matinee(other)) as quiet,
                serving(matinee(tried)) as tested,
                serving(
                    matinee(shutil.copytree(store, scratch / "keyed"), *HTTP), token_hex()
                ) as keyed,
            ):
                headline.measure(draw, ours, keyed, quiet, tested, peer, limit, seconds, rounds)
            options.measure(draw, other, rounds)
            lifetimes.measure(draw, store, seconds, min(rounds, 3))
            with serving(matinee(store, *HTTP)) as ours:
                surfaces.measure(draw, ours, seconds, min(rounds, 3))
