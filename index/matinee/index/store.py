"""The store: immutable versions, one pointer that says which is served, and the event log.

docs/architecture.md lists its files.
"""

import fcntl
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

from filelock import FileLock, Timeout

from matinee.index import folder
from matinee.index.errors import LogError, NewerStoreError, StoreError
from matinee.index.eventlog import EventLog
from matinee.index.model import Model

FORMAT = 1
_NAME = re.compile(r"\d+-\d{8}-\d{6}")
KEPT_VERSIONS = 3  # besides the current one
KEPT_DAYS = 30  # from when a version was replaced


@dataclass(frozen=True)
class Manifest:
    format: int
    name: str
    replaced: str  # the version that was current before, or ""
    build_time: float
    settings: dict[str, Any]
    sizes: dict[str, int]  # of users, movies and ratings
    log_identity: str
    log_position: int  # the last event that the model has absorbed
    checksums: dict[str, str]


class Version(NamedTuple):
    manifest: Manifest
    model: Model


class Pointer(NamedTuple):
    version: str
    rolled_back: bool = False


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._pointer = root / "CURRENT"
        self._versions = root / "versions"
        self._staging = self._versions / ".staging"
        self._log = root / "events.db"

    def exists(self) -> bool:
        return self._pointer.exists()

    def pointer(self) -> Pointer:
        try:
            version, _, note = self._pointer.read_text("utf-8", "replace").strip().partition("\n")
        except (FileNotFoundError, NotADirectoryError):
            raise StoreError(
                f"no model in {self.root}: run `matinee build DATA` first, or pass --store"
            ) from None
        except OSError as error:
            raise StoreError(f"cannot read {self._pointer}: {error.strerror}") from error
        return Pointer(version.strip(), bool(note))

    def current(self) -> str:
        """The name of the version to serve."""
        return self.pointer().version

    def names(self) -> list[str]:
        """Every version, oldest first."""
        names = (path.name for path in self._versions.glob("*") if _NAME.fullmatch(path.name))
        return sorted(names, key=lambda name: (len(name), name))

    def manifest(self, name: str) -> Manifest:
        with self._reading(name):
            entries = json.loads((self._versions / name / "manifest.json").read_bytes())
            if entries["format"] > FORMAT:
                raise NewerStoreError(
                    f"{self.root} has format {entries['format']} and this Matinee reads up to "
                    f"{FORMAT}: upgrade Matinee, or build into another store"
                )
            return Manifest(**entries)

    def open(self, name: str) -> Version:
        """Verify a version and map it. FAISS and NumPy would load damaged files silently."""
        manifest, path = self.manifest(name), self._versions / name
        with self._reading(name):
            for file, checksum in manifest.checksums.items():
                if _checksum(path / file) != checksum:
                    raise ValueError(f"{file} fails its checksum")
            return Version(manifest, folder.read(Model, path))

    def lease(self, name: str) -> IO[bytes]:
        """Keep a version from being pruned, until the lease is closed or its process ends."""
        with self._reading(name):
            file = (self._versions / name / "manifest.json").open("rb")
            fcntl.flock(file, fcntl.LOCK_SH)
            return file

    def log_of(self, manifest: Manifest) -> EventLog:
        """The log, if it is the one that the version was built with and has lost nothing since."""
        advice = (
            "restore a backup; or, losing all feedback and deletions, remove that file and run "
            "`matinee build DATA --force`"
        )
        if not self._log.exists():
            raise StoreError(f"{self._log} is missing: {advice}")
        try:
            log = EventLog(self._log)
        except LogError as error:
            raise StoreError(f"{self._log}: {error}: {advice}") from error
        if log.identity != manifest.log_identity:
            raise StoreError(f"{self._log} belongs to another store: {advice}")
        if log.end() < manifest.log_position:
            raise StoreError(f"{self._log} is older than version {manifest.name}: {advice}")
        return log

    def any_log(self) -> EventLog:
        """Whatever log there is, or else a new one. Call within `writing`."""
        if not self._log.exists():
            EventLog.create(self._log)
        return EventLog(self._log)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the store's one builder's lock, which the system frees if the process dies."""
        try:
            with self._changing(), FileLock(self.root / "build.lock", blocking=False):
                self._clear_staging()  # left by a build that was killed
                try:
                    yield
                finally:
                    self._clear_staging()
        except Timeout:
            raise StoreError(f"another build is using {self.root}: wait for it to end") from None

    def publish(
        self,
        model: Model,
        settings: dict[str, Any],
        log: EventLog,
        position: int,
        replacing: Pointer | None,
    ) -> Manifest:
        """Add a version and make it current, unless there was a rollback. Call within `writing`."""
        now, dataset, names = datetime.now(UTC), model.dataset, self.names()
        name = f"{int(names[-1].partition('-')[0]) + 1 if names else 1}-{now:%Y%m%d-%H%M%S}"
        self._staging.mkdir()
        folder.write(model, self._staging)
        sizes = {
            "users": len(dataset.users.ids),
            "movies": len(dataset.movies.ids),
            "ratings": len(dataset.ratings),
        }
        checksums = {file.name: _checksum(file) for file in sorted(self._staging.iterdir())}
        manifest = Manifest(
            FORMAT,
            name,
            replacing.version if replacing else "",
            now.timestamp(),
            settings,
            sizes,
            log.identity,
            position,
            checksums,
        )
        (self._staging / "manifest.json").write_text(json.dumps(asdict(manifest), indent=1))
        _sync(*self._staging.iterdir(), self._staging)
        with self._pointing():
            if replacing and self.pointer() != replacing:
                raise StoreError("the store was rolled back meanwhile, so nothing was published")
            self._staging.rename(self._versions / name)
            _sync(self._versions)
            self._point_at(name)
        return manifest

    def roll_back(self, name: str | None = None) -> Manifest:
        """Make a version current: by default the one before the current. A build may be running."""
        self.current()
        with self._changing(), self._pointing():
            names, current = self.names(), self.current()
            if name is None:
                name = self._before(current)
            name = next((each for each in names if name in (each, each.partition("-")[0])), None)
            if name is None:
                raise StoreError(f"no such version: there are {', '.join(names)}")
            manifest = self.open(name).manifest
            self.log_of(manifest)
            self._point_at(name, "" if name == names[-1] else "rolled back\n")
            return manifest

    def prune(self, *, everything: bool = False) -> list[str]:
        """Remove old versions, and return those that a server kept. Call within `writing`."""
        kept = []
        with self._pointing():
            names, current = self.names(), self.current()
            for age, (name, successor) in enumerate(reversed(list(pairwise(names)))):
                built = datetime.strptime(successor.partition("-")[2] + "Z", "%Y%m%d-%H%M%S%z")
                expired = age >= KEPT_VERSIONS or (datetime.now(UTC) - built).days >= KEPT_DAYS
                if name != current and (everything or expired) and not self._remove(name):
                    kept.append(name)
        return kept

    def back_up(self, destination: Path) -> Manifest:
        """Copy the current version and the log into a new store, while this one is in use."""
        copy, name = Store(destination), self.current()
        if destination.exists() and (destination.is_file() or any(destination.iterdir())):
            raise StoreError(f"{destination} is not empty: name a new folder")
        if destination.resolve().is_relative_to(self.root.resolve()):
            raise StoreError(f"{destination} is inside the store: name a folder outside it")
        with self.lease(name), copy.writing():
            log = self.log_of(self.manifest(name))
            shutil.copytree(self._versions / name, copy._versions / name)
            log.copy_to(copy._log)
            manifest = copy.open(name).manifest
            _sync(*destination.rglob("*"))
            copy._point_at(name)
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

    def _remove(self, name: str) -> bool:
        with (self._versions / name / "manifest.json").open("ab") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            (self._versions / name).rename(self._staging)  # so that it goes whole, or not at all
        self._clear_staging()
        return True

    def _clear_staging(self) -> None:
        if self._staging.exists():
            shutil.rmtree(self._staging)

    def _pointing(self) -> FileLock:
        return FileLock(self.root / "pointer.lock")

    def _point_at(self, name: str, note: str = "") -> None:
        draft = self._pointer.with_suffix(".new")
        draft.write_text(f"{name}\n{note}")
        _sync(draft)
        draft.replace(self._pointer)
        _sync(self.root)

    @contextmanager
    def _changing(self) -> Iterator[None]:
        try:
            self._versions.mkdir(parents=True, exist_ok=True)
            yield
        except (Timeout, BrokenPipeError):
            raise
        except OSError as error:
            raise StoreError(f"cannot write to {self.root}: {error.strerror or error}") from error

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except PermissionError as error:
            raise StoreError(f"cannot read {error.filename}: {error.strerror}") from error
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise StoreError(
                f"version {name[:40]!r} in {self.root} is damaged ({error}): "
                "roll back to another, or run `matinee build DATA` again"
            ) from error


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
