"""The guarantees that every list keeps, whatever the strategy."""

import math
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matinee.client import InvalidArgumentError, NotFoundError, recommend_request
from tables import brute_user_cf, find, ids, scores

STRATEGIES = ["default", "neural", "user-cf", "popular", "trending"]
GENRES = st.lists(st.sampled_from(["Drama", "Comedy", "Horror", "Action", "Western"]), max_size=2)
MOVIES = st.lists(st.integers(1, 320).map(str), max_size=40)
YEARS = st.none() | st.integers(1940, 2020)
each_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


def seen_by(client, user):
    return {rating.movie_id for rating in client.get_user(user, 1000).ratings}


@each_strategy
@settings(max_examples=40)
@given(
    user=st.integers(1, 600),
    count=st.integers(1, 300),
    history=st.lists(st.tuples(st.integers(1, 290).map(str), st.integers(1, 5)), max_size=2),
    only=st.none() | MOVIES,
    exclude=MOVIES,
    genres=GENRES,
    exclude_genres=GENRES,
    years=st.tuples(YEARS, YEARS).filter(lambda y: None in y or y[0] <= y[1]),
    include_seen=st.booleans(),
)
def test_a_filter_only_removes_from_one_order(
    client,
    strategy,
    user,
    count,
    history,
    only,
    exclude,
    genres,
    exclude_genres,
    years,
    include_seen,
):
    # The default strategy has a second order, for a caller's own list.
    listed = range(1, 321) if only is not None and strategy == "default" else None
    whole = client.recommend(
        user, 1000, strategy=strategy, history=history, movie_ids=listed, include_seen=True
    )
    assert len(set(ids(whole))) == client.get_model().movie_count
    assert all(map(math.isfinite, scores(whole)))
    assert scores(whole) == sorted(scores(whole), reverse=True)
    barred = set() if include_seen else seen_by(client, user) | {movie for movie, _ in history}
    expected = [
        result
        for result in whole.results
        if (movie := result.movie).movie_id not in barred | set(exclude)
        and (only is None or movie.movie_id in only)
        and (not genres or set(genres) & set(movie.genres))
        and not set(exclude_genres) & set(movie.genres)
        and (years[0] or 0) <= movie.year <= (years[1] or 9999)
    ][:count]
    filtered = client.recommend(
        user,
        count,
        strategy=strategy,
        history=history,
        movie_ids=only,
        exclude_movie_ids=exclude,
        genres=genres,
        exclude_genres=exclude_genres,
        min_year=years[0],
        max_year=years[1],
        include_seen=include_seen,
    )
    assert ids(filtered) == [result.movie.movie_id for result in expected]
    assert scores(filtered) == pytest.approx([result.score for result in expected], abs=1e-4)


@each_strategy
def test_someone_who_has_seen_all_but_three_gets_those_three(client, dataset, strategy):
    *seen, a, b, c = dataset.movies.ids
    response = client.recommend(history=seen, strategy=strategy)
    assert sorted(ids(response)) == sorted([a, b, c])
    assert not response.next_page_token
    assert not client.recommend(history=dataset.movies.ids, strategy=strategy).results


@pytest.mark.parametrize("user", [0, 17, 599])
def test_user_cf_equals_brute_force(client, dataset, user):
    similarity, expected = brute_user_cf(dataset, user)
    name = dataset.users.ids[user]
    near = client.similar_users(name, 1000, strategy="user-cf").results
    order = np.argsort(-similarity.round(12), kind="stable")[:-1]
    assert [each.user_id for each in near] == [dataset.users.ids[row] for row in order]
    assert [each.score for each in near] == pytest.approx(similarity[order], abs=1e-6)
    response = client.recommend(name, 1000, strategy="user-cf", include_seen=True)
    got = dict(zip(ids(response), scores(response), strict=True))
    assert [max(got[movie], 0) for movie in dataset.movies.ids] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("strategy", ["default", "neural", "user-cf"])
def test_a_stranger_gets_what_is_trending(client, strategy):
    response = client.recommend("nobody", strategy=strategy, history=["no such film"])
    assert not response.personalized
    assert list(response.unknown_movie_ids) == ["no such film"]
    assert response.results == client.recommend(strategy="trending").results


def test_popular_is_by_all_ratings(client, dataset):
    response = client.recommend(strategy="popular")
    assert scores(response) == sorted(dataset.rating_counts, reverse=True)[:10]


def test_counts(client):
    assert len(client.recommend(1, 0).results) == 10
    assert len(client.similar_users(1, 10**6).results) == 599


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"count": -1}, "negative"),
        ({"genres": "Dram"}, "unknown genre 'Dram'; the genres are Action, "),
        ({"exclude_genres": "x" * 256}, "unknown genre"),
        ({"profile": {"genres": "Dram"}}, "unknown genre"),
        ({"profile": {"age": -3}}, "negative"),
        ({"min_year": 2000, "max_year": 1990}, "after max_year"),
        ({"diversity": math.nan}, "diversity"),
        ({"diversity": 1.5}, "diversity"),
        ({"history": [("1", math.nan)]}, "off the scale"),
        ({"history": [("1", 6)]}, "off the scale, 1 to 5"),
        ({"history": ["1"] * 10_001}, "limit is 10,000"),
        ({"page_token": "AAAAAA=="}, "malformed"),
        ({"page_token": "é"}, "malformed"),
        ({"strategy": 99}, "unknown strategy"),
    ],
)
def test_a_bad_request_names_its_cause(client, options, cause):
    with pytest.raises(InvalidArgumentError, match=cause):
        client.recommend("1", **options)


@pytest.mark.parametrize("call", ["similar_items", "similar_users", "user_favorite", "get_user"])
def test_an_unknown_subject_is_not_found(client, call):
    with pytest.raises(NotFoundError, match="unknown"):
        getattr(client, call)("x" * 256)


def test_no_movie_or_user_is_its_own_neighbour(client, dataset):
    for movie in dataset.movies.ids[::10]:
        assert set(ids(client.similar_items(movie, 1000))) == set(dataset.movies.ids) - {movie}
    assert "7" not in [each.user_id for each in client.similar_users(7, 1000).results]


def test_the_favourite_is_the_best_prediction_among_well_rated_movies(client, dataset):
    trusted = [m for m, n in zip(dataset.movies.ids, dataset.rating_counts, strict=True) if n >= 30]
    for user in range(1, 20):
        predicted = dict(zip(trusted, client.predict_ratings(user, trusted).ratings, strict=True))
        seen = seen_by(client, user)
        for unseen_only in (False, True):
            favorite = client.user_favorite(user, unseen_only=unseen_only)
            movie = favorite.result.movie.movie_id
            best = max(v for m, v in predicted.items() if not (unseen_only and m in seen))
            assert favorite.result.score == pytest.approx(best) == predicted[movie]
            assert favorite.seen == (movie in seen)


def test_predictions_fall_back_to_priors(client):
    response = client.predict_ratings("nobody", ["1", "nothing", "2", "nothing"])
    assert list(response.unknown_movie_ids) == ["nothing"]
    assert len(response.ratings) == 4
    assert all(2 < rating < 5 for rating in response.ratings)
    assert response.ratings[0] != response.ratings[2]


def test_a_session_ends_after_an_hour(client):
    last = client.get_user(5).ratings[0].time.seconds

    def after(seconds):
        return scores(client.recommend(5, as_of_time=datetime.fromtimestamp(last + seconds, UTC)))

    assert after(60) == after(3599) != after(3601) == scores(client.recommend(5))


HORROR = ["The Shining", "The Exorcist", "Halloween 1978", "Scream", "A Nightmare on Elm Street"]


def horror_films(response):
    return sum("Horror" in result.movie.genres for result in response.results)


def test_likes_draw_similar_films_and_dislikes_repel_them(client):
    films = [find(client, title) for title in HORROR]
    loved, hated = (client.recommend(history=dict.fromkeys(films, stars)) for stars in (5, 1))
    assert loved.personalized
    assert horror_films(loved) >= 5
    assert horror_films(hated) <= 1


def test_a_profile_helps_when_there_is_no_history(client):
    fan = client.recommend(profile={"genres": "horror"})
    assert fan.personalized
    assert horror_films(fan) >= 7
    young, old = (client.recommend(profile={"age": age}) for age in (12, 70))
    assert young.personalized
    assert scores(young) != scores(old)


def test_one_bad_entry_of_a_batch_fails_alone(client):
    batch = client.batch_recommend([1, recommend_request(2, genres="Dram"), 3])
    assert [each.error.code for each in batch.responses] == [0, 3, 0]
    assert batch.responses[2] == client.recommend(3)
    with pytest.raises(InvalidArgumentError, match="limit is 20,000"):
        client.batch_recommend(range(21), 1000)
