"""The options that come as a set: those that reach a server, a store or the data."""

from annotationlib import Format
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from matinee.cli import filters, options
from matinee.client import Client
from matinee.core.settings import Settings

if TYPE_CHECKING:
    from matinee.data import Inputs
    from matinee.store.store import Store


def group(**makers: Callable[..., object]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Lets commands share options: each named parameter gives way to those of its maker.

    The command gets what the maker returns. A client is closed afterwards.
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        taken = {name: _parameters(maker) for name, maker in makers.items()}
        own = [each for each in _parameters(command).values() if each.name not in makers]
        shared = [each for parameters in taken.values() for each in parameters.values()]

        def run(**given: object) -> None:
            with ExitStack() as stack:
                for name, maker in makers.items():
                    made = maker(**{option: given.pop(option) for option in taken[name]})
                    given[name] = stack.enter_context(made) if isinstance(made, Client) else made
                command(**given)

        parameters = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in (*own, *shared)]
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        run.__dict__["__signature__"] = Signature(parameters)
        return run

    return decorate


def _parameters(function: Callable[..., object]) -> Mapping[str, Parameter]:
    """Some annotations name a type that is slow to import, and so is not imported."""
    return signature(function, annotation_format=Format.FORWARDREF).parameters


def client(
    target: Annotated[
        str | None,
        Option(
            metavar="HOST:PORT,...", help="The servers to call. The default is 127.0.0.1:50051."
        ),
    ] = None,
    key_file: Annotated[
        Path | None, Option(metavar="FILE", help="Holds the API key. Or set MATINEE_KEY.")
    ] = None,
    tls: Annotated[
        bool | None, Option(help="The default is on with a CA, a certificate or a remote key.")
    ] = None,
    ca: Annotated[Path | None, Option(metavar="FILE", help="The server's CA.")] = None,
    cert: Annotated[Path | None, Option(metavar="FILE", help="For mutual TLS.")] = None,
    cert_key: Annotated[Path | None, Option(metavar="FILE", help="The key of --cert.")] = None,
    server_name: Annotated[
        str | None, Option(metavar="NAME", help="The name in the server's certificate.")
    ] = None,
) -> Client:
    return Client(
        target,
        key_file=key_file,
        tls=tls,
        ca=ca,
        cert=cert,
        cert_key=cert_key,
        server_name=server_name,
    )


def store(
    store: Annotated[
        str,
        Option(envvar="MATINEE_STORE", metavar="DIR", help="A folder, or s3://BUCKET/PREFIX."),
    ] = "matinee-store",
    events: Annotated[
        str | None,
        Option(envvar="MATINEE_EVENTS", metavar="URL", help="Keep the event log in PostgreSQL."),
    ] = None,
) -> Store:
    from matinee.store.store import Store

    return Store(store, events)


def inputs(
    movies: Annotated[Path | None, Option(metavar="FILE", help="Titles and genres.")] = None,
    users: Annotated[Path | None, Option(metavar="FILE", help="Users' profiles.")] = None,
    columns: options.Columns = "",
    dates: options.Dates = None,
    encoding: options.Encoding = "",
    event_kinds: Annotated[
        str, Option(metavar="WORD=KIND,...", help="Unusual kinds of event, as in view=play.")
    ] = "",
    scale: Annotated[
        str | None, Option(metavar="LOW,HIGH", help="The lowest rating and the highest.")
    ] = None,
    unrated: Annotated[
        float | None, Option(metavar="VALUE", help="A rating that means watched but not rated.")
    ] = None,
    skip_bad_rows: Annotated[
        bool, Option("--skip-bad-rows", help="Leave out malformed rows, and count them.")
    ] = False,
) -> Inputs:
    return {
        "movies": movies,
        "users": users,
        "columns": columns,
        "dates": dates,
        "encoding": encoding,
        "event_kinds": event_kinds,
        "scale": scale,
        "unrated": unrated,
        "skip_bad_rows": skip_bad_rows,
    }


def settings(
    epochs: Annotated[
        int | None,
        Option(min=1, metavar="N", help="The most to train for. The default suits the data."),
    ] = None,
    neighbors: Annotated[
        int, Option(min=1, max=1000, metavar="K", help="For user-CF.")
    ] = Settings.neighbors,
    seed: Annotated[
        int, Option(min=0, max=2**63 - 1, metavar="N", help="The same seed gives the same model.")
    ] = Settings.seed,
    device: options.Device = "auto",
) -> Settings:
    return Settings(epochs, neighbors, seed, device)


calling = group(client=client)
filtering = group(narrowing=filters.narrowing, client=client)
storing = group(store=store)
