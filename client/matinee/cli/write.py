"""The commands that tell a running server what has changed."""

import re
from datetime import UTC, datetime
from typing import Annotated

from google.protobuf.message import Message
from typer import Argument, Option

from matinee.cli import options, show, terminal
from matinee.cli.filters import values_in
from matinee.cli.groups import calling
from matinee.cli.lookup import find_movie
from matinee.client import Client, KindName, Profile
from matinee.core.errors import InvalidRequestError, quoted

One = Annotated[str, Argument(metavar="MOVIE", help="An id or a whole title.")]
Many = Annotated[list[str], Argument(metavar="MOVIE", help="Ids or whole titles.")]


@calling
def rate(
    client: Client,
    user: options.User,
    movie: One,
    rating: Annotated[
        float | None, Argument(metavar="[RATING]", help="Leave out for watched, not rated.")
    ] = None,
    json: options.Json = False,
) -> None:
    """Record or change a user's rating of a movie."""
    found = find_movie(client, movie, whole_title=True)
    response = client.record_feedback(user, {found.movie_id: rating})
    deed = (
        f"watched {show.title(found)}"
        if rating is None
        else f"rated {show.title(found)} {rating:g}"
    )
    _confirm(response, f"User {user} {deed}.", json=json)


@calling
def unrate(
    client: Client,
    user: options.User,
    movies: Many,
    json: options.Json = False,
) -> None:
    """Take back a user's ratings, so that the movies count as unseen."""
    client.get_user(user)  # so that a mistyped id is an error
    found = [find_movie(client, text, whole_title=True) for text in movies]
    response = client.record_feedback(user, remove_movie_ids=[movie.movie_id for movie in found])
    _confirm(
        response, f"Now unseen by user {user}: {'; '.join(map(show.title, found))}.", json=json
    )


@calling
def record(
    client: Client,
    user: options.User,
    kind: Annotated[KindName, Argument(metavar="KIND", help="Such as click, play or like.")],
    movie: One,
    rating: Annotated[float | None, Option(help="For rate.")] = None,
    progress: Annotated[float | None, Option(help="For play: from 0 to 1.")] = None,
    amount: Annotated[float | None, Option(help="For play: plays, minutes or hours.")] = None,
    time: Annotated[datetime | None, options.time("--time", "Local, and now by default.")] = None,
    json: options.Json = False,
) -> None:
    """Record one event of any kind."""
    found = find_movie(client, movie, whole_title=True)
    response = client.record_events(
        {
            "user_id": user,
            "movie_id": found.movie_id,
            "kind": kind,
            "rating": rating,
            "progress": progress,
            "amount": amount,
            "time": time,
        }
    )
    if response.rejections:
        raise InvalidRequestError(response.rejections[0].error.message)
    _confirm(response, f"Recorded for user {user}: {kind}, {show.title(found)}.", json=json)


@calling
def add_movie(
    client: Client,
    movie_id: Annotated[str, Argument(metavar="ID")],
    title: Annotated[
        str, Argument(metavar="[TITLE]", help="Leave out to bring back a withdrawn movie.")
    ] = "",
    year: Annotated[
        int,
        Option(min=0, max=9999, help="The default is the year in the title.", show_default=False),
    ] = 0,
    genres: Annotated[
        list[str] | None, Option("--genre", metavar="GENRE", help="Repeatable.")
    ] = None,
    attributes: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="An attribute, as in cast=A,B. Repeatable."),
    ] = None,
    start: Annotated[datetime | None, options.time("--available-from", "UTC by default.")] = None,
    end: Annotated[datetime | None, options.time("--available-until", "UTC by default.")] = None,
    json: options.Json = False,
) -> None:
    """Add a movie, replace its details, or bring it back."""
    old = client.get_movies(movie_id).movies
    types = {each.name.casefold(): each.type for each in client.get_model().attributes}
    response = client.update_movies(
        {
            "movie_id": movie_id,
            "title": title,
            "year": year,
            "genres": genres or (),
            "attributes": dict(_attribute(text, types) for text in attributes or ()),
            "available_from_time": _in_utc(start),
            "available_until_time": _in_utc(end),
        }
    )
    replaced = f" Its details replace those of {show.title(old[0])}." if old and title else ""
    state = "available" if client.get_movies(movie_id).movies else "outside its licence window"
    _confirm(response, f"Movie {movie_id} is {state}.{replaced}", json=json)


def _attribute(text: str, types: dict[str, str]) -> tuple[str, str | float | list[str]]:
    """Of the type that the catalogue has for it. A new one is a number, a [list] or text."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InvalidRequestError(f"--set {quoted(text)}: write NAME=VALUE")
    kind = types.get(name.casefold(), "")
    if value[:1] + value[-1:] == "[]" and kind in ("list", ""):
        return name, values_in(value[1:-1])
    if kind == "list":
        return name, value.split("|") if "|" in value else values_in(value)
    if kind != "text" and re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?", value):
        return name, float(value)
    return name, value


def _in_utc(time: datetime | None) -> datetime | None:
    """As in a movie table."""
    return time and (time if time.tzinfo else time.replace(tzinfo=UTC))


@calling
def withdraw(client: Client, movies: Many, json: options.Json = False) -> None:
    """Take movies out of every answer."""
    found = [find_movie(client, text, whole_title=True) for text in movies]
    response = client.update_movies(withdraw_movie_ids=[movie.movie_id for movie in found])
    names = "; ".join(f"{show.title(movie)}, id {movie.movie_id}" for movie in found)
    _confirm(response, f"Withdrew {names}.", json=json)


@calling
def update_user(
    client: Client,
    user: options.User,
    gender: Annotated[str | None, Option(help="As the data writes it.")] = None,
    age: Annotated[int | None, Option(metavar="YEARS")] = None,
    occupation: Annotated[str | None, Option(help="As the data writes it.")] = None,
    favorite_genres: Annotated[
        list[str] | None, Option("--favorite-genre", metavar="GENRE", help="Repeatable.")
    ] = None,
    merge: Annotated[
        str, Option(metavar="USER", help="Move this user's events here, and remove them.")
    ] = "",
    json: options.Json = False,
) -> None:
    """Replace a user's whole profile, or merge another user into them."""
    profile = None
    if (gender, age, occupation, favorite_genres) != (None,) * 4:
        profile = Profile(
            gender=gender or "", age=age or 0, occupation=occupation or "", genres=favorite_genres
        )
    response = client.update_user(user, profile=profile, merge_user_id=merge)
    deeds = ["a new profile"] * (profile is not None) + [f"the events of user {merge}"] * bool(
        merge
    )
    _confirm(response, f"User {user} has {' and '.join(deeds)}.", json=json)


@calling
def delete_user(client: Client, user: options.User, json: options.Json = False) -> None:
    """Erase a user. This cannot be undone."""
    response = client.delete_user(user)
    _confirm(
        response,
        f"User {user} is deleted."
        if response.known
        else f"User {user!r} was not known. Their events so far will be read from no file.",
        json=json,
    )


def _confirm(response: Message, sentence: str, *, json: bool) -> None:
    if json:
        terminal.json(response)
    else:
        terminal.line(sentence)
