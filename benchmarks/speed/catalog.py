"""A large catalogue with plots: syncing it, adding to it, and the memory that serving it takes."""

import random
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd
import psutil  # type: ignore[import-untyped]

from benchmarks.speed import report
from benchmarks.speed.processes import ENVIRONMENT, Server, family, matinee, serving
from matinee.build import publish
from matinee.client import Client, ClientError
from matinee.core.movies import Listing, Movies
from matinee.core.settings import Settings
from matinee.data.simulator import invented_movies, simulate
from matinee.server.movie_messages import message
from matinee.store.backup import back_up
from matinee.store.store import Store

TITLES, RATED, ADDS = 100_000, 2000, 10_000


def described(count: int, prefix: str = "") -> list[Listing]:
    """Each has five actors and a plot of 80 words."""
    draw = random.Random(0)
    words = [f"word{n}" for n in range(20_000)]
    odds = list(pd.Series(1 / pd.RangeIndex(1, len(words) + 1)).cumsum())
    return [
        listing._replace(
            movie_id=prefix + listing.movie_id,
            attributes={
                "director": f"Director {draw.randrange(count // 4 + 1)}",
                "cast": tuple(f"Actor {n}" for n in draw.sample(range(count + 5), 5)),
                "certificate": draw.choice(["G", "PG", "PG-13", "R"]),
                "runtime": float(draw.randint(70, 170)),
                "plot": " ".join(draw.choices(words, cum_weights=odds, k=80)),
                "poster": f"https://posters.test/{listing.movie_id}.jpg",
            },
        )
        for listing in invented_movies(count)
    ]


def measure(folder: Path, scale: float) -> None:
    listings = described(round(TITLES * scale))
    rated = simulate(Movies.of(listings[:RATED]), 500, 20_000)
    bare = Movies.of(Listing(*each[:4]) for each in listings)
    for name, movies in (("small", rated.movies), ("bare", bare), ("full", Movies.of(listings))):
        publish.build(replace(rated, movies=movies), Store(folder / name), Settings(1), force=True)
    report.table(f"Memory for {len(listings):,} titles", "Catalogue", "Each worker's own (MB)")
    for name, label in (
        ("small", f"{RATED:,} titles"),
        ("bare", "No attributes"),
        ("full", "Plots"),
    ):
        report.row(label, _worker_memory(folder / name))
    report.targets("Changing the catalogue")
    back_up(Store(folder / "small"), Store(folder / "synced"))
    _sync(folder / "synced", listings, folder / "movies.csv")
    for name in ("small", "full"):
        _add(folder / name, described(round(ADDS * scale), "new"))


def _worker_memory(store: Path) -> float:
    """After every movie has been read."""
    with serving(matinee(store, workers=2)) as server:
        for _ in range(4):
            with Client(server.target) as client:
                page = client.list_movies(1000)
                while page.next_page_token:
                    page = client.list_movies(1000, page_token=page.next_page_token)
        memories = [each.memory_info() for each in family(server.pid)]
        return float(max(each.rss - each.shared for each in memories) / 1e6)


def _sync(store: Path, listings: list[Listing], file: Path) -> None:
    rows = ({**each._asdict(), **each.attributes} for each in listings)
    table = pd.DataFrame(rows).drop(columns=["attributes", "window"])
    for name in ("genres", "cast"):
        table[name] = table[name].map("|".join)
    table.to_csv(file, index=False)
    with serving(matinee(store)) as server:
        for work in (f"A sync of {len(listings):,} titles", "The same again, with no difference"):
            command = [
                sys.executable,
                "-m",
                "matinee.cli",
                "sync",
                str(file),
                "--target",
                server.target,
            ]
            with _reading(server, work):
                began = time.perf_counter()
                subprocess.run(command, check=True, capture_output=True, env=ENVIRONMENT)
                report.at_most(work, time.perf_counter() - began, 30, " s")
        held = psutil.Process(server.pid).memory_info()
        report.row(
            "The server's own memory then", f"{(held.rss - held.shared) / 1e6:.0f} MB", "", "", ""
        )


def _add(store: Path, listings: list[Listing]) -> None:
    """Each is timed until a read has seen it."""
    with serving(matinee(store)) as server, Client(server.target) as client:
        seconds, work = (
            [],
            f"{len(listings):,} single adds to {client.get_model().movie_count:,} titles",
        )
        with _reading(server, work):
            for listing in listings:
                began = time.perf_counter()
                client.update_movies(message(listing))
                client.get_movies(listing.movie_id)
                seconds.append(time.perf_counter() - began)
        first, last = sum(seconds[: len(seconds) // 10]), sum(seconds[-len(seconds) // 10 :])
        detail = f"{sum(seconds):.0f} s in all"
        report.at_most(f"{work} ({detail}): the last tenth over the first", last / first, 1.5, "x")


@contextmanager
def _reading(server: Server, work: str) -> Iterator[None]:
    stop, seconds, failures = threading.Event(), [], []

    def read() -> None:
        with Client(server.target) as client:
            while not stop.wait(0.02):
                began = time.perf_counter()
                try:
                    client.recommend("1", genres="Drama")
                except ClientError as error:
                    failures.append(error)
                seconds.append(time.perf_counter() - began)

    thread = threading.Thread(target=read)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    report.at_most(
        f"{work}: failed reads (the slowest took {max(seconds):.2f} s)", len(failures), 0
    )
