"""The list of commands, and the one place where a failure becomes a message and an exit code."""

import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from matinee import client
from matinee.cli import (
    demo,
    experiment,
    importing,
    maintain,
    operate,
    query,
    recommend,
    serve,
    sync,
    terminal,
    write,
)
from matinee.core import errors

app = typer.Typer(
    name="matinee",
    help="Matinee recommends movies.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        terminal.line(f"matinee {version('matinee')}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


app.command()(demo.demo)
app.command()(operate.build)
app.command()(serve.serve)
app.command()(recommend.recommend)
app.command()(query.recommend_users)
app.command()(query.similar)
app.command()(query.similar_users)
app.command()(query.favorite)
app.command()(query.predict)
app.command()(query.search)
app.command()(query.movies)
app.command()(query.user)
app.command()(query.status)
# A rating may be negative, which looks like an option.
app.command(context_settings={"ignore_unknown_options": True})(write.rate)
app.command()(write.unrate)
app.command()(write.record)
app.command("import")(importing.import_)
app.command()(write.add_movie)
app.command()(write.withdraw)
app.command()(sync.sync)
app.command()(write.update_user)
app.command()(write.delete_user)
app.command()(maintain.rebuild)
app.command()(maintain.versions)
app.command()(maintain.promote)
app.command()(maintain.rollback)
app.command()(maintain.backup)
app.command()(maintain.export)
app.command()(operate.evaluate)

experiments = typer.Typer(help="Run an A/B test.", no_args_is_help=True, rich_markup_mode=None)
experiments.command()(experiment.start)
experiments.command()(experiment.status)
experiments.command()(experiment.stop)
app.add_typer(experiments, name="experiment")


def main(args: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every encoding can spell every title.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # It would print every failed handshake.
    logging.basicConfig(format="%(message)s")
    logging.getLogger("matinee").setLevel(logging.INFO)
    try:
        app(args, prog_name="matinee")
    except (client.ClientError, errors.MatineeError) as error:
        terminal.note(f"Error: {_message(error)}")
        for line in getattr(error, "__notes__", ()):
            terminal.note(f"  {line}")
        sys.exit(_exit_code(error))


def _message(error: Exception) -> str:
    if isinstance(error, client.UnavailableError) and errors.LogError.summary not in str(error):
        return (
            f"{error}. Start a server with `matinee serve`, or name one with --target. "
            "If it uses TLS, check --ca and --cert."
        )
    if isinstance(error, client.UnauthenticatedError):
        return f"{error}. Here, set MATINEE_KEY or pass --key-file."
    return str(error)


def _exit_code(error: Exception) -> int:
    match error:
        case client.InvalidArgumentError() | errors.InvalidRequestError():
            return 2  # As for Typer's own usage errors.
        case client.NotFoundError() | errors.NotFoundError():
            return 3
        case client.UnavailableError() | client.DeadlineExceededError():
            return 4
        case client.UnauthenticatedError() | client.PermissionDeniedError():
            return 5
        case _:
            return 1
