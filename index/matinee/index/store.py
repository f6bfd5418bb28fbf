"""The store: immutable versions, one pointer that says which is served, and the event log.

docs/architecture.md lists its files.
"""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from matinee.index import versions
from matinee.index.errors import StoreError
from matinee.index.eventlog import EventLog
from matinee.index.model import Model
from matinee.index.storage import places
from matinee.index.storage.database import Database
from matinee.index.storage.shelf import MANIFEST, NAME, POINTER, VERSIONS
from matinee.index.versions import Manifest, Version

KEPT_VERSIONS = 3  # besides the current one
KEPT_DAYS = 30  # from when a version was replaced


class Pointer(NamedTuple):
    version: str
    rolled_back: bool = False


class Store:
    def __init__(self, root: str | Path, events: str | None = None) -> None:
        """`root` is a folder or an s3:// URL. `events` is a postgresql:// URL, for the log."""
        self.root, self.events = root, events
        self._shelf = places.shelf(root, events)
        self.poll = self._shelf.poll

    def __reduce__(self) -> tuple[type["Store"], tuple[str | Path, str | None]]:
        return Store, (self.root, self.events)

    def find_pointer(self) -> Pointer | None:
        """None if nothing has been published yet."""
        try:
            text = self._shelf.read(POINTER).decode("utf-8-sig", "replace")
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise StoreError(f"cannot read {error.filename}: {error.strerror}") from error
        version, _, note = text.strip().partition("\n")
        return Pointer(version.strip(), bool(note))

    def pointer(self) -> Pointer:
        if pointer := self.find_pointer():
            return pointer
        raise StoreError(
            f"no model in {self.root}: run `matinee build DATA` first, or pass --store"
        )

    def current(self) -> str:
        """The name of the version to serve."""
        return self.pointer().version

    def names(self) -> list[str]:
        """Every version, oldest first."""
        names = filter(NAME.fullmatch, self._shelf.listing())
        return sorted(names, key=lambda name: (versions.number(name), name))

    def manifest(self, name: str) -> Manifest:
        with self._reading(name):
            return versions.parse(self._shelf.read(VERSIONS, name, MANIFEST))

    def open(self, name: str) -> Version:
        with self.lease(name) as path, self._reading(name):
            return versions.read(path)

    @contextmanager
    def lease(self, name: str) -> Iterator[Path]:
        """Keep a version's files on this machine, whatever is pruned meanwhile."""
        with ExitStack() as stack:
            with self._reading(name):
                path = stack.enter_context(self._shelf.lease(name))
            yield path

    def log_of(self, manifest: Manifest) -> EventLog:
        """The log, if it is the one that the version was built with and has lost nothing since."""
        database = self._database()
        advice = (
            "check --events, or restore a backup. To start over, losing all feedback and "
            "deletions, remove it and run `matinee build DATA --force`"
        )
        if not database.exists():
            raise StoreError(f"the event log is missing from {database.name}: {advice}")
        log = self._log(database)
        if log.identity != manifest.log_identity:
            raise StoreError(f"{database.name} belongs to another store: check --events")
        if log.end() < manifest.log_position:
            raise StoreError(f"{database.name} is older than version {manifest.name}: {advice}")
        return log

    def any_log(self) -> EventLog:
        """Whatever log there is, or else a new one. Call within `writing`."""
        if not (database := self._database()).exists():
            database.create(uuid.uuid4().hex)
        return self._log(database)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the store's one builder's lock, which is freed if the process dies."""
        with self._changing(), self._shelf.building():
            yield

    def publish(
        self,
        model: Model,
        settings: dict[str, Any],
        log: EventLog,
        position: int,
        replacing: Pointer | None,
    ) -> Manifest:
        """Add a version and make it current, if `replacing` still is. Call within `writing`."""
        now, dataset = datetime.now(UTC), model.dataset
        name = versions.name_after(self.names(), now)
        sizes = {
            "users": len(dataset.users.ids),
            "movies": len(dataset.movies.ids),
            "ratings": len(dataset.ratings),
        }
        before = replacing.version if replacing else ""
        draft = Manifest(name, before, now.timestamp(), settings, sizes, log.identity, position, {})
        manifest = versions.write(Version(draft, model), self._shelf.stage())
        self._shelf.add(name)
        with self._shelf.pointing():
            if (found := self.find_pointer()) != replacing:
                if not found or found.version != name:
                    self._shelf.remove(name)
                raise StoreError(
                    "the store was rebuilt or rolled back meanwhile, so nothing was published"
                )
            self._shelf.point(f"{name}\n")
        return manifest

    def roll_back(self, name: str | None = None) -> Manifest:
        """Make a version current: by default the one before the current. A build may be running."""
        self.current()
        self._database().exists()  # The lock would wait in silence for one that refuses us.
        with self._changing(), self._shelf.pointing():
            names, wanted = self.names(), name or self._before(self.current())
            name = next((each for each in names if wanted in (each, each.partition("-")[0])), None)
            if name is None:
                raise StoreError(f"no such version: there are {', '.join(names)}")
            manifest = self.open(name).manifest
            self.log_of(manifest)
            self._shelf.point(f"{name}\n" + "rolled back\n" * (name != names[-1]))
            return manifest

    def prune(self, *, everything: bool = False) -> list[str]:
        """Remove old versions, and return those that a server kept. Call within `writing`."""
        kept = []
        with self._shelf.pointing():
            names, current = self.names(), self.current()
            for age, (name, successor) in enumerate(reversed(list(pairwise(names)))):
                days = (datetime.now(UTC) - versions.built(successor)).days
                expired = everything or age >= KEPT_VERSIONS or days >= KEPT_DAYS
                if name != current and expired and not self._shelf.remove(name):
                    kept.append(name)
        return kept

    def copy_to(self, copy: "Store") -> Manifest:
        """Fill an empty store with the current version and the log, while this one is in use."""
        name, here, there = self.current(), self._shelf.local, copy._shelf.local
        if there.resolve().is_relative_to(here.resolve()):
            raise StoreError(f"{copy.root} is inside the store: name a place outside it")
        if copy._shelf.occupied():
            raise StoreError(f"{copy.root} is not empty: clear it, or name a new place")
        if (database := copy._database()).exists():
            raise StoreError(f"{database.name} has an event log already: name an empty one")
        with self.lease(name) as path, copy.writing():
            log = self.log_of(self.manifest(name))
            shutil.copytree(path, copy._shelf.stage(), dirs_exist_ok=True)
            copy._shelf.add(name)
            manifest = copy.open(name).manifest
            log.copy_to(database)
            copy._shelf.point(f"{name}\n")
        return manifest

    def _before(self, current: str) -> str:
        """The version that `current` replaced or, if that is gone, the last one built before it."""
        names = self.names()
        with suppress(StoreError):
            if (replaced := self.manifest(current).replaced) in names:
                return replaced
        if earlier := names[: names.index(current)] if current in names else names:
            return earlier[-1]
        raise StoreError(f"there is no version before {current}")

    def _database(self) -> Database:
        return places.database(self._shelf.local, self.events)

    def _log(self, database: Database) -> EventLog:
        return EventLog(database, self._shelf.local / "events.bell")

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            yield
        except BlockingIOError:
            raise StoreError(f"another build is using {self.root}: wait for it to end") from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise StoreError(f"cannot write to {self.root}: {error.strerror or error}") from error

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            if not NAME.fullmatch(name):
                raise ValueError("that is no version's name")
            yield
        except PermissionError as error:
            raise StoreError(f"cannot read {error.filename}: {error.strerror}") from error
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise StoreError(
                f"version {name[:40]!r} in {self.root} is damaged ({error}): "
                "roll back to another, or run `matinee build DATA` again"
            ) from error
