"""`matinee experiment`: start an A/B test, read it, and stop it."""

from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from matinee.cli import options, terminal
from matinee.cli.groups import calling, storing
from matinee.client import Client
from matinee.core.errors import InvalidRequestError
from matinee.v1 import recommender_pb2 as pb

if TYPE_CHECKING:
    from matinee.store.store import Store

_MEASURES = {
    "played": ("Users who played", ".1%"),
    "plays": ("Plays a user", ".3f"),
    "finished_plays": ("Finished plays a user", ".3f"),
    "likes": ("Likes a user", ".3f"),
    "dislikes": ("Dislikes a user", ".3f"),
    "click_rate": ("Click rate of lists", ".1%"),
}


@storing
def start(
    store: Store,
    name: Annotated[str, Argument(metavar="NAME", help="One that no earlier experiment had.")],
    version: Annotated[
        str, Option("--version", metavar="VERSION", help="Try this version: a name or its number.")
    ] = "",
    strategy: Annotated[
        Literal["default", "neural", "user-cf", "popular", "trending", "newest"] | None,
        Option(help="Try this strategy."),
    ] = None,
    outside: Annotated[
        bool, Option("--outside", help="Try another system, whose lists the caller shows.")
    ] = False,
    share: Annotated[float, Option(help="Of the users, who get the treatment.")] = 0.5,
) -> None:
    """Give a share of the users something else, and compare what they do."""
    from matinee.core.experiment import Experiment

    if bool(version) + bool(strategy) + outside != 1:
        raise InvalidRequestError("Give one of --version, --strategy and --outside.")
    started = store.start_experiment(Experiment(name, share, version, strategy or ""))
    treatment = _treatment(started.version, started.strategy)
    terminal.line(f"Started {name}: {100 * share:g}% of the users get {treatment}.")
    if version:
        terminal.note("Rebuilds wait until it stops, so that both versions age alike.")


@storing
def stop(store: Store) -> None:
    """End the experiment. Its results stay."""
    stopped = store.stop_experiment()
    terminal.line(f"Stopped {stopped.name}." if stopped else "No experiment is running.")


@calling
def status(
    client: Client,
    name: Annotated[str, Argument(metavar="[NAME]", help="The default is the latest.")] = "",
    json: options.Json = False,
) -> None:
    """Show how the two arms compare, and whether there is a winner."""
    response = client.get_experiment(name)
    (terminal.json if json else _show)(response)


def _show(response: pb.GetExperimentResponse) -> None:
    if response.name:
        until = "" if response.running else f" until {response.stop_time.ToDatetime():%F %R}"
        terminal.line(f"{response.name}, from {response.start_time.ToDatetime():%F %R}{until} UTC")
        treatment = _treatment(response.version, response.strategy)
        terminal.line(f"The treatment is {treatment}, for {100 * response.share:g}% of the users.")
        terminal.line()
        users = ["Users", f"{response.control_users:,}", f"{response.treatment_users:,}", "", ""]
        columns = ["Control", "Treatment", "Difference", "95% interval"]
        terminal.table(["", *columns], [users, *map(_row, response.measures)], right=columns)
        terminal.line()
    terminal.line(response.verdict)
    if response.warning:
        terminal.line(f"Warning: {response.warning}")


def _row(measure: pb.Measure) -> list[str]:
    label, form = _MEASURES.get(measure.name, (measure.name, ".3f"))
    difference, low, high = (
        f"{each:+{form}}".replace("%", " pp")
        for each in (measure.difference, measure.low, measure.high)
    )
    means = f"{measure.control:{form}}", f"{measure.treatment:{form}}"
    return [label, *means, difference, f"{low} to {high}" * measure.HasField("low")]


def _treatment(version: str, strategy: str) -> str:
    if version:
        return f"version {version}"
    return f"the strategy {strategy}" if strategy else "an outside system"
