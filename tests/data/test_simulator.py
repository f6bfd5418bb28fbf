from datetime import UTC, datetime

import numpy as np
import pytest

from matinee.core.events import Kind
from matinee.data.simulator import demo_dataset, invented_movies, showcase, simulate


@pytest.fixture(scope="module")
def demo():
    return demo_dataset()


def test_the_demo_is_labelled_and_of_its_stated_size(demo):
    assert (demo.name, demo.simulated) == ("demo", True)
    assert demo.users.ids == [str(number) for number in range(1, 601)]
    assert 24_000 < len(demo.ratings) <= 25_000
    assert set(demo.ratings.values) == {1, 2, 3, 4, 5}
    assert len(set(demo.movies.titles)) == len(demo.movies.ids) > 280
    assert [int(title[-5:-1]) for title in demo.movies.titles] == demo.movies.years.tolist()


def test_the_showcase_adds_a_play_log_and_attributes_that_are_marked_as_made_up(demo):
    shown = showcase()
    assert (shown.simulated, shown.has_ratings) == (True, True)
    assert shown.movies.titles == demo.movies.titles
    assert len(shown.events) < 1.2 * len(demo.events)  # so that it builds about as quickly
    kinds = {Kind.CLICK, Kind.SAVE, Kind.PLAY, Kind.LIKE, Kind.DISLIKE, Kind.RATE}
    assert set(shown.events.records["kind"]) == kinds
    for movie in shown.movies:
        assert [name.partition("_")[0] for name in movie.attributes] == ["simulated"] * 3
    assert shown.events.records.tobytes() == showcase().events.records.tobytes()


def test_the_seed_decides_the_data(demo):
    again = demo_dataset()
    for field in ("starts", "movies", "values", "times"):
        np.testing.assert_array_equal(getattr(again.ratings, field), getattr(demo.ratings, field))
    assert not np.array_equal(demo_dataset(seed=1).ratings.movies, demo.ratings.movies)


def test_ratings_come_in_visits_in_the_past(demo):
    gaps = np.diff(demo.ratings.times)[np.diff(demo.ratings.users) == 0]
    assert gaps.min() >= 0
    assert 0.7 < np.mean(gaps < 300) < 0.9
    assert demo.ratings.times.max() < datetime(2026, 1, 1, tzinfo=UTC).timestamp()


def test_films_in_a_visit_are_more_alike_than_those_of_different_visits(demo):
    genres = [set(demo.movies.genres[movie]) for movie in demo.ratings.movies]
    alike = np.array([bool(genres[i] & genres[i + 1]) for i in range(len(genres) - 1)])
    same_visit = np.abs(np.diff(demo.ratings.times)) < 300
    assert alike[same_visit].mean() > alike[~same_visit].mean() + 0.2


@pytest.mark.parametrize(
    ("title", "genre"), [("Toy Story (1995)", "Children"), ("Halloween (1978)", "Horror")]
)
def test_films_with_the_same_viewers_share_a_genre(demo, title, genre):
    seen = np.zeros((len(demo.movies.ids), len(demo.users.ids)))
    seen[demo.ratings.movies, demo.ratings.users] = 1
    seen /= np.linalg.norm(seen, axis=1, keepdims=True)
    nearest = np.argsort(-seen @ seen[demo.movies.titles.index(title)])[1:11]
    assert sum(genre in demo.movies.genres[movie] for movie in nearest) >= 8


def test_a_large_simulation_is_skewed_and_has_no_repeats():
    ratings = simulate(invented_movies(20_000, seed=1), 30_000, 300_000, seed=1).ratings
    assert 299_000 < len(ratings) <= 300_000
    assert len(ratings.lengths) == 30_000
    assert ratings.lengths.min() > 0
    assert len(np.unique(ratings.users * np.int64(20_000) + ratings.movies)) == len(ratings)
    assert np.sort(np.bincount(ratings.movies))[-2_000:].sum() > 0.6 * len(ratings)


def test_the_smallest_simulation():
    assert len(simulate(invented_movies(1), user_count=1, rating_count=1).ratings) == 1
    with pytest.raises(ValueError, match="a rating for each user"):
        simulate(invented_movies(5), user_count=2, rating_count=1)
