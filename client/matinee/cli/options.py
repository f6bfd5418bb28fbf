"""The arguments and options that more than one command takes."""

from typing import Annotated

from typer import Argument, Option

from matinee.client import StrategyName

Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Force = Annotated[
    bool, Option("--force", help="Publish even if the data or the model looks wrong.")
]

User = Annotated[str, Argument(metavar="USER", help="A user's id.")]
Count = Annotated[int, Option("--count", "-n", metavar="N", help="How many to list, up to 1,000.")]
Strategy = Annotated[StrategyName, Option("--strategy", help="How to rank.")]

Only = Annotated[
    list[str] | None, Option("--only", metavar="MOVIE", help="Rank only this movie. Repeatable.")
]
Exclude = Annotated[
    list[str] | None, Option("--exclude", metavar="MOVIE", help="Leave this movie out. Repeatable.")
]
Genres = Annotated[
    list[str] | None, Option("--genre", metavar="GENRE", help="Only this genre. Repeat for any of.")
]
ExcludeGenres = Annotated[
    list[str] | None,
    Option("--exclude-genre", metavar="GENRE", help="Leave this genre out. Repeatable."),
]
MinYear = Annotated[int | None, Option("--min-year", metavar="YEAR", help="Nothing earlier.")]
MaxYear = Annotated[int | None, Option("--max-year", metavar="YEAR", help="Nothing later.")]
