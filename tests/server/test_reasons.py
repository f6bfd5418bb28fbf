import re

import numpy as np
import pytest

from tables import brute_user_cf, find, ids


@pytest.mark.parametrize("strategy", ["default", "neural", "user-cf", "popular", "trending"])
def test_explaining_changes_no_list_and_cites_only_the_users_own_likes(client, strategy):
    for user in range(1, 15):
        own = {rating.movie_id: rating.rating for rating in client.get_user(user, 1000).ratings}
        plain = client.recommend(user, strategy=strategy)
        explained = client.recommend(user, strategy=strategy, explain=True)
        assert ids(explained) == ids(plain)
        assert not any(result.reason for result in plain.results)
        for result in explained.results:
            assert result.reason
            assert all(own[movie.movie_id] >= 4 for movie in result.reason_movies)
            for first in result.reason_movies[:1]:
                assert result.reason == f"because you rated {first.title} {own[first.movie_id]:g}"


def test_trending_and_popular_are_said_only_of_the_leaders(client):
    for strategy in ("trending", "popular"):
        leaders = ids(client.recommend(count=30, strategy=strategy))
        said = {
            result.movie.movie_id
            for asked in ("default", strategy)
            for result in client.recommend(1, 1000, strategy=asked, explain=True).results
            if result.reason == strategy
        }
        assert said
        assert said <= set(leaders)


def test_a_cited_movie_is_a_near_one(client):
    cited = [
        (result.movie.movie_id, result.reason_movies[0].movie_id)
        for user in range(1, 9)
        for result in client.recommend(user, explain=True).results
        if result.reason_movies
    ]
    assert len(cited) >= 20
    assert all(other in ids(client.similar_items(movie, 30)) for movie, other in cited)


def test_no_reason_names_an_excluded_genre(client):
    batch = client.batch_recommend(range(1, 40), 20, exclude_genres="Thriller", explain=True)
    cited = [m for each in batch.responses for result in each.results for m in result.reason_movies]
    assert cited
    assert not any("Thriller" in movie.genres for movie in cited)


def test_variety_is_named_where_it_is_why(client):
    best, varied = ids(client.recommend(1, 22)), client.recommend(1, diversity=1, explain=True)
    named = [result.reason == "for variety" for result in varied.results]
    assert any(named)
    assert named == [movie not in best for movie in ids(varied)]


def test_the_count_of_viewers_is_true(client, dataset):
    nearest = np.argsort(-brute_user_cf(dataset, 0)[0].round(12), kind="stable")[:80]
    ratings = dataset.ratings
    likes = ratings.movies[np.isin(ratings.users, nearest) & (ratings.values >= 4)]
    for result in client.recommend(1, strategy="user-cf", explain=True).results:
        count = re.fullmatch(r"liked by (\d+) viewers? with your taste", result.reason)[1]
        assert int(count) == (likes == dataset.movies.ids.index(result.movie.movie_id)).sum()


def test_a_movie_falls_when_the_movies_behind_it_are_taken_away(client):
    titles = ["The Shining", "Toy Story", "The Godfather", "Notting Hill", "The Matrix", "Scream"]
    history = {find(client, title): 5 for title in titles}
    falls = []
    for rank, result in enumerate(
        client.recommend(count=20, history=history, explain=True).results
    ):
        if behind := {movie.movie_id for movie in result.reason_movies}:
            rest = {movie: stars for movie, stars in history.items() if movie not in behind}
            after = ids(client.recommend(count=1000, history=rest, exclude_movie_ids=behind))
            falls.append(after.index(result.movie.movie_id) > rank)
    assert len(falls) >= 10
    assert np.mean(falls) >= 0.8
