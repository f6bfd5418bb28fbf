from itertools import permutations

import pytest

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
