"""What a default build must reach on real data, asked through a running server.

Builds take long, so the floors here are for ML-100K alone. `make bench-quality` measures the rest.
"""

from contextlib import contextmanager

import numpy as np
import pytest

from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.splits import held_out
from matinee.build.publish import build
from matinee.client import Client
from matinee.core.settings import Settings
from matinee.data import load
from matinee.store.store import Store
from protocols import ndcg, rmse
from servers import Server
from tables import brute_user_cf, find, ids, scores

pytestmark = pytest.mark.slow


@contextmanager
def served(dataset, folder):
    build(dataset, Store(folder), Settings())
    with Server(folder) as server, Client(server.target) as client:
        yield client


@pytest.mark.parametrize(
    ("protocol", "floors"),
    [("liked", {"default": 0.210, "user-cf": 0.160}), ("next", {"default": 0.130})],
)
def test_ndcg(movielens, tmp_path, protocol, floors):
    dataset = load(movielens / "ml-100k")
    test = held_out(dataset, Protocol(protocol))
    with served(dataset.where(~test), tmp_path) as client:
        for strategy, floor in floors.items():
            value = ndcg(client, dataset, test, protocol, strategy)
            print(f"ml-100k {protocol} {strategy}: {value:.4f}")
            assert value >= floor


def test_rmse(movielens, tmp_path):
    dataset = load(movielens / "ml-100k")
    lines = (movielens / "ml-100k/u1.test").read_text().splitlines()
    pairs = {tuple(line.split()[:2]) for line in lines}
    rows = zip(dataset.ratings.users, dataset.ratings.movies, strict=True)
    test = np.array([(dataset.users.ids[u], dataset.movies.ids[m]) in pairs for u, m in rows])
    with served(dataset.where(~test), tmp_path) as client:
        value = rmse(client, dataset, test)
    print(f"ml-100k RMSE: {value:.4f}")
    assert value <= 0.900


@pytest.fixture(scope="module")
def classic(movielens, tmp_path_factory):
    """ML-100K, with every rating of Aladdin taken out."""
    dataset = load(movielens / "ml-100k")
    dataset = dataset.where(dataset.ratings.movies != dataset.movies.titles.index("Aladdin (1992)"))
    with served(dataset, tmp_path_factory.mktemp("classic")) as client:
        yield dataset, client


def test_star_wars_is_like_its_sequels(classic):
    _, client = classic
    sequels = {find(client, "the empire strikes back"), find(client, "return of the jedi")}
    assert sequels <= set(ids(client.similar_items(find(client, "star wars"))))


def test_a_movie_that_nobody_rated_has_sensible_neighbours(classic):
    _, client = classic
    results = client.similar_items(find(client, "aladdin")).results
    assert sum("Children's" in result.movie.genres for result in results) >= 8


def test_favourites_are_personal_and_well_founded(classic):
    dataset, client = classic
    favorites = {client.user_favorite(user).result.movie.movie_id for user in dataset.users.ids}
    fewest = min(dataset.rating_counts[dataset.movies.ids.index(movie)] for movie in favorites)
    print(f"{len(favorites)} favourites, the least rated {fewest} times")
    assert len(favorites) >= 25
    assert fewest >= 30


def test_user_cf_equals_brute_force(classic):
    dataset, client = classic
    for user in range(0, 943, 20):
        expected = brute_user_cf(dataset, user)[1]
        response = client.recommend(dataset.users.ids[user], strategy="user-cf", include_seen=True)
        assert scores(response) == pytest.approx(np.sort(expected)[::-1][:10], rel=1e-5)


@pytest.mark.parametrize(
    ("genre", "titles"),
    [
        (
            "Horror",
            ["the shining", "carrie", "a nightmare on elm street", "the omen", "evil dead ii"],
        ),
        (
            "Children's",
            ["the lion king", "cinderella", "dumbo", "pinocchio", "beauty and the beast"],
        ),
    ],
)
def test_a_newcomer_gets_the_genre_that_they_love(classic, genre, titles):
    _, client = classic
    client.record_feedback(genre, {find(client, title): 5 for title in titles})
    found = sum(genre in result.movie.genres for result in client.recommend(genre).results)
    client.delete_user(genre)
    print(f"{genre}: {found} of 10")
    assert found >= 4


def test_a_newcomer_is_spared_the_genre_that_they_hate(classic):
    _, client = classic
    titles = ["the shining", "carrie", "a nightmare on elm street", "the omen", "evil dead ii"]
    results = client.recommend(history={find(client, title): 1 for title in titles}).results
    assert sum("Horror" in result.movie.genres for result in results) <= 1


def test_one_star_brings_no_more_of_the_same(classic):
    dataset, client = classic
    ratings, names, random = dataset.ratings, dataset.movies.ids, np.random.default_rng(0)
    found = dict.fromkeys([None, 1, 2, 3, 5], 0)
    for user in range(0, 943, 3):
        own = zip(
            *(each[ratings.span(user)][-20:] for each in (ratings.movies, ratings.values)),
            strict=True,
        )
        history = {names[movie]: float(value) for movie, value in own}
        movie = names[random.choice(np.argsort(-dataset.rating_counts)[:300])]
        history.pop(movie, None)
        near = set(ids(client.similar_items(movie, 30)))
        for stars in found:
            listed = ids(client.recommend(history=history | ({movie: stars} if stars else {})))
            found[stars] += len(near.intersection(listed))
    print(f"Of its nearest: {found}")
    assert found[1] <= found[None] < found[5]
    assert found[1] < found[2] < found[3]


def test_hated_star_treks_come_last_in_a_callers_own_list(classic):
    _, client = classic

    def found(*titles):
        return [find(client, title) for title in titles]

    loved = dict.fromkeys(found("casablanca", "citizen kane", "vertigo"), 5)
    hated = dict.fromkeys(found("the wrath of khan", "star trek iii", "star trek iv"), 1)
    treks = found("star trek vi", "star trek first contact", "star trek generations")
    classics = found("sunset blvd", "the third man", "all about eve", "rebecca", "laura", "top hat")
    for history in (loved | hated, hated | loved):
        listed = ids(client.recommend(history=history, movie_ids=treks + classics))
        assert set(listed[6:]) == set(treks)
