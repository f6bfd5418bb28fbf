"""RecordEvents, UpdateUser, GetUser's pages and `matinee import`, against a real server."""

import json
import math
import time
from datetime import UTC, datetime

import pytest

from matinee.client import Client, InvalidArgumentError, NotFoundError
from servers import Server, connected, matinee
from tables import everything, find, ids, scores
from transports import by_http, request

HORROR = "the shining", "halloween", "the exorcist"


def at(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def event(user, movie, kind, time=None, **fields):
    return {"user_id": user, "movie_id": movie, "kind": kind, "time": time and at(time), **fields}


@pytest.fixture(scope="module")
def server(store, moved):
    with Server(moved(store, "sqlite"), "--http-port", 0) as server:
        yield server


@pytest.fixture(scope="module")
def client(server):
    with Client(server.target) as client:
        yield client


def ratings(client, user):
    page = client.get_user(user)
    return {
        each.movie_id: each.rating if each.HasField("rating") else None for each in page.ratings
    }


def horror(client, user, **options):
    return sum("Horror" in each.movie.genres for each in client.recommend(user, **options).results)


def test_what_makes_a_movie_seen(client):
    deeds = [("impression", None), ("click", None), ("save", None), ("play", 0.09)]
    deeds += [("play", 0.1), ("play", None), ("like", None), ("dislike", None)]
    client.record_events(
        event("kinds", movie, kind, progress=progress)
        for movie, (kind, progress) in enumerate(deeds, 1)
    )
    assert set(ids(client.recommend("kinds", movie_ids=range(1, 9)))) == set("1234")
    assert set(ratings(client, "kinds")) == set("5678")


def test_an_impression_changes_nothing_and_makes_no_user(client):
    before = client.recommend("9"), client.get_model().pending_event_count
    client.record_events([event("9", movie, "impression") for movie in ids(before[0])])
    client.record_events(event("shown", "1", "impression"))
    assert (client.recommend("9"), client.get_model().pending_event_count) == before
    with pytest.raises(NotFoundError):
        client.get_user("shown")


@pytest.mark.parametrize("share", [0.03, 0.15])
def test_lists_follow_what_was_finished_and_not_what_was_abandoned_or_disliked(client, share):
    scary = [find(client, title) for title in HORROR]
    gentle = [find(client, title) for title in ("toy story", "shrek", "finding nemo")]
    for user, finished, stopped in (("bold", scary, gentle), ("meek", gentle, scary)):
        client.record_events([event(user, movie, "play", progress=1) for movie in finished])
        client.record_events([event(user, movie, "play", progress=share) for movie in stopped])
    client.record_events([event("shaken", movie, "dislike", 10) for movie in scary])
    client.record_events([event("shaken", movie, "play", progress=1) for movie in scary])
    assert horror(client, "bold", exclude_movie_ids=gentle) >= 5
    assert horror(client, "meek", exclude_movie_ids=scary) <= 2
    assert horror(client, "shaken") == 0


def test_a_late_rating_never_replaces_a_newer_one(client):
    client.record_feedback("late", {"1": 5})
    before, old = client.recommend("late"), [("1", 1, at(time.time() - 30 * 86_400))]
    client.record_feedback("late", old)
    assert ratings(client, "late") == {"1": 5}
    assert client.recommend("late") == client.recommend("late", history=old) == before


def test_a_clock_that_is_ahead_outranks_nothing(client):
    client.record_feedback("ahead", [("1", 1, at(time.time() + 50))])
    client.record_feedback("ahead", {"1": 5, "2": 3})
    assert list(ratings(client, "ahead").items()) == [("2", 3), ("1", 5)]


def test_what_was_taken_back_stays_so(client):
    client.record_feedback("regret", {"1": 5, "2": 4})
    client.record_feedback("regret", remove_movie_ids="1")
    client.record_events(event("regret", "1", "like", time.time() - 5))
    assert ratings(client, "regret") == {"2": 4}


def test_a_removal_may_arrive_before_what_it_takes_back(client):
    client.record_events(event("early", "1", "remove", 200))
    with pytest.raises(NotFoundError):
        client.get_user("early")
    client.record_events([event("early", movie, "like", 100) for movie in "12"])
    assert set(ratings(client, "early")) == {"2"}


def test_a_saved_movie_is_its_own_reason(client):
    client.record_events([event("saver", movie, "save") for movie in "12"])
    assert (
        client.recommend("saver", movie_ids="1", explain=True).results[0].reason == "you saved it"
    )


def test_only_events_after_an_erasure_bring_a_user_back(client):
    client.delete_user("7")
    client.record_feedback("7", [("1", 5, at(time.time() - 5))])
    client.record_events(event("7", "1", "like", undated=True))
    with pytest.raises(NotFoundError):
        client.get_user("7")
    client.record_events([event("7", "1", "like", 10), event("7", "2", "play", time.time())])
    assert ratings(client, "7") == {"2": None}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"movie_id": "nothing"}, "unknown movie"),
        ({"user_id": " "}, "user_id is blank"),
        *(({name: "x" * 257}, "over 256") for name in ("user_id", "movie_id", "recommendation_id")),
        ({"kind": 0}, "kind is unset"),
        ({"kind": 9}, "unknown kind"),
        ({"kind": "rate"}, "needs a rating"),
        ({"rating": 3}, "no other kind takes one"),
        ({"kind": "rate", "rating": 6}, "off the scale"),
        ({"kind": "rate", "rating": math.nan}, "off the scale"),
        ({"kind": "like", "progress": 1}, "only EVENT_KIND_PLAY"),
        ({"progress": 50}, "not from 0 to 1"),
        ({"progress": math.nan}, "NaN"),
        ({"amount": 3.402e38}, "not from 0 to 1e+30"),
        ({"time": at(4102444800)}, "in the future"),
    ],
)
def test_a_bad_entry_fails_alone(client, request, fields, cause):
    user = request.node.name
    batch = [event(user, "1", "play"), event(user, "2", "play") | fields, event(user, "3", "play")]
    (rejection,) = client.record_events(batch).rejections
    assert (rejection.index, rejection.error.code) == (1, 3)
    assert cause in rejection.error.message
    assert set(ratings(client, user)) == {"1", "3"}


def test_a_request_counts_once_over_http_too(server, client):
    for movie in "12":
        events = [{"user_id": "web", "movie_id": movie, "kind": "EVENT_KIND_PLAY"}]
        sent = request("RecordEvents", events=events, request_id="once")
        assert by_http(server, "RecordEvents", sent)[0] == "OK"
    assert set(ratings(client, "web")) == {"1"}


def test_a_profile_is_stored_and_replaced_whole(client):
    client.update_user("named", profile={"age": 30, "genres": "horror"})
    assert horror(client, "named") >= 5
    client.update_user("named", profile={"gender": "F"})
    profile = client.get_user("named").profile
    assert (profile.gender, profile.age, profile.genres) == ("F", 0, [])
    for wrong in ({"profile": {"genres": "Nope"}}, {"merge_user_id": "named"}, {}):
        with pytest.raises(InvalidArgumentError):
            client.update_user("named", **wrong)


def test_a_visitor_who_logs_in_is_one_user_even_if_their_events_come_late(client):
    events = [("1", "like", 10), ("2", "play", 20), ("1", "dislike", 30), ("3", "click", 40)]
    client.record_events([event("whole", *each) for each in events])
    client.record_events([event("account", *events[0]), event("visitor", *events[1])])
    client.update_user("account", merge_user_id="visitor")
    client.record_events([event("visitor", *each) for each in events[2:]])
    assert everything(client, "account") == everything(client, "whole")
    assert scores(client.recommend("account")) == scores(client.recommend("whole"))
    with pytest.raises(NotFoundError):
        client.get_user("visitor")


@pytest.mark.slow
def test_erasing_an_account_erases_the_visitor_who_was_merged_into_it(small):
    with connected(small) as client:
        client.record_events(event("viewer-1", "m0", "like", 5000))
        client.update_user("the-account", merge_user_id="viewer-1")
        client.delete_user("the-account")
        client.record_events(event("viewer-1", "m0", "like", 6000))
    log = (small.root / "events.db").read_bytes()
    assert b"viewer-1" not in log
    assert b"the-account" not in log
    with connected(small) as client:
        assert client.get_model().user_count == 7


@pytest.mark.slow
def test_pages_give_everything_that_is_held(small):
    movies = [f"n{number}" for number in range(2500)]
    with Server(small) as server, Client(server.target) as client:
        client.update_movies([{"movie_id": movie, "title": movie} for movie in movies])
        client.record_events(
            event("heavy", movie, "click" if n % 10 == 0 else "play", 1 + n // 7)
            for n, movie in enumerate(movies)
        )
        client.update_movies(withdraw_movie_ids=movies[:50])
        first = client.get_user("heavy", 1000)
        client.record_feedback("heavy", "m0")
        second = client.get_user("heavy", 1000, page_token=first.next_page_token)
        assert [each.movie_id for each in (*first.ratings, *second.ratings)] == [
            movie for movie in reversed(movies) if not movie.endswith("0")
        ][:2000]
        with pytest.raises(InvalidArgumentError, match="page_token"):
            client.get_user("heavy", page_token="nonsense")
        whole = json.loads(
            matinee("user", "heavy", "--all", "--json", "--target", server.target).stdout
        )
    assert sorted(each["movie_id"] for each in whole["events"]) == sorted(["m0", *movies])
    assert (len(whole["ratings"]), whole["rating_count"]) == (2251, 2251)
    assert (len(whole["withdrawn_movie_ids"]), whole["next_page_token"]) == (50, "")


@pytest.mark.slow
def test_an_import_can_be_run_again_and_converts_or_refuses_another_scale(server, client, tmp_path):
    def imported(text, *options):
        (tmp_path / "log.csv").write_text(text)
        return matinee("import", tmp_path / "log.csv", "--target", server.target, *options)

    client.record_feedback("a", {"1": 5})
    text = "user,movie,rating,plays\na,1,1,\na,2,,3\na,3,,40\nb,1,4,\nb,gone,4,\n"
    result = imported(text)
    assert (result.returncode, "1: unknown movie 'gone'" in result.stderr) == (1, True)
    before = everything(client, "a")
    assert ratings(client, "a") == {"1": 5, "2": None, "3": None}
    result = imported(text, "--skip-bad-rows", "--json")
    assert (result.returncode, json.loads(result.stdout)) == (0, {"recorded": 4, "rejected": 1})
    assert everything(client, "a") == before

    tens = "user,movie,rating\nc,1,10\nc,2,5\n"
    assert "pass --scale" in imported(tens).stderr
    assert imported(tens, "--scale", "0,10").returncode == 0
    assert imported("user,movie,thumb\nc,3,up\n").returncode == 0
    assert ratings(client, "c") == {"1": 5, "2": 3, "3": 5}
