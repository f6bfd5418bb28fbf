"""The other commands that ask a running server one question."""

from typing import Annotated

from typer import Argument, Option

from matinee.cli import options, show, terminal
from matinee.cli.filters import Narrowing
from matinee.cli.groups import calling, filtering
from matinee.cli.lookup import EVERY_WORD, catalog, find_ids, find_movie
from matinee.client import Client
from matinee.core.errors import MatineeError, NotFoundError
from matinee.v1 import recommender_pb2 as pb

PAGE = 1000  # entries, which is the most that a call gives


@filtering
def similar(
    client: Client,
    narrowing: Narrowing,
    movie: Annotated[str, Argument(metavar="MOVIE", help="An id or a title.")],
    count: options.Count = 10,
    attributes: options.Attributes = None,
    json: options.Json = False,
) -> None:
    """List the movies most like a given one."""
    subject = find_movie(client, movie)
    response = client.similar_items(
        subject.movie_id, count, attributes=attributes or (), **narrowing(client)
    )
    if json:
        terminal.json(response)
    else:
        terminal.line(f"Like {show.title(subject)}")
        show.movies(response.results)


@calling
def similar_users(
    client: Client,
    user: options.User,
    count: options.Count = 10,
    strategy: options.Strategy = "default",
    json: options.Json = False,
) -> None:
    """List the users most like a given one."""
    response = client.similar_users(user, count, strategy=strategy)
    if json:
        terminal.json(response)
    else:
        show.users(response.results, "Similarity")


@calling
def recommend_users(
    client: Client,
    movie: Annotated[str, Argument(metavar="MOVIE", help="An id or a title.")],
    count: Annotated[int, Option("--count", "-n", metavar="N", help="How many to list.")] = 10,
    page_token: options.PageToken = "",
    json: options.Json = False,
) -> None:
    """List the users who have not seen a movie, and are the most likely to want it."""
    subject = find_movie(client, movie)
    response = client.recommend_users(subject.movie_id, min(count, PAGE), page_token=page_token)
    while (left := count - len(response.results)) > 0 and (token := response.next_page_token):
        response.ClearField("next_page_token")
        response.MergeFrom(
            client.recommend_users(subject.movie_id, min(left, PAGE), page_token=token)
        )
    if json:
        terminal.json(response)
    else:
        terminal.line(f"For {show.title(subject)}")
        show.users(response.results, "Score")
        show.next_page(response.next_page_token)


@filtering
def favorite(
    client: Client,
    narrowing: Narrowing,
    user: options.User,
    unseen_only: Annotated[bool, Option("--unseen-only", help="Skip seen movies.")] = False,
    attributes: options.Attributes = None,
    json: options.Json = False,
) -> None:
    """Name the movie that a user would rate highest."""
    response = client.user_favorite(
        user, unseen_only=unseen_only, attributes=attributes or (), **narrowing(client)
    )
    (terminal.json if json else show.favorite)(response)


@calling
def predict(
    client: Client,
    user: options.User,
    movies: Annotated[list[str], Argument(metavar="MOVIE", help="Ids or titles.")],
    json: options.Json = False,
) -> None:
    """Predict the ratings that a user would give."""
    asked = [find_movie(client, text) for text in movies]
    response = client.predict_ratings(user, [movie.movie_id for movie in asked])
    if response.watches_only:
        raise MatineeError("This model's data has too few ratings to predict any from.")
    if json:
        terminal.json(response)
    else:
        show.predictions(response, asked)


@filtering
def search(
    client: Client,
    narrowing: Narrowing,
    words: Annotated[list[str], Argument(metavar="TEXT", help="Words of a title.")],
    count: options.Count = 10,
    attributes: options.Attributes = None,
    json: options.Json = False,
) -> None:
    """Find movies by title."""
    response = client.search_movies(
        " ".join(words), count, attributes=attributes or (), **narrowing(client)
    )
    if json:
        terminal.json(response)
        return
    if response.results and response.results[0].score < EVERY_WORD:
        terminal.line("No title has those words. These come closest:")
    show.movies(response.results)


@calling
def movies(
    client: Client,
    names: Annotated[
        list[str] | None,
        Argument(metavar="[MOVIE]", help="Ids or titles. Leave out to list the catalogue."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Show all that is known of some movies, or list every one that is not withdrawn."""
    if names:
        found = client.get_movies(find_ids(client, names))
        (terminal.json if json else show.details)(found)
        if found.unknown_movie_ids:
            raise NotFoundError(f"Unknown or not available: {', '.join(found.unknown_movie_ids)}")
    elif json:
        terminal.json(pb.ListMoviesResponse(movies=catalog(client).values()))
    else:
        show.catalog(catalog(client).values())


@calling
def user(
    client: Client,
    user: options.User,
    count: options.Count = 10,
    everything: Annotated[
        bool, Option("--all", help="Everything that is held about them.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Show a user's profile and latest movies."""
    response = client.get_user(user, PAGE if everything else count)
    while everything and (token := response.next_page_token):
        page = client.get_user(user, PAGE, page_token=token)
        response.ClearField("next_page_token")
        page.ClearField("profile")
        response.MergeFrom(page)
    (terminal.json if json else show.user)(response)


@calling
def status(client: Client, json: options.Json = False) -> None:
    """Show what is being served, and how good it is."""
    response = client.get_model()
    (terminal.json if json else show.model)(response)
