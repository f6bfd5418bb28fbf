"""The commands that look after a store that is in use. None needs a server."""

import json as jsonlib
import re
import signal
import sys
import time
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, BadParameter, Option

from matinee.cli import groups, operate, options, terminal
from matinee.cli.groups import storing
from matinee.cli.progress import stage
from matinee.core.errors import InvalidRequestError, MatineeError, StoreError

if TYPE_CHECKING:
    from matinee.store.store import Store

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def _duration(text: str) -> float:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd])", text.strip().lower())
    if not match or not float(match[1]):
        raise BadParameter("give a length of time such as 90s, 15m, 1h or 1d")
    return float(match[1]) * _UNITS[match[2]]


@storing
def rebuild(
    store: Store,
    every: Annotated[
        float | None,
        Option(parser=_duration, metavar="TIME", help="Keep running, and rebuild this often: 1h."),
    ] = None,
    if_due: Annotated[
        bool,
        Option(
            "--if-due",
            help="For cron: not with nothing new, after a rollback, or while versions compete.",
        ),
    ] = False,
    purge: Annotated[
        bool,
        Option("--purge", help="Then remove every older version, and all trace of deleted users."),
    ] = False,
    force: options.Force = False,
    staged: options.Stage = False,
    device: options.Device = "auto",
    json: options.Json = False,
) -> None:
    """Make a new version from the store's own data and the feedback since. Migrates it, too."""
    from matinee.build import publish

    def once() -> None:
        release = publish.rebuild_if_due if every or if_due else publish.rebuild
        if version := release(store, stage, force=force, purge=purge, stage=staged, device=device):
            operate.announce(version, staged=staged, json=json)

    if purge and staged:
        raise InvalidRequestError("--purge keeps only the current version, so it takes no --stage.")
    store.current()
    if every is None:
        once()
    else:
        _repeat(once, every)


def _repeat(round_: Callable[[], None], seconds: float) -> None:
    """Until SIGTERM. A round that fails is reported."""
    stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        stopped = True  # The exit is lost if it lands in a finalizer, or a clean-up that fails.
        sys.exit()

    signal.signal(signal.SIGTERM, stop)
    while not stopped:
        due = time.monotonic() + seconds
        try:
            round_()
        except MatineeError as error:
            terminal.note(f"Error: {error}")
        except Exception:
            traceback.print_exc()
        time.sleep(0 if stopped else max(due - time.monotonic(), 0))


@storing
def versions(store: Store, json: options.Json = False) -> None:
    """List the store's versions, oldest first."""
    pointer, experiment = store.pointer(), None
    try:
        experiment = store.version_experiment()
    except StoreError as error:  # The list matters most when something is broken.
        terminal.note(str(error))
    roles = {
        "current": pointer.version,
        "staged": pointer.staged,
        "treatment": experiment and experiment.version,
    }
    entries: list[dict[str, Any]] = []
    for name in store.names():
        entries.append({"version": name} | {role: name == own for role, own in roles.items()})
        try:
            manifest = store.manifest(name)
            built = datetime.fromtimestamp(manifest.build_time, UTC).isoformat(timespec="seconds")
            entries[-1] |= {"build_time": built, **manifest.sizes, "events": manifest.log.position}
        except StoreError as error:
            terminal.note(str(error))
    if json:
        print(jsonlib.dumps({"versions": entries, "rolled_back": pointer.rolled_back}, indent=2))
        return
    sizes = ["Users", "Movies", "Ratings", "Events"]
    marks = {"current": "current, rolled back to"} if pointer.rolled_back else {}
    rows = (
        [
            each["version"],
            *(f"{each.get(size.lower(), 0):,}" for size in sizes),
            ", ".join(marks.get(role, role) for role in roles if each[role]),
        ]
        for each in entries
    )
    terminal.table(["Version", *sizes, ""], rows, right=sizes)


@storing
def rollback(
    store: Store,
    version: Annotated[
        str | None,
        Argument(metavar="[VERSION]", help="A name or its number. The default is the one before."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Serve an earlier version. Feedback is kept."""
    from matinee.build.publish import roll_back

    _now_current(roll_back(store, version, stage).name, json=json)


@storing
def promote(
    store: Store,
    version: Annotated[str, Argument(metavar="VERSION", help="A name or its number.")],
    json: options.Json = False,
) -> None:
    """Serve a staged version. Scheduled rebuilds go on from it."""
    if not version:
        raise InvalidRequestError("Name the version to promote.")
    _now_current(store.promote(version).name, json=json)


def _now_current(name: str, *, json: bool) -> None:
    terminal.line(jsonlib.dumps({"version": name}) if json else f"Version {name} is now current.")


@storing
def backup(
    store: Store,
    destination: Annotated[
        str, Argument(metavar="DIR", help="A new folder, or s3://BUCKET/PREFIX.")
    ],
    to_events: Annotated[
        str | None, Option(metavar="URL", help="Put the copy's event log in PostgreSQL.")
    ] = None,
) -> None:
    """Copy the current version and all feedback into a new store, even while this one is in use."""
    from matinee.store.backup import back_up

    name = back_up(store, groups.store(destination, to_events)).name
    terminal.line(f"Copied version {name} and the event log to {destination}.")


@storing
def export(
    store: Store,
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="Ends in .csv or .parquet.")
    ] = None,
    count: options.Count = 10,
    strategy: options.Strategy = "default",
    vectors: Annotated[
        Literal["movies", "users"] | None, Option(help="Write their vectors instead, as Parquet.")
    ] = None,
) -> None:
    """Write every user's list, or the vectors, as a server would have them now."""
    from matinee.build import export
    from matinee.online.tailer import LogTailer
    from matinee.ranking.query import Query, Strategy

    if vectors and (count, strategy) != (10, "default"):
        raise InvalidRequestError("--vectors writes no lists, so it takes no -n or --strategy")
    tailer = LogTailer(store, store.current())
    tailer.release()
    _, recommender, users, *_ = tailer.snapshot()
    file = file or Path(f"{vectors}.parquet" if vectors else "recommendations.csv")
    query = Query(size=count, strategy=Strategy.named(strategy))
    with stage("Exporting") as report:
        if vectors == "movies":
            written = f"vectors of {export.movie_vectors(recommender, file):,} movies"
        elif vectors == "users":
            export.user_vectors(recommender, users, file, report)
            written = f"vectors of {len(users):,} users"
        else:
            export.lists(recommender, users.ids(), query, file, report)
            written = f"lists of {len(users):,} users"
    terminal.line(f"Wrote the {written} to {file}.")
