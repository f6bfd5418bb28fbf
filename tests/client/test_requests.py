"""Friendly arguments become the right requests."""

import time
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

from matinee.client import InvalidArgumentError, Profile, Rating, recommend_request, requests
from matinee.client.fields import FilterFields
from matinee.v1 import recommender_pb2 as pb

NOON = datetime(2020, 1, 1, 12, tzinfo=UTC)
NOON_SECONDS = int(NOON.timestamp())


def test_every_field_of_recommend_is_reachable():
    request = recommend_request(
        196,
        5,
        strategy="user-cf",
        movie_ids=[1, "007"],
        exclude_movie_ids={2},
        genres=["Drama"],
        exclude_genres=["War"],
        min_year=1980,
        max_year=1999,
        conditions={"attribute": "age", "any_of": [0, 6.5, "U"], "max": 0},
        include_seen=True,
        attributes="poster",
        history=[3],
        profile=Profile(age=30),
        as_of_time=NOON,
        diversity=0.5,
        explain=True,
        page_token="more",
        skip_trials=True,
        like_movie_id=4,
        promotions={"position": 3, "genres": "War"},
        with_user_ids=[5, "6"],
        skip_experiment=True,
    )
    assert request == pb.RecommendRequest(
        user_id="196",
        count=5,
        strategy=pb.STRATEGY_USER_CF,
        filter=pb.Filter(
            movie_ids=["1", "007"],
            exclude_movie_ids=["2"],
            genres=["Drama"],
            exclude_genres=["War"],
            min_year=1980,
            max_year=1999,
            conditions=[pb.Condition(attribute="age", any_of=["0", "6.5", "U"], max=0)],
            include_seen=True,
        ),
        attributes=["poster"],
        history=[Rating(movie_id="3")],
        profile=Profile(age=30),
        as_of_time={"seconds": NOON_SECONDS},
        diversity=0.5,
        explain=True,
        page_token="more",
        like_movie_id="4",
        promotions=[pb.Promotion(position=3, filter=pb.Filter(genres=["War"]))],
        with_user_ids=["5", "6"],
        skip_experiment=True,
        skip_trials=True,
    )
    for message in (request, request.filter):
        assert len(message.ListFields()) == len(message.DESCRIPTOR.fields)


def test_a_lone_value_is_a_list_of_one():
    request = recommend_request(
        movie_ids="196",
        exclude_movie_ids=42,
        genres="Drama",
        exclude_genres="War",
        history="318",
        profile={"genres": "Horror"},
    )
    assert request.filter == pb.Filter(
        movie_ids=["196"], exclude_movie_ids=["42"], genres=["Drama"], exclude_genres=["War"]
    )
    assert list(request.history) == [Rating(movie_id="318")]
    assert request.profile == Profile(genres=["Horror"])
    assert requests.predict_ratings(1, "196").movie_ids == ["196"]
    assert requests.get_movies("196").movie_ids == ["196"]
    assert [entry.user_id for entry in requests.batch_recommend("196").requests] == ["196"]


def test_numpy_integers_are_ids():
    request = recommend_request(np.int64(7), movie_ids=np.array([1, 2]))
    assert (request.user_id, request.filter.movie_ids) == ("7", ["1", "2"])


@pytest.mark.parametrize("value", [None, 196.0, b"196"])
def test_what_is_not_an_id_is_refused(value):
    with pytest.raises(TypeError):
        recommend_request(value)
    with pytest.raises(TypeError):
        requests.get_movies(value)


def test_history_takes_every_form():
    history = ["12", 2, (3, 4.5), ["4", 0], (5, None, NOON), Rating(movie_id="6", rating=1)]
    assert list(recommend_request(history=history).history) == [
        Rating(movie_id="12"),
        Rating(movie_id="2"),
        Rating(movie_id="3", rating=4.5),
        Rating(movie_id="4", rating=0),
        Rating(movie_id="5", time={"seconds": NOON_SECONDS}),
        Rating(movie_id="6", rating=1),
    ]


def test_a_dict_of_history_keeps_its_ratings():
    assert recommend_request(history={1: 5, 2: None}) == recommend_request(history=[(1, 5), 2])


@pytest.mark.parametrize("name", ["user-cf", "user_cf", "USER_CF", pb.STRATEGY_USER_CF])
def test_strategy_spellings(name):
    assert recommend_request(strategy=name).strategy == pb.STRATEGY_USER_CF


def test_every_strategy_has_a_name():
    names = ["default", "neural", "user-cf", "popular", "trending", "newest", "continue"]
    assert [recommend_request(strategy=name).strategy for name in names] == pb.Strategy.values()


def test_an_unknown_strategy_names_the_known_ones():
    with pytest.raises(InvalidArgumentError, match="neural, user-cf, popular"):
        recommend_request(strategy="best")


def test_an_aware_time_keeps_its_instant():
    in_tokyo = NOON.astimezone(timezone(timedelta(hours=9)))
    assert recommend_request(as_of_time=in_tokyo).as_of_time.seconds == NOON_SECONDS


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs a settable time zone")
def test_a_naive_time_is_local():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        request = recommend_request(as_of_time=datetime.fromisoformat("2020-01-01T21:00"))
    time.tzset()
    assert request.as_of_time.seconds == NOON_SECONDS


def test_a_batch_shares_its_options_among_plain_ids():
    own = recommend_request(3, 1)
    batch = requests.batch_recommend([1, "2", own], count=5, genres=iter(["Drama"]))
    assert list(batch.requests) == [
        recommend_request(1, 5, genres="Drama"),
        recommend_request(2, 5, genres="Drama"),
        own,
    ]


def test_similar_items_has_the_filters_of_recommend():
    filters = set(pb.Filter.DESCRIPTOR.fields_by_name) - {"include_seen"}
    assert filters == set(FilterFields.__annotations__)
    assert requests.similar_items(1, genres="War").filter.genres == ["War"]
