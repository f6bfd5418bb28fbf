"""`matinee recommend`: a list for one user, for several, or for someone not in the data."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Annotated

from typer import Argument, Option

from matinee.cli import options, show, terminal
from matinee.cli.filters import Narrowing, promotion
from matinee.cli.groups import filtering
from matinee.cli.lookup import find_movie, find_rating
from matinee.client import Client, ClientError, raise_for_error
from matinee.core.errors import InvalidRequestError
from matinee.v1 import recommender_pb2 as pb


@filtering
def recommend(
    client: Client,
    narrowing: Narrowing,
    users: Annotated[
        list[str] | None,
        Argument(metavar="USER", help="Users' ids. Leave out for someone new."),
    ] = None,
    count: options.Count = 10,
    strategy: options.Strategy = "default",
    attributes: options.Attributes = None,
    include_seen: Annotated[bool, Option("--include-seen", help="Allow seen movies.")] = False,
    history: Annotated[
        list[str] | None,
        Option(metavar="MOVIE[=RATING]", help="Count this as seen. Repeatable, oldest first."),
    ] = None,
    gender: Annotated[str, Option(help="The user's gender, as the data writes it.")] = "",
    age: Annotated[int | None, Option(metavar="YEARS", help="The user's age.")] = None,
    occupation: Annotated[str, Option(help="The user's occupation, as the data writes it.")] = "",
    favorite_genres: Annotated[
        list[str] | None,
        Option("--favorite-genre", metavar="GENRE", help="For a user with no history. Repeatable."),
    ] = None,
    as_of: Annotated[datetime | None, options.time("--as-of", "Local, and now by default.")] = None,
    diversity: Annotated[float, Option(help="From 0, the best, to 1, the most varied.")] = 0.0,
    explain: Annotated[bool, Option("--explain", help="Say why each movie is there.")] = False,
    page_token: options.PageToken = "",
    skip_trials: Annotated[bool, Option("--skip-trials", help="Try out no new title.")] = False,
    like: Annotated[str, Option(metavar="MOVIE", help="Keep near this movie.")] = "",
    promote: Annotated[
        list[str] | None,
        Option(metavar="PLACE:TEST", help="Give a place to a movie: 3:genres=Horror. Repeatable."),
    ] = None,
    others: Annotated[
        list[str] | None, Option("--with", metavar="USER", help="Who else will watch. Repeatable.")
    ] = None,
    distinct: Annotated[bool, Option("--distinct", help="Put no movie in two lists.")] = False,
    skip_experiment: Annotated[
        bool, Option("--skip-experiment", help="Stay out of any experiment.")
    ] = False,
    json: options.Json = False,
) -> None:
    """List the movies that a user should see next."""
    users = users or [""]
    if page_token and len(users) > 1:
        raise InvalidRequestError("A page token continues one user's list: give one user.")
    ask = (
        partial(client.recommend, users[0])
        if len(users) == 1
        else partial(client.batch_recommend, users, distinct=distinct)
    )
    response = ask(
        count,
        strategy=strategy,
        **narrowing(client),
        attributes=attributes or (),
        include_seen=include_seen,
        history=[find_rating(client, text) for text in history or ()],
        profile={
            "gender": gender,
            "age": age or 0,
            "occupation": occupation,
            "genres": favorite_genres or (),
        },
        as_of_time=as_of,
        diversity=diversity,
        explain=explain,
        page_token=page_token,
        skip_trials=skip_trials,
        like_movie_id=find_movie(client, like).movie_id if like else "",
        promotions=list(map(promotion, promote or ())),
        with_user_ids=others or (),
        skip_experiment=skip_experiment,
    )
    if isinstance(response, pb.RecommendResponse):
        _print_one(response, json=json)
        if promote and not json and not any(result.promoted for result in response.results):
            terminal.note("No movie is promoted on this page.")
    else:
        _print_many(users, response, json=json)


def _print_one(response: pb.RecommendResponse, *, json: bool) -> None:
    if json:
        terminal.json(response)
        return
    show.recommendations(response)
    show.next_page(response.next_page_token)


def _print_many(users: Sequence[str], batch: pb.BatchRecommendResponse, *, json: bool) -> None:
    """Prints every list that came back, and then fails if any did not."""
    if json:
        terminal.json(batch)
    else:
        for user, response in zip(users, batch.responses, strict=True):
            if not response.HasField("error"):
                terminal.line(f"User {user}")
                show.recommendations(response)
                terminal.line()
    for user, response in zip(users, batch.responses, strict=True):
        try:
            raise_for_error(response)
        except ClientError as error:
            error.add_note(f"for user {user}")
            raise
