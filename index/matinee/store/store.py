"""The store: immutable versions, one pointer that says which is served, and the event log.

docs/store.md lists its files.
"""

import logging
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

from matinee.core.dataset import Dataset
from matinee.core.errors import OutdatedModelError, StoreError
from matinee.core.experiment import Experiment
from matinee.core.settings import Settings
from matinee.models.model import Model
from matinee.store import experiment_tables, versions
from matinee.store.backends import urls
from matinee.store.backends.artifacts import MANIFEST, NAME, POINTER, VERSIONS
from matinee.store.backends.database import Database
from matinee.store.commit_notifier import CommitNotifier
from matinee.store.event_log import EventLog, identity
from matinee.store.model_files import MODEL_FORMAT
from matinee.store.pointer import Pointer
from matinee.store.versions import Checkpoint, Manifest, Version

logger = logging.getLogger(__name__)

NOTIFIER = "events.bell"  # as every release names it, so that their servers hear each other
KEPT_VERSIONS = 3  # besides the current one
KEPT_DAYS = 30  # from when a version was replaced

UNFINISHED = "an unfinished backup"  # the identity of its log
_REPLACE_IT = "roll back to another, or run `matinee build DATA` again"


class Store:
    def __init__(self, root: str | Path, events: str | None = None) -> None:
        """`root` is a folder or an s3:// URL. `events` is a postgresql:// URL, for the log."""
        self.root, self.events = root, events
        self.artifacts = urls.artifact_store(root, events)
        self.poll = self.artifacts.poll

    def __reduce__(self) -> tuple[type[Store], tuple[str | Path, str | None]]:
        return Store, (self.root, self.events)

    def find_pointer(self) -> Pointer | None:
        """None if nothing has been published yet."""
        try:
            text = self.artifacts.read(POINTER).decode("utf-8-sig", "replace")
        except FileNotFoundError, NotADirectoryError:
            return None
        except OSError as error:
            raise StoreError(f"cannot read {error.filename}: {error.strerror}") from error
        return Pointer.parse(text)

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
        names = filter(NAME.fullmatch, self.artifacts.listing())
        return sorted(names, key=lambda name: (versions.number(name), name))

    def manifest(self, name: str) -> Manifest:
        with self._reading(name):
            return versions.parse(self.artifacts.read(VERSIONS, name, MANIFEST))

    @contextmanager
    def files(self, name: str) -> Iterator[tuple[Manifest, Path]]:
        """Keep a version's files on this machine, whatever is pruned meanwhile."""
        with ExitStack() as stack:
            with self._reading(name):
                path = stack.enter_context(self.artifacts.lease(name))
                manifest = versions.parse((path / MANIFEST).read_bytes())
            yield manifest, path

    @contextmanager
    def lease(self, name: str) -> Iterator[Version]:
        """A version to serve, which is not pruned while the block runs."""
        with self.files(name) as (manifest, path):
            self._servable(manifest)
            with self._reading(name, f"try `matinee rebuild`, {_REPLACE_IT}"):
                version = versions.read(manifest, path)
            yield version

    def open(self, name: str) -> Version:
        """Its arrays stay mapped even if it is then pruned."""
        with self.lease(name) as version:
            return version

    def read_data(self, name: str) -> tuple[Manifest, Dataset]:
        """The user's data, from a version of this release or an earlier one."""
        with self.files(name) as (manifest, path), self._reading(name):
            return manifest, versions.read_data(manifest, path)

    def verify(self, name: str) -> Manifest:
        with self.files(name) as (manifest, path), self._reading(name):
            versions.verify(manifest, path)
            return manifest

    def database(self) -> Database:
        return urls.database(self.artifacts.local, self.events)

    def log_of(self, manifest: Manifest) -> EventLog:
        """The log, if it is the one that the version was built with and has lost nothing since."""
        database = self.database()
        advice = (
            "check --events, or restore a backup. To start over, losing all feedback and "
            "deletions, remove it and run `matinee build DATA --force`"
        )
        if not database.exists():
            raise StoreError(f"the event log is missing from {database.name}: {advice}")
        log = self._log(database)
        if log.identity != manifest.log.identity:
            raise StoreError(f"{database.name} belongs to another store: check --events")
        if log.end() < manifest.log.position:
            raise StoreError(f"{database.name} is older than version {manifest.name}: {advice}")
        return log

    def any_log(self) -> EventLog:
        """Whatever log there is, or else a new one. Call within `writing`."""
        if not (database := self.database()).exists():
            database.create(uuid.uuid4().hex)
        elif identity(database) == UNFINISHED:
            raise StoreError(f"{database.name} holds {UNFINISHED}: run that again, or remove it")
        return self._log(database)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the store's one builder's lock, which is freed if the process dies."""
        with self._changing(), self.artifacts.build_lock():
            yield

    def publish(
        self,
        model: Model,
        settings: Settings,
        log: Checkpoint,
        replacing: Pointer | None,
        *,
        refit_of: Manifest | None = None,
        stage: bool = False,
    ) -> Manifest:
        """Add a version and make it current, if `replacing` still is. Call within `writing`.

        With `refit_of`, it stands in for that version, and the store counts as rolled back. With
        `stage`, it serves nobody, and takes the place of any other version that was staged.
        """
        now, dataset = datetime.now(UTC), model.dataset
        name = versions.name_after(self.names(), now)
        sizes = {
            "users": len(dataset.users.ids),
            "movies": len(dataset.movies.ids),
            "ratings": len(dataset.ratings),
        }
        draft = Manifest(
            name, replacing.version if replacing else "", now.timestamp(), settings, sizes, log
        )
        if refit_of:
            draft = replace(
                draft, replaced=refit_of.replaced, refit_of=refit_of.refit_of or refit_of.name
            )
        manifest = versions.write(Version(draft, model), self.artifacts.stage())
        self.artifacts.add(name)
        with self.artifacts.pointer_lock():
            found = self.find_pointer()
            if found != replacing or (not stage and self.version_experiment()):
                if not found or found.version != name:
                    self.artifacts.remove(name)
                raise StoreError(
                    "the store was rebuilt or rolled back meanwhile, or an experiment began, so "
                    "nothing was published"
                )
            pointer = Pointer(name, refit_of is not None, found.staged if found else "")
            self.artifacts.point(str(found._replace(staged=name) if found and stage else pointer))
            if stage and pointer.staged:
                logger.warning("Version %s is no longer the staged one.", pointer.staged)
                if pointer.staged != getattr(self.version_experiment(), "version", ""):
                    self.artifacts.remove(pointer.staged)  # It is nothing to roll back to.
        return manifest

    def find_version(self, wanted: str | None = None) -> str:
        """A version by its name or its number; by default the one before the current."""
        pointer, names = self.pointer(), self.names()
        wanted = wanted or self._before(pointer)
        for name in names:
            if wanted in (name, name.partition("-")[0]):
                return name
        raise StoreError(f"no such version: there are {', '.join(names)}")

    def roll_back(self, wanted: str | None = None) -> Manifest:
        """Make a version current, as `find_version` picks it. A build may be running."""
        with self._switching(wanted) as (manifest, staged):
            newest = max({*self.names()} - {staged}, key=versions.number)
            paused = manifest.name != newest or bool(manifest.refit_of)
            self.artifacts.point(str(Pointer(manifest.name, paused, staged)))
            return manifest

    def promote(self, wanted: str) -> Manifest:
        """The same, but scheduled rebuilds go on."""
        with self._switching(wanted, servable=True) as (manifest, staged):
            if manifest.name != (old := self.pointer()).version:
                _warn_if_behind(manifest, old.version)
                old = old._replace(replaced=old.version)
            self.artifacts.point(str(Pointer(manifest.name, False, staged, old.replaced)))
            return manifest

    def start_experiment(self, experiment: Experiment) -> Experiment:
        experiment.check()
        log = self.log_of(current := self._servable(self.manifest(self.current())))
        with self._changing(), self.artifacts.pointer_lock():
            if experiment.version:
                treatment = self._servable(self.verify(self.find_version(experiment.version)))
                if (name := treatment.name) == current.name:
                    raise StoreError(f"version {name} is the current one, which is the control")
                self.log_of(treatment)
                _warn_if_behind(treatment, current.name)
                experiment = experiment._replace(version=name)
            with log.transaction() as database:
                return experiment_tables.start(database, experiment, time.time())

    def stop_experiment(self) -> Experiment | None:
        """Gives the one that was running."""
        with self.log_of(self.manifest(self.current())).transaction() as database:
            return experiment_tables.stop(database, time.time())

    def version_experiment(self) -> Experiment | None:
        """The running experiment, if it compares the current version with another."""
        database = self.database()
        experiment = experiment_tables.running(database) if database.exists() else None
        return experiment if experiment and experiment.version else None

    def prune(self, *, everything: bool = False) -> list[str]:
        """Remove old versions, and return those that a server kept. Call within `writing`."""
        with self.artifacts.pointer_lock():
            pointer, experiment = self.pointer(), self.version_experiment()
            if everything and pointer.staged and self._holds_deleted_users(pointer.staged):
                logger.warning("Removing the staged version %s too.", pointer.staged)
                self.artifacts.point(str(pointer := pointer._replace(staged="")))
            names = [name for name in self.names() if name != pointer.staged]
            now, needed = datetime.now(UTC), {pointer.version, experiment and experiment.version}
            expired = [
                name
                for age, (name, successor) in enumerate(reversed(list(pairwise(names))))
                if age >= KEPT_VERSIONS or (now - versions.built(successor)).days >= KEPT_DAYS
            ]
            if not everything:  # After a promotion, the one to roll back to may be any of them.
                needed.add(pointer.replaced)
                if (now - versions.built(pointer.version)).days < KEPT_DAYS:
                    with suppress(StoreError):
                        needed.add(self.manifest(pointer.version).replaced)
            unwanted = [name for name in (names if everything else expired) if name not in needed]
            return [name for name in unwanted if not self.artifacts.remove(name)]

    @contextmanager
    def _switching(
        self, wanted: str | None, *, servable: bool = False
    ) -> Iterator[tuple[Manifest, str]]:
        """For a block that makes a version current: that one, and what is staged afterwards."""
        self.current()
        self.database().exists()  # The lock would wait in silence for one that refuses us.
        with self._changing(), self.artifacts.pointer_lock():
            manifest, old = self.verify(self.find_version(wanted)), self.pointer()
            log = self.log_of(self._servable(manifest) if servable else manifest)
            if manifest.name != old.version and (experiment := self.version_experiment()):
                with log.transaction() as database:
                    experiment_tables.stop(database, time.time())
                logger.info(
                    "Stopped the experiment %s, as its control is replaced.", experiment.name
                )
            yield manifest, old.staged * (old.staged != manifest.name)

    def _holds_deleted_users(self, name: str) -> bool:
        log = self.log_of(manifest := self.manifest(name))
        return log.has_erasure(manifest.log.position, log.end())

    def _servable(self, manifest: Manifest) -> Manifest:
        if manifest.model_format != MODEL_FORMAT:
            raise OutdatedModelError(
                f"version {manifest.name} in {self.root} is from another release of Matinee: "
                "run `matinee rebuild` to migrate the store, which keeps all of its data"
            )
        return manifest

    def _before(self, pointer: Pointer) -> str:
        """The version that the current one replaced or else the last one built before it."""
        current, names = pointer.version, [name for name in self.names() if name != pointer.staged]
        if pointer.replaced in names:
            return pointer.replaced
        earlier = names[: names.index(current)] if current in names else names
        with suppress(StoreError):
            if (manifest := self.manifest(current)).replaced in names:
                return manifest.replaced
            if manifest.refit_of:
                first = versions.number(manifest.refit_of)
                earlier = [name for name in names if versions.number(name) < first]
        if earlier:
            return earlier[-1]
        raise StoreError(f"there is no version before {current}")

    def _log(self, database: Database) -> EventLog:
        return EventLog(database, CommitNotifier(self.artifacts.local / NOTIFIER))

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
    def _reading(self, name: str, advice: str = _REPLACE_IT) -> Iterator[None]:
        try:
            if not NAME.fullmatch(name):
                raise ValueError("that is no version's name")
            yield
        except PermissionError as error:
            raise StoreError(f"cannot read {error.filename}: {error.strerror}") from error
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise StoreError(
                f"version {name[:40]!r} in {self.root} is damaged ({error}): {advice}"
            ) from error


def _warn_if_behind(manifest: Manifest, current: str) -> None:
    if versions.number(manifest.name) < versions.number(current):
        logger.warning(
            "Version %s was built before the current one. It has learned from fewer events, and "
            "lacks any files that were built since.",
            manifest.name,
        )
