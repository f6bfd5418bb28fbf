"""Measure lists for two people, and a title's audience, on the cutoff split. Prints Markdown."""

import argparse
import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.quality.splits import Split, split
from matinee.build.evaluation.metrics import CUT, DISCOUNTS
from matinee.build.evaluation.protocols import Protocol
from matinee.build.pipeline import fit
from matinee.core.settings import Settings
from matinee.data import load
from matinee.online.user_state import UserState
from matinee.ranking.query import Query, Strategy
from matinee.ranking.recommender import Recommender

PAIRS, AUDIENCE = 2000, 100
MIN_FANS = 5  # users who went on to like a title, for it to be measured
COMPARED = 100  # titles, whose audiences are compared with each other


def pairs(recommender: Recommender, cutoff: Split) -> dict[str, list[float]]:
    """For each kind of list, the NDCG of the worse served of each pair.

    No list holds what either has seen, and only the movies that are left count as relevant.
    """
    ids, random, found = recommender.catalog.ids, np.random.default_rng(0), defaultdict(list)
    ratings, rows = cutoff.train.ratings, UserState(cutoff.train).rows
    while len(found["The group's list"]) < PAIRS:
        both = [cutoff.cases[each] for each in random.choice(len(cutoff.cases), 2, replace=False)]
        one, other = names = [case.query.user_id for case in both]
        seen = [ids[movie] for name in names for movie in ratings.movies[ratings.span(rows[name])]]
        if not all(relevant := [case.relevant.difference(seen) for case in both]):
            continue
        plain = Query(one, as_of=math.inf)
        unseen = plain._replace(filter=plain.filter._replace(exclude_movie_ids=seen))
        for name, query in {
            "The group's list": plain._replace(with_user_ids=[other]),
            "The first one's own": unseen,
            "The second one's own": unseen._replace(user_id=other),
            "Popular": unseen._replace(strategy=Strategy.POPULAR),
        }.items():
            listed = [ids[movie] for movie in recommender.recommend(query).movies]
            found[name].append(min(_ndcg(listed, own) for own in relevant))
    return found


def audiences(recommender: Recommender, cutoff: Split) -> tuple[dict[str, list[float]], float]:
    """How many of each title's best users went on to like it; and how far two audiences overlap."""
    train, ids, found = cutoff.train.ratings, cutoff.train.users.ids, defaultdict(list)
    liked = cutoff.test.where(cutoff.test.liked & (train.lengths > 0)[cutoff.test.users])
    lately = np.bincount(train.users, train.times >= np.quantile(train.times, 0.9), len(ids))
    chosen = []
    for movie in np.flatnonzero(np.bincount(liked.movies) >= MIN_FANS).tolist():
        fans = {ids[user] for user in liked.users[liked.movies == movie]}
        page = recommender.recommend_users(cutoff.train.movies.ids[movie], AUDIENCE)
        chosen.append({user_id for user_id, _ in page.users})
        found["RecommendUsers"].append(float(len(fans & chosen[-1])))
        for name, activity in (("The most active", train.lengths), ("The same, lately", lately)):
            order = np.argsort(-activity, kind="stable")
            best = order[np.isin(order, train.users[train.movies == movie], invert=True)][:AUDIENCE]
            found[name].append(len(fans & {ids[user] for user in best}))
    some = chosen[:: max(len(chosen) // COMPARED, 1)]
    return found, fmean(len(one & other) / AUDIENCE for one, other in combinations(some, 2))


def report(recommender: Recommender, cutoff: Split) -> None:
    _table("List", "NDCG@10 of the worse served", pairs(recommender, cutoff))
    hits, overlap = audiences(recommender, cutoff)
    _table(f"Best {AUDIENCE} users", "Went on to like the title", hits)
    print(f"Two titles' audiences share {overlap:.0%} of their users.")


def _ndcg(listed: Sequence[str], relevant: frozenset[str]) -> float:
    gain = DISCOUNTS[: len(listed)] @ [movie in relevant for movie in listed]
    return float(gain / DISCOUNTS[: min(len(relevant), CUT)].sum())


def _table(kind: str, metric: str, samples: dict[str, list[float]]) -> None:
    print(f"| {kind} | {metric} | Cases |\n|---|---|---|")
    for name, own in samples.items():
        margin = 1.96 * np.std(own) / math.sqrt(len(own))
        print(f"| {name} | {fmean(own):.3f} ± {margin:.3f} | {len(own):,} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality.home_page")
    parser.add_argument("data", type=Path, help="ratings with times")
    source = parser.parse_args().data
    if not (cutoff := split(load(source), Protocol.CUTOFF, source)):
        parser.error("the data has no times")
    model = fit(cutoff.train, Settings())
    report(Recommender(model, UserState(model.dataset)), cutoff)


if __name__ == "__main__":
    main()
