"""Datasets small enough to check by hand, and brute-force answers."""

import numpy as np

from matinee.core.dataset import Dataset, Events, Users, rating_records
from matinee.core.events import Event
from matinee.core.movies import Movies
from matinee.core.scale import Scale
from matinee.core.writes import Activity
from matinee.online.user_state import UserState
from matinee.ranking.recommender import Recommender


def dataset_of(rows, unrated=()):
    """From (user, movie, rating, time) rows; the last two may be None."""
    users = list(dict.fromkeys(row[0] for row in rows))
    movies = list(dict.fromkeys([*(row[1] for row in rows), *unrated]))
    values = np.array([row[2] for row in rows], np.float32)
    records = rating_records(
        np.array([movies.index(row[1]) for row in rows], np.int32),
        values,
        np.array([row[3] for row in rows], np.float64),
    )
    owners = np.array([users.index(row[0]) for row in rows], np.int32)
    blank = [""] * len(users)
    return Dataset.of(
        "table",
        Movies(movies, movies, np.zeros(len(movies), np.int32), [[] for _ in movies]),
        Users(users, blank, np.zeros(len(users), np.int32), blank, [()] * len(users)),
        Events().combined(len(users), owners, records, in_order=True),
        Scale.of(values),
    )


def small_rows():
    """Users viewer-0 to viewer-7 and movies m0 to m11; each user has rated four."""
    return [
        (f"viewer-{u}", f"m{(u + k * k) % 12}", 1 + (u + k) % 5, 100 * u + k)
        for u in range(8)
        for k in range(4)
    ]


def small_dataset():
    return dataset_of(small_rows())


def rated(user, movie, value, time):
    """One rating, as the log takes it."""
    return Activity(user, [Event.rating(movie, value, time)], Scale(1, 5), time)


def entries(log, after=0):
    return [entry for page in log.read(after) for entry in page.entries]


def as_built(model):
    return Recommender(model, UserState(model.dataset))


def brute_user_cf(dataset, user, neighbors=80):
    """Every user's similarity, and every movie's score, for data on a 1 to 5 scale."""
    stars = np.zeros((len(dataset.users.ids), len(dataset.movies.ids)))
    stars[dataset.ratings.users, dataset.ratings.movies] = dataset.ratings.values
    seen = (stars > 0).astype(float)
    similarity = seen @ seen[user] / np.sqrt(seen.sum(1).clip(1) * seen[user].sum())
    similarity[user] = -1
    nearest = np.argsort(-similarity.round(12), kind="stable")[:neighbors]
    return similarity, similarity[nearest] @ np.log(stars[nearest].clip(1))


def ids(response):
    return [result.movie.movie_id for result in response.results]


def scores(response):
    return [result.score for result in response.results]


def find(client, title):
    return client.search_movies(title).results[0].movie.movie_id


def everything(client, user):
    """What is held about a user, by movie, without their id."""
    page, held = client.get_user(user, 1000), {}
    for event in page.events:
        event.ClearField("user_id")
        held.setdefault(event.movie_id, set()).add(str(event))
    return held, sorted(map(str, page.ratings))
