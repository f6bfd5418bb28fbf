"""A version: the user's data, the model derived from it, and a manifest that vouches for both."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from matinee.core.dataset import Dataset
from matinee.core.errors import NewerStoreError
from matinee.core.settings import Settings
from matinee.models.model import Model
from matinee.store import data_files, format1
from matinee.store.backends.artifacts import MANIFEST
from matinee.store.model_files import MODEL_FORMAT, read_model, read_ratings, write_model

FORMAT = 2
"""Of the manifest and the user's data. Every earlier one is still read."""


class Checkpoint(NamedTuple):
    """How much of which log a version's data holds."""

    identity: str
    position: int  # every event up to here,
    unread: Sequence[int] = ()  # but these, which its release could not read in full


@dataclass(frozen=True)
class Manifest:
    name: str
    replaced: str  # the version that was current before, or ""
    build_time: float
    settings: Settings
    sizes: dict[str, int]  # of users, movies and ratings
    log: Checkpoint
    refit_of: str = ""  # the earlier release's version that it stands in for, after a rollback
    checksums: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT
    model_format: int = MODEL_FORMAT

    @property
    def outdated(self) -> bool:
        """Whether an earlier release made the model, so that it must be fitted again."""
        return self.model_format < MODEL_FORMAT


class Version(NamedTuple):
    manifest: Manifest
    model: Model


def name_after(names: list[str], now: datetime) -> str:
    return f"{max(map(number, names), default=0) + 1}-{now:%Y%m%d-%H%M%S}"


def number(name: str) -> int:
    return int(name.partition("-")[0])


def built(name: str) -> datetime:
    return datetime.strptime(name.partition("-")[2] + "Z", "%Y%m%d-%H%M%S%z")


def write(version: Version, folder: Path) -> Manifest:
    """Fill an empty folder, and return the manifest with its checksums."""
    data_files.write_dataset(version.model.dataset, folder)
    write_model(version.model, folder)
    checksums = {file.name: _checksum(file) for file in sorted(folder.iterdir())}
    manifest = replace(version.manifest, checksums=checksums)
    (folder / MANIFEST).write_text(_encode(manifest))
    return manifest


def read(manifest: Manifest, folder: Path) -> Version:
    verify(manifest, folder)
    dataset = data_files.read_dataset(folder, read_ratings(folder))
    return Version(manifest, read_model(dataset, folder))


def read_data(manifest: Manifest, folder: Path) -> Dataset:
    """Of a version of any format, whatever the state of its model."""
    if manifest.format == 1:
        verify(manifest, folder, format1.DATA_PREFIX)
        return format1.read_dataset(folder, manifest.build_time)
    verify(manifest, folder, data_files.DATA_PREFIX)
    return data_files.read_dataset(folder)


def verify(manifest: Manifest, folder: Path, prefix: str = "") -> None:
    """The files that start with `prefix`. FAISS and NumPy would load damaged ones silently."""
    for file, checksum in manifest.checksums.items():
        if file.startswith(prefix) and _checksum(folder / file) != checksum:
            raise ValueError(f"{file} fails its checksum")


def parse(text: bytes) -> Manifest:
    entries = json.loads(text)
    if entries["format"] > FORMAT:
        raise NewerStoreError(
            f"the store has format {entries['format']} and this Matinee reads up to {FORMAT}: "
            "upgrade Matinee, or build into another store"
        )
    if entries["format"] == 1:
        entries |= {"model_format": 1, "log_unread": [], "refit_of": ""}
    settings = entries["settings"]
    return Manifest(
        entries["name"],
        entries["replaced"],
        entries["build_time"],
        Settings(settings["epochs"], settings["neighbors"], settings["seed"]),
        entries["sizes"],
        Checkpoint(entries["log_identity"], entries["log_position"], entries["log_unread"]),
        entries["refit_of"],
        entries["checksums"],
        entries["format"],
        entries["model_format"],
    )


def _encode(manifest: Manifest) -> str:
    settings = manifest.settings
    entries = {
        "format": manifest.format,
        "model_format": manifest.model_format,
        "name": manifest.name,
        "replaced": manifest.replaced,
        "refit_of": manifest.refit_of,
        "build_time": manifest.build_time,
        "settings": {
            "epochs": settings.epochs,
            "neighbors": settings.neighbors,
            "seed": settings.seed,
        },
        "sizes": manifest.sizes,
        "log_identity": manifest.log.identity,
        "log_position": manifest.log.position,
        "log_unread": manifest.log.unread,
        "checksums": manifest.checksums,
    }
    return json.dumps(entries, indent=1)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
