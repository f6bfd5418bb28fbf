"""Answers worked out at build time, by the code that would otherwise give them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from matinee.build.indexing import QUERIES, indexed
from matinee.build.progress import Report
from matinee.index import strategies
from matinee.index.dataset import Ratings, Rows
from matinee.index.errors import NotFoundError
from matinee.index.links import NO_LINKS, Links
from matinee.index.model import Model, Stored
from matinee.index.recommender import Recommender
from matinee.index.viewer import everyone, recorded

ALIKE = 50  # neighbours for each movie
MOST_USERS, MOST_MOVIES = 200_000, 20_000  # the last active, and the most rated; the rest go live


def regulars(ratings: Ratings) -> Rows:
    """The users whose neighbours and answers are worth storing."""
    active = np.flatnonzero(ratings.lengths)
    last_seen = ratings.times[ratings.starts[active + 1] - 1]
    return active[np.argsort(-last_seen, kind="stable")[:MOST_USERS]]


def with_answers(model: Model, random: np.random.Generator, report: Report) -> Model:
    dataset = model.dataset
    ratings, user_ids, movie_ids = dataset.ratings, dataset.users.ids, dataset.movies.ids
    portraits = np.array([model.signals.portrait(viewer) for viewer in everyone(dataset)])
    table = model.signals.likeness.table
    asked = np.append(random.choice(len(table), QUERIES), random.choice(ratings.movies, QUERIES))
    model = replace(
        model, signals=replace(model.signals, likeness=indexed(table, table[asked], random))
    )
    # Withdrawn movies keep their places, in case they come back.
    recommender = Recommender(replace(model, dataset=replace(dataset, withdrawn=[])))

    users = regulars(ratings)
    lists, favorites = [NO_LINKS] * len(user_ids), [NO_LINKS] * len(user_ids)
    for done, user in enumerate(users.tolist()):
        viewer = recorded(dataset, user)
        order = strategies.default(model, viewer)
        if order.candidates.unseen:
            lists[user] = order(viewer.unseen(len(movie_ids)), order.candidates.unseen)
        with suppress(NotFoundError):  # if they have seen everything
            best = unseen = recommender.favorite(user_ids[user])
            if best.seen:
                unseen = recommender.favorite(user_ids[user], unseen_only=True)
            favorites[user] = (
                np.array([best.movie, unseen.movie]),
                np.array([best.rating, unseen.rating]),
            )
        report(done / len(users), "")

    alike = [NO_LINKS] * len(movie_ids)
    for movie in np.argsort(-model.rating_counts, kind="stable")[:MOST_MOVIES].tolist():
        alike[movie] = recommender.similar_items(movie_ids[movie], ALIKE)
    stored = Stored(Links.of(lists), Links.of(favorites), Links.of(alike))
    return replace(model, user_likeness=indexed(portraits, portraits, random), stored=stored)
