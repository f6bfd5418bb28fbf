"""The quality figures, worked out from live RPCs with none of the product's own measuring code."""

from datetime import UTC, datetime

import numpy as np

from tables import ids


def ndcg(client, dataset, test, protocol, strategy="default"):
    train, held = dataset.ratings.where(~test), dataset.ratings.where(test)
    gains = []
    for user, name in enumerate(dataset.users.ids):
        times, span = train.times[train.span(user)], held.span(user)
        wanted = held.movies[span][(held.values[span] >= 4) | (protocol == "next")]
        if len(times) and len(wanted):
            when = None if protocol == "cutoff" else datetime.fromtimestamp(times[-1] + 60, UTC)
            listed = ids(client.recommend(name, strategy=strategy, as_of_time=when))
            relevant = {dataset.movies.ids[movie] for movie in wanted}
            gain = sum(
                1 / np.log2(rank + 2) for rank, movie in enumerate(listed) if movie in relevant
            )
            gains.append(
                gain / sum(1 / np.log2(rank + 2) for rank in range(min(10, len(relevant))))
            )
    return np.mean(gains)


def rmse(client, dataset, test):
    held, predicted = dataset.ratings.where(test), []
    for user, name in enumerate(dataset.users.ids):
        movies = [dataset.movies.ids[movie] for movie in held.movies[held.span(user)]]
        predicted += client.predict_ratings(name, movies).ratings
    return np.sqrt(np.mean((np.array(predicted) - held.values) ** 2))


def replay(client, dataset, test):
    ratings, gains = dataset.ratings, []
    for place in sorted(np.flatnonzero(test), key=ratings.times.item):
        user, movie = (
            dataset.users.ids[ratings.users[place]],
            dataset.movies.ids[ratings.movies[place]],
        )
        when = datetime.fromtimestamp(ratings.times[place], UTC)
        if ratings.liked[place]:
            listed = ids(client.recommend(user, as_of_time=when))
            gains.append(1 / np.log2(listed.index(movie) + 2) if movie in listed else 0)
        client.record_feedback(user, [(movie, float(ratings.values[place]), when)])
    return np.mean(gains)
