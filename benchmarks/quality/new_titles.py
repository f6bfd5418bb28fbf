"""Measure how well movies with no ratings are ranked from their content, and print Markdown."""

import argparse
from pathlib import Path

import numpy as np

from matinee.build.evaluation.metrics import of_lists
from matinee.build.pipeline import fit
from matinee.core.filters import Filter
from matinee.core.settings import Settings
from matinee.data import load
from matinee.online.user_state import UserState
from matinee.ranking.query import Query
from matinee.ranking.recommender import Recommender

FOLDS = 7


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality.new_titles")
    parser.add_argument("data", type=Path, help="ratings, with movie ids that are numbers")
    parser.add_argument("--movies", type=Path, help="a movie table with attributes")
    parser.add_argument("--fold", type=int, default=0, help=f"the held-out ids, modulo {FOLDS}")
    options = parser.parse_args()
    dataset = load(options.data, movies=options.movies)
    ids, ratings = dataset.movies.ids, dataset.ratings
    new = np.array([int(movie_id) % FOLDS == options.fold for movie_id in ids])
    model = fit(dataset.where(~new[ratings.movies]), Settings())
    recommender = Recommender(model, UserState(model.dataset))
    wanted = Filter(movie_ids=[ids[row] for row in np.flatnonzero(new)])
    liked, lists, relevant = ratings.where(new[ratings.movies] & ratings.liked), [], []
    for user in np.flatnonzero(liked.lengths).tolist():
        page = recommender.recommend(Query(dataset.users.ids[user], filter=wanted))
        lists.append([ids[row] for row in page.movies])
        relevant.append({ids[row] for row in liked.movies[liked.span(user)]})
    ndcg = of_lists("", "", lists, relevant, len(ids))[0]
    print("| Data | New titles | Users | NDCG@10 |\n|---|---|---|---|")
    estimate = f"{ndcg['value']:.3f} [{ndcg['low']:.3f}, {ndcg['high']:.3f}]"
    print(f"| {dataset.name} | {new.sum():,} | {len(lists):,} | {estimate} |")


if __name__ == "__main__":
    main()
