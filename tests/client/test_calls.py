"""Both clients against the real server."""

import asyncio
from datetime import UTC, datetime

import pytest

from matinee.client import (
    AsyncClient,
    Client,
    InvalidArgumentError,
    NotFoundError,
    raise_for_error,
    recommend_request,
)

NOW = datetime.now(UTC)


@pytest.fixture(scope="module")
def client(target):
    with Client(target) as client:
        yield client


def ids(response):
    return [result.movie.movie_id for result in response.results]


def test_each_method_reaches_its_rpc(client):
    movie = client.search_movies("the lion king").results[0].movie
    assert movie.title == "The Lion King (1994)"
    assert list(client.get_movies(movie.movie_id).movies) == [movie]
    assert len(client.recommend(1, count=7).results) == 7
    assert len(client.similar_items(movie.movie_id, 3).results) == 3
    assert len(client.similar_users(1, 4, strategy="user-cf").results) == 4
    assert not client.user_favorite(1, unseen_only=True).seen
    assert len(client.predict_ratings(1, [movie.movie_id] * 2).ratings) == 2
    assert len(client.get_user(1, 2).ratings) == 2
    assert client.get_model().simulated


def test_the_async_client_gives_the_same_answers(client, target):
    async def ask():
        async with AsyncClient(target) as later:
            return await asyncio.gather(
                *(later.recommend(user, as_of_time=NOW) for user in range(1, 6))
            )

    assert asyncio.run(ask()) == [client.recommend(user, as_of_time=NOW) for user in range(1, 6)]


def test_history_makes_a_strangers_list_personal(client):
    seen = ids(client.recommend(count=3))
    response = client.recommend(history=[(movie, 5) for movie in seen] + ["no-such-movie"])
    assert response.personalized
    assert response.unknown_movie_ids == ["no-such-movie"]
    assert not set(seen) & set(ids(response))


def test_pages_follow_on(client):
    first = client.recommend(1, 5)
    second = client.recommend(1, 5, page_token=first.next_page_token)
    assert ids(first) + ids(second) == ids(client.recommend(1, 10))


def test_ranking_an_empty_list_gives_an_empty_list(client):
    assert ids(client.recommend(1, movie_ids=[])) == []


def test_a_bad_entry_of_a_batch_fails_alone(client):
    good, bad = client.batch_recommend([1, recommend_request(2, -1)], count=3).responses
    raise_for_error(good)
    assert ids(good) == ids(client.recommend(1, 3))
    with pytest.raises(InvalidArgumentError):
        raise_for_error(bad)


def test_an_unknown_subject_is_not_found(client):
    with pytest.raises(NotFoundError, match="nobody"):
        client.user_favorite("nobody")


@pytest.mark.parametrize(
    "options",
    [
        {"count": -1},
        {"count": 2**31},
        {"count": 2**70},
        {"genres": "Polka"},
        {"user_id": "\udcff"},
        {"profile": {"height": 2}},
    ],
)
def test_a_bad_argument_has_one_kind_whichever_side_finds_it(client, options):
    with pytest.raises(InvalidArgumentError):
        client.recommend(**options)
