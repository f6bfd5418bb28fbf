"""Measure Matinee on data with no star ratings, and print Markdown."""

import argparse
from collections.abc import Mapping, Set
from pathlib import Path

import numpy as np
import pandas as pd

from matinee.build.evaluation.metrics import of_lists
from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.splits import held_out
from matinee.build.pipeline import fit
from matinee.core.settings import Settings
from matinee.data import load
from matinee.data.simulator import invented_movies, play_log, simulate
from matinee.online.user_state import UserState
from matinee.ranking.query import Query, Strategy
from matinee.ranking.recommender import Recommender

HELD_OUT = 0.2


def measure(
    name: str, log: pd.DataFrame, relevant: Mapping[str, Set[str]], asked: Mapping[str, float]
) -> None:
    model = fit(load(log), Settings())
    recommender, ids = Recommender(model, UserState(model.dataset)), model.dataset.movies.ids
    cells = []
    for strategy in (Strategy.DEFAULT, Strategy.POPULAR):
        queries = (Query(user, strategy=strategy, as_of=asked.get(user)) for user in relevant)
        lists = [[ids[m] for m in recommender.recommend(query).movies] for query in queries]
        ndcg = of_lists("", "", lists, list(relevant.values()), len(ids))[0]
        cells.append(f"{ndcg['value']:.3f} [{ndcg['low']:.3f}, {ndcg['high']:.3f}]")
    print(f"| {name} | {len(relevant):,} | {' | '.join(cells)} |", flush=True)


def counts(file: Path) -> None:
    """A random fifth of the rows is held out, and every one of those is relevant."""
    log = pd.read_csv(file, sep=None, engine="python", dtype=str).iloc[:, :3]
    log.columns = pd.Index(["user", "item", "play_count"])
    test = np.random.default_rng(0).random(len(log)) < HELD_OUT
    known = log[test][log["user"][test].isin(log["user"][~test])]
    measure(file.name, log[~test], known.groupby("user")["item"].agg(set).to_dict(), {})


def plays(data: Path | None, seed: int) -> None:
    """The log ends before the last fifth of each user's ratings. The liked ones are relevant."""
    rated = load(data) if data else simulate(invented_movies(1500, seed), 2000, 100_000, seed)
    test, ratings = held_out(rated, Protocol.LIKED), rated.ratings
    users = np.array(rated.users.ids)[ratings.users]
    movies = pd.Series(np.array(rated.movies.ids)[ratings.movies])
    wanted = test & ratings.liked
    relevant = movies[wanted].groupby(users[wanted]).agg(set).to_dict()
    ends = pd.Series(ratings.times[~test]).groupby(users[~test]).max() + 60
    log = play_log(rated.where(~test), seed)
    log = log[log["time"] <= log["user_id"].map(ends)]
    watches = ["user_id", "movie_id", "time"]
    for name, each in (
        ("As it is", log),
        ("Every row as a watch", log[watches]),
        ("Finished plays alone", log[log["progress"] >= 0.9][watches]),
    ):
        measure(name, each, relevant, ends.to_dict())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality.play_logs")
    parts = parser.add_subparsers(dest="part", required=True)
    parts.add_parser("counts").add_argument("data", type=Path, help="user, item and count")
    log = parts.add_parser("plays", help="a play log, simulated from ratings")
    log.add_argument("data", type=Path, nargs="?", help="those ratings; by default simulated too")
    log.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Log | Users | NDCG@10 | Popular |\n|---|---|---|---|")
    if options.part == "counts":
        counts(options.data)
    else:
        plays(options.data, options.seed)


if __name__ == "__main__":
    main()
