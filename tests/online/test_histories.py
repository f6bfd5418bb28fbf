"""Any sequence of writes, restarts, builds and rollbacks agrees with a plain model of it."""

import random
from collections import defaultdict
from contextlib import ExitStack

import pytest

from matinee.build.publish import build, rebuild
from matinee.client import NotFoundError
from matinee.core.settings import Settings
from servers import connected, swapped
from tables import ids, small_dataset, small_rows

USERS = [f"viewer-{number}" for number in range(5, 11)]  # three of the data's, and three new
STEPS = {
    "rate": 20,
    "remove": 8,
    "withdraw": 5,
    "list": 7,
    "erase": 4,
    "restart": 1,
    "rebuild": 2,
    "build": 1,
    "rollback": 3,
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "anywhere"),
    [(0, "sqlite"), (1, "sqlite"), (3, "postgres"), (5, "s3")],
    indirect=["anywhere"],
)
def test_seen_withdrawn_and_erased(anywhere, seed):
    chance, seen, withdrawn = random.Random(seed), defaultdict(dict), set()
    for user, movie, value, _ in small_rows():
        seen[user][movie] = value
    movies = sorted({movie for _, movie, _, _ in small_rows()})
    steps = [step for step, count in STEPS.items() for _ in range(count)]
    chance.shuffle(steps)
    with ExitStack() as stack:
        client = stack.enter_context(connected(anywhere))
        for step in steps:
            user, movie = chance.choice(USERS), chance.choice(movies)
            match step:
                case "rate":
                    seen[user][movie] = chance.randint(1, 5)
                    client.record_feedback(user, {movie: seen[user][movie]})
                case "remove":
                    movie = chance.choice([movie, *seen.get(user, ())])
                    seen.get(user, {}).pop(movie, None)
                    client.record_feedback(user, remove_movie_ids=movie)
                case "withdraw":
                    withdrawn.add(movie)
                    client.update_movies(withdraw_movie_ids=movie)
                case "list":
                    movie = chance.choice([f"n{len(movies)}", *sorted(withdrawn)])
                    client.update_movies(
                        movie if movie in movies else {"movie_id": movie, "title": movie}
                    )
                    movies = sorted({*movies, movie})
                    withdrawn.discard(movie)
                case "erase":
                    seen.pop(user, None)
                    client.delete_user(user)
                case "restart":
                    stack.close()
                    client = stack.enter_context(connected(anywhere))
                case "rebuild":
                    rebuild(anywhere)
                case "build":
                    build(small_dataset(), anywhere, Settings(epochs=1))
                case "rollback":
                    anywhere.roll_back(chance.choice(anywhere.names()))
            swapped(client, anywhere)
            check(client, seen, set(movies) - withdrawn)


def check(client, seen, available):
    for user in USERS:
        assert set(ids(client.recommend(user, 100))) == available - set(seen.get(user, ()))
        if user in seen:
            ratings = {each.movie_id: each.rating for each in client.get_user(user, 100).ratings}
            assert ratings == seen[user]
        else:
            with pytest.raises(NotFoundError):
                client.get_user(user)
    assert {each.user_id for each in client.similar_users("viewer-0", 100).results} <= set(seen)
    assert client.get_model().user_count == len(seen)
