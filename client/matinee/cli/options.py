"""The arguments and options that more than one command takes."""

from datetime import datetime
from typing import Annotated, Literal

from typer import Argument, Option

from matinee.client import StrategyName

Json = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Force = Annotated[
    bool, Option("--force", help="Publish even if the data or the model looks wrong.")
]
Stage = Annotated[bool, Option("--stage", help="Publish it without serving it.")]

User = Annotated[str, Argument(metavar="USER", help="A user's id.")]
Count = Annotated[int, Option("--count", "-n", metavar="N", help="How many to list, up to 1,000.")]
PageToken = Annotated[str, Option(metavar="TOKEN", help="Go on from an earlier page.")]
Strategy = Annotated[StrategyName, Option("--strategy", help="How to rank.")]

Attributes = Annotated[
    list[str] | None, Option("--show", metavar="NAME", help="Show this attribute too. Repeatable.")
]

Columns = Annotated[
    str,
    Option(
        "--columns",
        metavar="ROLE=COLUMN,...",
        help="Columns with unusual names, and types of attributes: user=who,movie=2,cast=list.",
    ),
]
Encoding = Annotated[
    str,
    Option(
        "--encoding", metavar="NAME", help="Of text files, as in cp1250. The default detects it."
    ),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"],
    Option(
        "--device", envvar="MATINEE_DEVICE", help="What to train on. auto takes a GPU that works."
    ),
]
Dates = Annotated[
    Literal["day-first", "month-first"] | None, Option("--dates", help="How to read 01/02/2024.")
]


def time(flag: str, about: str) -> object:
    return Option(flag, parser=datetime.fromisoformat, metavar="TIME", help=f"ISO 8601. {about}")
