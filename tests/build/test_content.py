"""Movies that nobody has seen, where only the director tells two tastes apart."""

import numpy as np
import pandas as pd
import pytest

from matinee.build.pipeline import fit
from matinee.core.filters import Filter
from matinee.core.movies import Listing
from matinee.core.settings import Settings
from matinee.core.writes import MovieChanges
from matinee.data import load
from matinee.ranking.query import Query
from tables import as_built

DIRECTORS = "Ann Ash", "Bo Birch"


@pytest.fixture(scope="module")
def recommender():
    """Movies 60 to 63 are built with no ratings, and each has a twin that is added afterwards."""
    random = np.random.default_rng(0)
    movies = pd.DataFrame(
        {
            "id": n,
            "title": f"Film{n}",
            "director": DIRECTORS[n % 2],
            "studio": "Major" if n % 4 < 2 else "Minor",
            "url": f"https://films.test/{n}",
        }
        for n in range(64)
    )
    ratings = pd.DataFrame(
        {"user": user, "movie": n, "rating": 5, "time": random.integers(1e9, 2e9 - 3e8)}
        for user in range(90)
        for n in range(user % 2, 60, 2)
        if random.random() < (0.7 if n % 4 < 2 else 0.15)
    )
    recommender = as_built(fit(load(ratings, movies=movies), Settings(epochs=2)))
    twins = [recommender.catalog[n]._replace(movie_id=f"twin{n}") for n in range(60, 64)]
    return recommender.with_catalog(recommender.catalog.after([MovieChanges(twins, [])]))


@pytest.mark.parametrize("prefix", ["", "twin"])
@pytest.mark.parametrize("user", [0, 1, 2, 3])
def test_the_right_director_comes_first_and_then_the_popular_studio(recommender, prefix, user):
    wanted = Filter(movie_ids=[f"{prefix}{n}" for n in range(60, 64)])
    page = recommender.recommend(Query(str(user), 2, wanted, explain=True))
    ids = [recommender.catalog.ids[row] for row in page.movies]
    assert ids == [f"{prefix}{60 + user % 2}", f"{prefix}{62 + user % 2}"]
    assert page.reasons[0].text.startswith(f"directed by {DIRECTORS[user % 2]}, like Film")


def test_its_neighbours_share_its_director(recommender):
    rows, _ = recommender.similar_items("twin61", 10)
    assert {recommender.catalog[row].attributes["director"] for row in rows} == {DIRECTORS[1]}


def test_it_is_placed_alike_by_a_build_and_by_the_server(recommender):
    vectors = recommender.model.movie_vectors
    assert vectors[np.arange(64, 68)] == pytest.approx(vectors[np.arange(60, 64)], abs=1e-6)


def test_unique_values_are_not_learned_from(recommender):
    assert set(recommender.model.content.encoder.numbers) >= {"director", "studio"}
    assert "url" not in recommender.model.content.encoder.numbers


def test_new_details_move_an_added_movie(recommender):
    for director in DIRECTORS:
        changes = MovieChanges([Listing("moved", "Moved", attributes={"Director": director})], [])
        recommender = recommender.with_catalog(recommender.catalog.after([changes]))
        [row], _ = recommender.similar_items("moved", 1)
        assert recommender.catalog[row].attributes["director"] == director
