"""The store: immutable version folders, and one pointer that says which is served.

CURRENT                     the name of a version; replaced atomically
versions/NAME/manifest.json format, settings and the checksum of every other file
versions/NAME/model.*       see `folder`
staging/                    a version being written; never read
"""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from matinee.index import folder
from matinee.index.errors import StoreError
from matinee.index.model import Model

FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    format: int
    name: str
    build_time: float
    settings: dict[str, Any]
    checksums: dict[str, str]


@dataclass(frozen=True)
class Version:
    manifest: Manifest
    model: Model


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._pointer = root / "CURRENT"
        self._versions = root / "versions"
        self._staging = root / "staging"

    def current(self) -> str:
        """The name of the version to serve."""
        try:
            return self._pointer.read_text("utf-8", "replace").strip()
        except (FileNotFoundError, NotADirectoryError):
            raise StoreError(
                f"no model in {self.root}: run `matinee build DATA` first, or pass --store"
            ) from None
        except OSError as error:
            raise StoreError(f"cannot read {self._pointer}: {error.strerror}") from error

    def manifest(self, name: str) -> Manifest:
        with self._reading(name):
            entries = json.loads((self._versions / name / "manifest.json").read_bytes())
            if entries["format"] > FORMAT:
                raise StoreError(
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

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the store's one writer's lock, which the system frees if the process dies."""
        try:
            self._versions.mkdir(parents=True, exist_ok=True)
            with FileLock(self.root / "lock", blocking=False):
                try:
                    yield
                finally:
                    shutil.rmtree(self._staging, ignore_errors=True)
        except Timeout:
            raise StoreError(f"another build is using {self.root}: wait for it to end") from None
        except OSError as error:
            raise StoreError(f"cannot write to {self.root}: {error.strerror or error}") from error

    def publish(self, model: Model, settings: dict[str, Any]) -> Manifest:
        """Add a version and make it current. Call within `writing`."""
        now = datetime.now(UTC)
        name = f"{now:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
        shutil.rmtree(self._staging, ignore_errors=True)  # left by a build that was killed
        self._staging.mkdir()
        folder.write(model, self._staging)
        checksums = {file.name: _checksum(file) for file in sorted(self._staging.iterdir())}
        manifest = Manifest(FORMAT, name, now.timestamp(), settings, checksums)
        (self._staging / "manifest.json").write_text(json.dumps(asdict(manifest), indent=1))
        _sync(*self._staging.iterdir(), self._staging)
        self._staging.rename(self._versions / name)
        _sync(self._versions)
        self._point_at(name)
        return manifest

    def _point_at(self, name: str) -> None:
        draft = self._pointer.with_suffix(".new")
        draft.write_text(name + "\n")
        _sync(draft)
        draft.replace(self._pointer)
        _sync(self.root)

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except PermissionError as error:
            raise StoreError(f"cannot read {error.filename}: {error.strerror}") from error
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise StoreError(
                f"version {name[:40]!r} in {self.root} is damaged ({error}): "
                "run `matinee build DATA` again"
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
