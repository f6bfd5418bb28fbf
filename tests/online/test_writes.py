"""A write shows in the very next call."""

import csv
import json
import math
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import grpc
import pytest
from pyarrow import parquet

from matinee.client import InvalidArgumentError, NotFoundError
from matinee.v1 import recommender_pb2 as pb
from matinee.v1.recommender_pb2_grpc import RecommenderStub
from servers import connected, matinee
from tables import find, ids

STRATEGIES = ["default", "neural", "user-cf", "popular", "trending"]


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def own(request, store, moved):
    return moved(store, request.param)


@pytest.fixture(scope="module")
def client(own):
    with connected(own, "--workers", 2) as client:
        yield client


def ratings(client, user):
    return {
        r.movie_id: r.rating if r.HasField("rating") else None
        for r in client.get_user(user, 1000).ratings
    }


def test_a_rated_film_is_gone_at_once_on_every_worker(client):
    with ExitStack() as stack:
        own_connection = [("grpc.use_local_subchannel_pool", 1)]
        channels = [
            stack.enter_context(grpc.insecure_channel(client.target, own_connection))
            for _ in range(12)
        ]
        client.record_events({"user_id": 1, "movie_id": 250, "kind": "play", "progress": 0.5})
        for strategy in pb.Strategy.values():
            best = ids(client.recommend(1, strategy=strategy))[0]
            client.record_feedback(1, {best: 5})
            request = pb.RecommendRequest(user_id="1", strategy=strategy, count=1000)
            assert not any(
                best in ids(RecommenderStub(each).Recommend(request)) for each in channels
            )


def test_a_newcomer_is_personal_in_every_call_from_the_first_rating(client):
    shining, scream = find(client, "the shining"), find(client, "the exorcist")
    users, prior = client.get_model().user_count, client.predict_ratings("new", scream).ratings[0]
    client.record_feedback("new", {shining: 5})
    response = client.recommend("new")
    assert response.personalized
    assert sum("Horror" in result.movie.genres for result in response.results) >= 4
    assert client.predict_ratings("new", scream).ratings[0] > prior
    assert client.user_favorite("new", unseen_only=True).result.movie.movie_id != shining
    assert len(client.similar_users("new", strategy="user-cf").results) == 10
    assert client.get_model().user_count == users + 1


def test_a_rating_can_be_changed_and_taken_back(client):
    old, stars = next(iter(ratings(client, 2).items()))
    client.record_feedback(2, [old])
    assert ratings(client, 2)[old] == stars
    client.record_feedback(2, {old: 1.5})
    assert ratings(client, 2)[old] == 1.5
    client.record_feedback(2, remove_movie_ids=old)
    assert old in ids(client.recommend(2, 1000))
    client.record_feedback(2, [old])
    assert ratings(client, 2)[old] is None


def test_a_retry_counts_once(client):
    assert not client.record_feedback(3, {"5": 1}, request_id="r").repeated
    client.record_feedback(3, {"5": 4})
    assert client.record_feedback(3, {"5": 1}, request_id="r").repeated
    assert ratings(client, 3)["5"] == 4
    assert not client.record_feedback(4, {"5": 1}, request_id="r").repeated
    with grpc.insecure_channel(client.target) as channel:
        bare = pb.RecordFeedbackRequest(user_id="3", ratings=[pb.Rating(movie_id="6")])
        assert not any(RecommenderStub(channel).RecordFeedback(bare).repeated for _ in range(2))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (("nothing", 3), r"ratings\[1\]: unknown movie 'nothing'"),
        (("2", 5.5), r"ratings\[1\]: .* off the scale"),
        (("2", math.nan), r"ratings\[1\]: .* off the scale"),
        (("2", 3, datetime.now(UTC) + timedelta(days=1)), r"ratings\[1\]: .* in the future"),
    ],
)
def test_one_bad_entry_refuses_the_whole_call(client, bad, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        client.record_feedback("refused", [("1", 4), bad])
    with pytest.raises(NotFoundError):
        client.get_user("refused")


@pytest.mark.parametrize(
    "bad",
    [{"movie_id": "untitled"}, {"movie_id": "a\0b", "title": "T"}, {"movie_id": "1", "year": 1999}],
)
def test_one_bad_movie_refuses_the_whole_call(client, bad):
    with pytest.raises(InvalidArgumentError, match=r"movies\[1\]"):
        client.update_movies([{"movie_id": "good", "title": "Good"}, bad])
    assert not client.get_movies("good").movies


def test_pages_never_repeat_across_feedback(client):
    served, token = [], ""
    for _ in range(8):
        page = client.recommend(5, page_token=token)
        served, token = served + ids(page), page.next_page_token
        client.record_feedback(5, {served[-1]: 5})
    assert len(set(served)) == 80


def test_a_withdrawn_movie_leaves_every_answer_and_can_come_back(client):
    story = find(client, "toy story")
    client.record_feedback("fan", {story: 5})
    gone = {
        story,
        ids(client.recommend(6))[0],
        ids(client.recommend())[0],
        client.user_favorite(6).result.movie.movie_id,
    }
    client.update_movies(withdraw_movie_ids=gone)
    lists = [
        client.recommend(user, strategy=s, explain=True)
        for s in STRATEGIES
        for user in (6, "fan", "")
    ]
    lists += [
        client.recommend(6),
        client.recommend(6, diversity=1),
        client.similar_items(find(client, "shrek")),
    ]
    assert {len(each.results) for each in lists} == {10}
    assert not gone & {movie for each in lists for movie in ids(each)}
    assert "Toy Story (1995)" not in str([*lists, client.search_movies("toy story")])
    assert client.get_user("fan").withdrawn_movie_ids == [story]
    assert client.user_favorite(6).result.movie.movie_id not in gone
    assert set(client.get_movies(gone).unknown_movie_ids) == gone
    with pytest.raises(NotFoundError, match="withdrawn"):
        client.similar_items(story)
    client.update_movies(gone)
    assert find(client, "toy story") == story


def test_a_new_movie_is_at_once_found_rated_and_recommended(client):
    before = ids(client.recommend(7, 30))
    client.update_movies(
        {
            "movie_id": "ts9",
            "title": "Toy Story 9 (2026)",
            "genres": ["Animation", "Children", "Comedy", "Toys"],
        }
    )
    assert client.search_movies("toy story 9").results[0].movie.year == 2026
    assert ids(client.search_movies("toy story nine")) == ["ts9"]
    assert "ts9" in ids(client.similar_items(find(client, "toy story"), 40))
    assert all(
        "Children" in result.movie.genres for result in client.similar_items("ts9", 5).results
    )
    assert ids(client.recommend(7, 30)) == before
    for strategy in STRATEGIES:
        assert ids(client.recommend(7, genres="toys", strategy=strategy, explain=True)) == ["ts9"]
    assert 1 < client.predict_ratings(7, "ts9").ratings[0] < 5
    client.record_feedback("early", {"ts9": 5})
    assert (
        sum("Children" in r.movie.genres for r in client.recommend("early", explain=True).results)
        >= 5
    )
    assert "ts9" in ids(client.recommend("early", 1000, include_seen=True))


def test_a_deleted_user_is_unknown_and_nobodys_neighbour(client):
    before = list(ratings(client, 8))[::2]
    voted = client.recommend(history=before, strategy="user-cf").results
    assert client.delete_user(8).known
    for call in (client.get_user, client.similar_users, client.user_favorite):
        with pytest.raises(NotFoundError):
            call(8)
    assert not client.recommend(8).personalized
    for strategy in ("neural", "user-cf"):
        assert "8" not in [
            each.user_id for each in client.similar_users(9, 1000, strategy=strategy).results
        ]
    assert client.recommend(history=before, strategy="user-cf").results != voted
    client.record_feedback(8, {"1": 2})
    assert ratings(client, 8) == {"1": 2}
    assert client.get_user(8).profile == pb.Profile()


def test_the_commands_that_write(client):
    def run(*args):
        result = matinee(*args, "--target", client.target)
        assert result.returncode == 0, result.stderr
        return result.stdout

    assert (
        run("add-movie", "x1", "Quite New", "--year", 2026, "--genre", "Drama")
        == "Movie x1 is available.\n"
    )
    assert run("rate", "cli", "quite new", 4) == "User cli rated Quite New (2026) 4.\n"
    assert ratings(client, "cli") == {"x1": 4}
    assert "off the scale" in matinee("rate", "cli", "x1", -1, "--target", client.target).stderr
    run("unrate", "cli", "x1")
    assert ratings(client, "cli") == {}
    run("withdraw", "quite new")
    assert not client.get_movies("x1").movies
    run("add-movie", "x2", "Quite New 2")
    assert matinee("withdraw", "quite new", "--target", client.target).returncode == 3
    assert "replace those of Quite New 2" in run("add-movie", "x2", "Quite Newer")
    assert json.loads(run("delete-user", "cli", "--json"))["known"]


@pytest.mark.slow
def test_export_holds_what_the_server_answers_and_no_formula(small, tmp_path):
    with connected(small) as client:
        client.update_movies({"movie_id": "f", "title": '=HYPERLINK("x"), é'})
        client.record_feedback("@new", {"m1": 5})
        client.delete_user("viewer-0")
        expected = ids(client.recommend("@new", 20))
    for name in ("all.csv", "all.parquet"):
        assert matinee("export", tmp_path / name, "-n", 20, "--store", small.root).returncode == 0
    rows = parquet.read_table(tmp_path / "all.parquet").to_pylist()
    assert [row["movie_id"] for row in rows if row["user_id"] == "@new"] == expected
    assert "viewer-0" not in {row["user_id"] for row in rows}
    lines = list(csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines()))
    assert len(lines) == len(rows)
    assert {line["title"] for line in lines if line["movie_id"] == "f"} == {'\'=HYPERLINK("x"), é'}
    assert lines[-1]["user_id"] == "'@new"
