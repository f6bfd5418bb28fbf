import numpy as np
import pytest

from matinee.core import titles

MOVIES = [
    ("Lion King, The (1994)", 1994),
    ("The Lion King (2019)", 2019),
    ("Seven (a.k.a. Se7en) (1995)", 1995),
    ("Misérables, Les (1995)", 1995),
    ("Toy Story (1995)", 1995),
    ("Toy Story 2 (1999)", 1999),
    ("Schindler's List (1993)", 1993),
    ("霸王别姬", 0),
    ("1917 (2019)", 2019),
    ("(500) Days of Summer (2009)", 2009),
    ("$ (1971)", 1971),
]
KEYS = [titles.search_key(*movie) for movie in MOVIES]
AVAILABLE = np.ones(len(KEYS), bool)


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("the lion king", {0, 1}),
        ("LION KING 1994", {0}),
        ("The Lion King (2019)", {1}),
        ("se7en", {2}),
        ("les miserables", {3}),
        ("toy story", {4}),
        ("schindlers list", {6}),
        ("1917", {8}),
        ("500 days of summer", {9}),
        *((title, {row}) for row, (title, _) in enumerate(MOVIES)),
    ],
)
def test_whole_titles(query, rows):
    assert {
        row for row, score in titles.matches(query, KEYS, AVAILABLE).items() if score == 1
    } == rows


def test_words_and_near_spellings():
    assert titles.matches("toy story", KEYS, AVAILABLE) == {4: 1, 5: 0.9}
    assert titles.matches("story to", KEYS, AVAILABLE) == {4: 0.5, 5: 0.5}
    assert titles.matches("别姬", KEYS, AVAILABLE) == {7: 0.7}
    assert 0 < titles.matches("shindlers list", KEYS, AVAILABLE)[6] < 0.5
    assert titles.matches("zzz", KEYS, AVAILABLE) == titles.matches("?!", KEYS, AVAILABLE) == {}
