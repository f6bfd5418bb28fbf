"""`matinee sync`: makes a running server's catalogue equal to a movie table."""

import json as jsonlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from matinee.cli import options, show, terminal
from matinee.cli.groups import calling
from matinee.cli.lookup import catalog
from matinee.cli.progress import stage
from matinee.client import Client, Movie
from matinee.core.errors import DataError

BATCH, BATCH_BYTES = 500, 2**20  # to a call: few enough that reads never wait long behind one
MAX_WITHDRAWN = 0.5  # of the catalogue
SHOWN = 20  # of each kind of difference


@calling
def sync(
    client: Client,
    file: Annotated[Path, Argument(metavar="FILE", help="A movie table, as for build --movies.")],
    columns: options.Columns = "",
    dates: options.Dates = None,
    encoding: options.Encoding = "",
    skip_bad_rows: Annotated[
        bool, Option("--skip-bad-rows", help="Leave out malformed rows, and so withdraw them.")
    ] = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show what differs, and change nothing.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Even withdraw most of the catalogue.")] = False,
    json: options.Json = False,
) -> None:
    """Add, change and withdraw movies until a server's catalogue equals FILE."""
    client.get_model()  # before the long read, in case no server is there
    with stage("Reading"):
        from matinee.data import read_catalog
        from matinee.server.movie_messages import message

        movies, summary = read_catalog(
            file, columns=columns, dates=dates, skip_bad_rows=skip_bad_rows, encoding=encoding
        )
    for line in summary:
        terminal.note(line)
    with stage("Comparing"):
        served = catalog(client)
        count, added, changed = len(served), [], []
        for movie in map(message, movies):
            if (old := served.pop(movie.movie_id, None)) is None:
                added.append(movie)
            elif old != movie:
                changed.append((old, movie))
    withdrawn = list(served.values())
    if not json:
        _show(added, changed, withdrawn)
    if len(withdrawn) > MAX_WITHDRAWN * count and not force:
        cause = f"{file} lacks {len(withdrawn):,} of the catalogue's {count:,} movies"
        if not dry_run:
            raise DataError(f"{cause}. Nothing was changed: pass --force if this is right")
        terminal.note(f"{cause}, so this would need --force.")
    listed = [*(movie for _, movie in changed), *added]
    if not dry_run and (listed or withdrawn):
        _send(client, listed, withdrawn)
    kinds = {"added": added, "changed": listed[: len(changed)], "withdrawn": withdrawn}
    if json:
        ids = {kind: [movie.movie_id for movie in own] for kind, own in kinds.items()}
        print(jsonlib.dumps({**ids, "dry_run": dry_run}))
    else:
        counts = ", ".join(f"{len(own):,} {kind}" for kind, own in kinds.items())
        terminal.line(f"Dry run: there would be {counts}." if dry_run else f"Synced: {counts}.")


def _send(client: Client, listed: list[Movie], withdrawn: list[Movie]) -> None:
    """Withdrawals go first, as the more urgent. If this stops, another run does the rest."""
    with stage("Sending") as report:
        for batch in _batches(withdrawn):
            client.update_movies(withdraw_movie_ids=[each.movie_id for each in batch], synced=True)
        sent = 0
        for batch in _batches(listed):
            client.update_movies(batch, synced=True)
            sent += len(batch)
            report(sent / len(listed), "")


def _batches(movies: Iterable[Movie]) -> Iterator[list[Movie]]:
    batch, size = list[Movie](), 0
    for movie in movies:
        batch.append(movie)
        size += movie.ByteSize()
        if len(batch) == BATCH or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _show(added: list[Movie], changed: list[tuple[Movie, Movie]], withdrawn: list[Movie]) -> None:
    rows = [
        *(("add", movie, "") for movie in added[:SHOWN]),
        *(("change", new, ", ".join(_differences(old, new))) for old, new in changed[:SHOWN]),
        *(("withdraw", movie, "") for movie in withdrawn[:SHOWN]),
    ]
    if rows:
        cells = ([kind, movie.movie_id, show.title(movie), what] for kind, movie, what in rows)
        terminal.table(["", "Id", "Title", "What differs"], cells, right={"Id"})
    if more := len(added) + len(changed) + len(withdrawn) - len(rows):
        terminal.line(f"... and {more:,} more, which --json lists.")


def _differences(old: Movie, new: Movie) -> Iterator[str]:
    for field in Movie.DESCRIPTOR.fields_by_name:
        if field != "attributes" and getattr(old, field) != getattr(new, field):
            yield field.removesuffix("_time")
    before, after = dict(old.attributes.fields), dict(new.attributes.fields)
    yield from sorted(name for name in before | after if before.get(name) != after.get(name))
