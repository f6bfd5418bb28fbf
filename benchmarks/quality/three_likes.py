"""Measure how far three likes of one genre make a personal list, and print Markdown."""

import argparse
from statistics import fmean

import numpy as np

from matinee.core.events import Event
from matinee.online.live_model import LiveModel
from matinee.ranking.query import Query
from matinee.store.store import Store

BEST_KNOWN, DRAWS = 20, 30  # films of each genre to draw from, and how many times


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality.three_likes")
    parser.add_argument("store", help="built from data with genres")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    store, random = Store(options.store), np.random.default_rng(options.seed)
    model = store.open(store.current()).model
    recommender, movies = LiveModel(model).recommender, model.dataset.movies
    shares = {}
    for genre in sorted(recommender.catalog.genres.values()):
        known = [row for row in model.item_stats.by_count if genre in movies.genres[row]]
        found: list[bool] = []
        for _ in range(DRAWS):
            liked = random.permutation(known[:BEST_KNOWN])[:3]
            history = [Event.rating(movies.ids[row], model.dataset.scale.high) for row in liked]
            page = recommender.recommend(Query(history=history))
            found += [genre in movies.genres[row] for row in page.movies]
        shares[genre] = fmean(found)
    print("| Genre | Results in it |\n|---|---|")
    for genre, share in (*shares.items(), ("The mean", fmean(shares.values()))):
        print(f"| {genre} | {share:.0%} |")


if __name__ == "__main__":
    main()
