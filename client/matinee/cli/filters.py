"""The options that narrow a list of movies."""

import csv
import math
import re
from collections.abc import Callable
from typing import Annotated

from typer import Option

from matinee.cli.lookup import find_ids
from matinee.client import Client, Condition
from matinee.client.fields import FilterFields, PromotionFields
from matinee.core.errors import InvalidRequestError, quoted

type Narrowing = Callable[[Client], FilterFields]
"""The filter's keywords. It takes a client, to look titles up."""

_TEST = re.compile(r"\s*([^=!<>]+?)\s*(<=|>=|!=|==?|<|>)\s*(.*?)\s*", re.DOTALL)


def _repeatable(flag: str, metavar: str, about: str) -> object:
    return Option(flag, metavar=metavar, help=f"{about} Repeatable.")


def narrowing(
    genres: Annotated[
        list[str] | None, _repeatable("--genre", "GENRE", "Any of these genres.")
    ] = None,
    exclude_genres: Annotated[
        list[str] | None, _repeatable("--exclude-genre", "GENRE", "Leave this genre out.")
    ] = None,
    min_year: Annotated[int | None, Option(metavar="YEAR", help="Nothing earlier.")] = None,
    max_year: Annotated[int | None, Option(metavar="YEAR", help="Nothing later.")] = None,
    where: Annotated[
        list[str] | None,
        _repeatable("--where", "TEST", "As in certificate=G,PG, cast!=Tom Hanks or runtime<=100."),
    ] = None,
    only: Annotated[list[str] | None, _repeatable("--only", "MOVIE", "Only this movie.")] = None,
    exclude: Annotated[
        list[str] | None, _repeatable("--exclude", "MOVIE", "Leave this movie out.")
    ] = None,
) -> Narrowing:
    conditions = list(map(condition, where or ()))
    return lambda client: {
        "movie_ids": find_ids(client, only) or None,
        "exclude_movie_ids": find_ids(client, exclude),
        "genres": genres or (),
        "exclude_genres": exclude_genres or (),
        "min_year": min_year,
        "max_year": max_year,
        "conditions": conditions,
    }


def promotion(text: str) -> PromotionFields:
    parts = re.fullmatch(r"\s*(\d{1,9})\s*:(.*)", text, re.ASCII | re.DOTALL)
    if not parts or not _TEST.fullmatch(parts[2]):
        raise InvalidRequestError(f"--promote {quoted(text)}: write PLACE:TEST, as in 3:id=7,8")
    return {"position": int(parts[1]), "conditions": condition(parts[2], "--promote")}


def condition(text: str, flag: str = "--where") -> Condition:
    if not (test := _TEST.fullmatch(text)):
        raise InvalidRequestError(
            f"{flag} {quoted(text)}: write NAME=A,B or NAME!=A,B or NAME<=NUMBER, in quotes"
        )
    name, operator, operand = test.groups()
    if operator[0] in "=!":
        values = list(filter(None, values_in(operand)))
        return Condition(attribute=name, **{"none_of" if operator == "!=" else "any_of": values})  # type: ignore[arg-type]
    try:
        bound = float(operand)
    except ValueError:
        raise InvalidRequestError(
            f"{flag} {quoted(text)}: {quoted(operand)} is not a number"
        ) from None
    if operator[0] == "<":
        return Condition(
            attribute=name, max=bound if "=" in operator else math.nextafter(bound, -math.inf)
        )
    return Condition(
        attribute=name, min=bound if "=" in operator else math.nextafter(bound, math.inf)
    )


def values_in(text: str) -> list[str]:
    """Separated by commas. One that holds a comma goes in double quotes."""
    return [
        each.strip() for each in next(csv.reader([" ".join(text.split())], skipinitialspace=True))
    ]
