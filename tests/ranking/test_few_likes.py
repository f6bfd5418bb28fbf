from itertools import permutations

import pytest

from matinee.core.events import Event
from matinee.core.user import SESSION_GAP
from matinee.ranking.query import Query
from tables import find, ids


@pytest.mark.parametrize(
    ("genre", "titles"),
    [
        ("Horror", ["Scream", "The Shining", "Psycho"]),
        ("Animation", ["Toy Story", "The Lion King", "Spirited Away"]),
    ],
)
def test_three_likes_make_one_personal_list_in_any_order(client, genre, titles):
    movies = [find(client, title) for title in titles]
    lists = [client.recommend(history=dict.fromkeys(order, 5)) for order in permutations(movies)]
    assert all(ids(each) == ids(lists[0]) for each in lists)
    assert sum(genre in result.movie.genres for result in lists[0].results) >= 5


@pytest.mark.parametrize(("stars", "named"), [(5, True), (3, False)])
def test_naming_a_few_favourites_starts_no_session(recommender, stars, named):
    ids, time = recommender.catalog.ids, 2e9
    alike = recommender.similar_items(ids[0], 3)[0]
    history = [Event.rating(ids[movie], stars, time) for movie in alike]
    now, later = (
        recommender.recommend(Query(history=history, as_of=time + wait))
        for wait in (1, SESSION_GAP + 1)
    )
    assert (now.scores.tolist() == later.scores.tolist()) == named
