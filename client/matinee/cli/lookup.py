"""From what a person types for a movie, an id or a title, to the movie."""

from collections.abc import Iterable

from matinee.cli.show import title
from matinee.client import Client
from matinee.core.errors import InvalidRequestError, MatineeError, NotFoundError, quoted
from matinee.v1 import recommender_pb2 as pb

_ID_PREFIX = "id:"

# The bands of SearchMovies' scores.
WHOLE_TITLE = 1.0
EVERY_WORD = 0.5


def find_movie(client: Client, text: str, *, whole_title: bool = False) -> pb.Movie:
    """The one movie that `text` names. If there is no such one, the error lists the candidates.

    What is plainly an id comes back even if it is unknown, as a movie with no title: each RPC
    has its own rule for those. Writes ask for the `whole_title`, since with Toy Story withdrawn
    "toy story" would fit only its sequel.
    """
    movie_id = text.removeprefix(_ID_PREFIX)
    by_id = next(iter(client.get_movies(movie_id).movies), None)
    if movie_id != text:
        return by_id or pb.Movie(movie_id=movie_id)

    results = client.search_movies(text).results
    whole = [result.movie for result in results if result.score >= WHOLE_TITLE]
    words = [result.movie for result in results if result.score >= EVERY_WORD]
    if by_id is not None:
        matches = [by_id, *(movie for movie in whole if movie.movie_id != movie_id)]
    elif whole_title or text.isdecimal():
        matches = whole
    else:
        matches = whole or words

    if len(matches) == 1:
        return matches[0]
    if matches:
        message = f"{quoted(text)} is ambiguous. Give more of the title, its year, or an id:"
        raise _listing(InvalidRequestError(message), matches)
    if text.isdecimal():
        return pb.Movie(movie_id=text)
    if words:
        message = f"{quoted(text)} is only part of a title. Give the whole title, or an id:"
    else:
        message = f"No movie matches {quoted(text)}." + (" Did you mean:" if results else "")
    raise _listing(NotFoundError(message), (result.movie for result in results))


def find_ids(client: Client, texts: Iterable[str] | None) -> list[str]:
    return [find_movie(client, text).movie_id for text in texts or ()]


def find_rating(client: Client, text: str) -> pb.Rating:
    """Reads MOVIE or MOVIE=RATING. A title may hold an equals sign of its own."""
    movie, _, number = text.rpartition("=")
    try:
        rating = float(number) if movie else None
    except ValueError:
        rating = None
    name = text if rating is None else movie
    return pb.Rating(movie_id=find_movie(client, name).movie_id, rating=rating)


def catalog(client: Client) -> dict[str, pb.Movie]:
    """Every movie that is not withdrawn, by its id."""
    movies, token, version = dict[str, pb.Movie](), "", ""
    while True:
        page = client.list_movies(1000, page_token=token)
        if page.model_version != version:  # The listing has started again.
            movies, version = {}, page.model_version
        movies.update({movie.movie_id: movie for movie in page.movies})
        if not (token := page.next_page_token):
            return movies


def _listing(error: MatineeError, candidates: Iterable[pb.Movie]) -> MatineeError:
    for movie in candidates:
        error.add_note(f"{_ID_PREFIX}{movie.movie_id:<7} {title(movie)}")
    return error
