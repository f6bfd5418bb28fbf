"""Which movie a piece of text names, on a catalogue small enough to check by hand."""

import pytest

from matinee.cli.lookup import find_movie, find_rating
from matinee.core.errors import InvalidRequestError, NotFoundError
from matinee.v1 import recommender_pb2 as pb

TITLES = {
    "1": "Alien (1979)",
    "2": "Alien 3 (1992)",
    "3": "1917 (2019)",
    "4": "Hamlet (1948)",
    "5": "Hamlet (1996)",
    "6": "E=mc2 (1996)",
    "300": "300 (2006)",
    "1917": "Armageddon (1998)",
}
SEARCHES = {
    "alien": {"1": 1.0, "2": 0.7},
    "alien 1992": {"2": 0.7},
    "ailen": {"1": 0.4},
    "3": {"2": 0.6},
    "300": {"300": 1.0},
    "1917": {"3": 1.0},
    "1917 (2019)": {"3": 1.0},
    "hamlet": {"4": 1.0, "5": 1.0},
    "1996": {"5": 0.5, "6": 0.5},
    "E=mc2": {"6": 1.0},
}


class Catalogue:
    def get_movies(self, movie_id):
        return pb.GetMoviesResponse(movies=[movie(movie_id)] if movie_id in TITLES else [])

    def search_movies(self, text):
        found = SEARCHES.get(text, {}).items()
        return pb.SearchMoviesResponse(
            results=[pb.ScoredMovie(movie=movie(key), score=score) for key, score in found]
        )


def movie(movie_id):
    return pb.Movie(movie_id=movie_id, title=TITLES[movie_id])


@pytest.mark.parametrize(
    ("text", "movie_id"),
    [
        ("alien", "1"),
        ("alien 1992", "2"),
        ("3", "3"),
        ("300", "300"),
        ("id:1917", "1917"),
        ("1917 (2019)", "3"),
    ],
)
def test_one_movie_wins(text, movie_id):
    assert find_movie(Catalogue(), text) == movie(movie_id)


@pytest.mark.parametrize(
    ("text", "kind", "candidates"),
    [
        ("hamlet", InvalidRequestError, ["4", "5"]),
        ("1917", InvalidRequestError, ["1917", "3"]),
        ("ailen", NotFoundError, ["1"]),
        ("zzz", NotFoundError, []),
    ],
)
def test_otherwise_the_candidates_are_listed(text, kind, candidates):
    with pytest.raises(kind, match=text) as caught:
        find_movie(Catalogue(), text)
    listed = [note.split(maxsplit=1) for note in getattr(caught.value, "__notes__", [])]
    assert listed == [[f"id:{movie_id}", TITLES[movie_id]] for movie_id in candidates]


@pytest.mark.parametrize("text", ["999", "id:999"])
def test_an_unknown_id_is_left_to_the_server(text):
    assert find_movie(Catalogue(), text) == pb.Movie(movie_id="999")


@pytest.mark.parametrize(
    ("text", "movie_id", "rating"),
    [
        ("alien", "1", None),
        ("3", "3", None),
        ("alien=4.5", "1", 4.5),
        ("alien=0", "1", 0),
        ("E=mc2", "6", None),
        ("E=mc2=3", "6", 3),
    ],
)
def test_a_rating_follows_the_last_equals_sign(text, movie_id, rating):
    assert find_rating(Catalogue(), text) == pb.Rating(movie_id=movie_id, rating=rating)


def test_a_number_is_never_a_word_of_a_title_and_a_write_needs_the_whole():
    assert find_movie(Catalogue(), "1996") == pb.Movie(movie_id="1996")
    with pytest.raises(NotFoundError, match="only part of a title"):
        find_movie(Catalogue(), "alien 1992", whole_title=True)
