"""Everything that reaches the terminal. Text from the data is shown, and never interpreted."""

import re
import sys
from collections.abc import Collection, Iterable, Sequence

from google.protobuf.json_format import MessageToJson
from google.protobuf.message import Message

# Control characters, line separators, and the marks that reverse the direction of text.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_UNWRAPPED_WIDTH = 10_000


def inert(text: str) -> str:
    """`text` on one line, with whatever a terminal would act on spelled out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def line(text: str = "") -> None:
    """A line of the result, on stdout."""
    print(inert(text), flush=True)


def note(text: str) -> None:
    """A line about the result, on stderr."""
    print(inert(text), file=sys.stderr)


def json(response: Message) -> None:
    # Zeros and empty lists are kept, so that a script can count on every key.
    print(
        MessageToJson(
            response, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
        ),
        flush=True,
    )


def table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], *, right: Collection[str] = ()
) -> None:
    """A table on stdout, with the columns named in `right` aligned right."""
    # Rich is slow to import, and --json has no use for it.
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for header in headers:
        grid.add_column(
            Text(inert(header)), justify="right" if header in right else "left", overflow="fold"
        )
    for row in rows:
        grid.add_row(*(Text(inert(cell)) for cell in row))
    # In a pipe each row stays on one line, for grep.
    Console(width=None if sys.stdout.isatty() else _UNWRAPPED_WIDTH).print(grid)
