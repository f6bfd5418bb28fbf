"""A home page and an audience, through gRPC, HTTP and the command line."""

import json

import numpy as np
import pandas as pd
import pytest

from matinee.client import InvalidArgumentError, NotFoundError, recommend_request
from servers import connected, matinee
from tables import ids
from transports import post


def test_rows_and_their_next_pages_share_no_movie(client):
    rows = [
        recommend_request("1", promotions={"position": 2, "genres": "Western"}),
        recommend_request("1", like_movie_id="unknown"),
        recommend_request("1", like_movie_id=1, explain=True),
        recommend_request("1", strategy="trending"),
        recommend_request("1", strategy="newest"),
    ]
    first, failed, *others = client.batch_recommend(rows, distinct=True).responses
    assert failed.error.code == 5
    assert [result.promoted for result in first.results] == [False, True] + [False] * 8
    assert "Western" in first.results[1].movie.genres
    assert any(each.movie_id == "1" for one in others[0].results for each in one.reason_movies)
    more = client.recommend("1", page_token=first.next_page_token)
    assert len({movie for row in (first, *others, more) for movie in ids(row)}) == 50


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"promotions": {"position": 0, "genres": "Drama"}}, "position 0 is not from 1"),
        ({"promotions": {"position": 1, "genres": "Dramas"}}, "unknown genre"),
        ({"promotions": [{"position": 1}] * 21}, "limit is 20"),
        ({"with_user_ids": range(20)}, "limit is 19"),
        ({"with_user_ids": 2, "strategy": "continue"}, "takes no with_user_ids"),
    ],
)
def test_a_wrong_request_is_refused_with_its_cause(client, options, words):
    with pytest.raises(InvalidArgumentError, match=words):
        client.recommend("1", **options)


def test_every_interface_gives_the_same_answers(client, server):
    def cli(*args):
        return json.loads(matinee(*args, "--json", "--target", server.target).stdout)

    page = client.recommend(
        1, like_movie_id=5, with_user_ids=2, promotions={"position": 2, "genres": "Horror"}
    )
    asked = ["recommend", 1, "--like", "id:5", "--with", 2, "--promote", "2:genres=Horror"]
    assert [each["movie"]["movie_id"] for each in cli(*asked)["results"]] == ids(page)
    users = [each.user_id for each in client.recommend_users(5, 1000).results]
    printed = cli("recommend-users", "id:5", "-n", 100_000)
    assert [each["user_id"] for each in printed["results"]][:1000] == users
    assert not printed["next_page_token"]
    body = post(server, "RecommendUsers", {"movie_id": "5"}).json
    assert [each["user_id"] for each in body["results"]] == users[:10]
    with pytest.raises(NotFoundError):
        client.recommend_users("unknown")
    with pytest.raises(InvalidArgumentError, match="malformed"):
        client.recommend_users(5, page_token="x")


def test_a_prediction_says_when_the_user_is_unknown(client, target):
    assert [client.predict_ratings(user, 1).unknown_user for user in ("1", "x")] == [False, True]
    assert "user is unknown" in matinee("predict", "x", "id:1", "--target", target).stderr


@pytest.mark.slow
def test_exported_vectors_compare_as_the_server_does(copy, tmp_path):
    with connected(copy) as client:
        client.update_movies({"movie_id": "new", "title": "New"}, withdraw_movie_ids="2")
        client.record_feedback("newcomer", {"1": 5, "3": 5})
        client.delete_user("2")
        near = client.similar_items("1", 1).results[0]
        alike = client.similar_users("newcomer", 1).results[0]
    for kind in ("movies", "users"):
        matinee("export", "--vectors", kind, "--store", copy.root, cwd=tmp_path).check_returncode()
    movies = pd.read_parquet(tmp_path / "movies.parquet").set_index("movie_id")["vector"]
    users = pd.read_parquet(tmp_path / "users.parquet").set_index("user_id")["vector"]
    assert movies["1"] @ movies[near.movie.movie_id] == pytest.approx(near.score, abs=1e-5)
    assert users["newcomer"] @ users[alike.user_id] == pytest.approx(alike.score, abs=1e-5)
    assert users["newcomer"] @ movies["1"] > (np.stack(movies) @ users["newcomer"]).mean()
    assert ("new" in movies, "2" in movies, "2" in users) == (True, False, False)
    refused = matinee("export", tmp_path / "a.csv", "--vectors", "users", "--store", copy.root)
    assert "must end in .parquet" in refused.stderr
    refused = matinee("export", "--vectors", "users", "-n", 5, "--store", copy.root, cwd=tmp_path)
    assert "takes no -n" in refused.stderr
