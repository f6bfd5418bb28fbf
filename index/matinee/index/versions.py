"""A version: a model's files, with a manifest that says what they are and vouches for them."""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from matinee.index import folder
from matinee.index.errors import NewerStoreError
from matinee.index.model import Model
from matinee.index.storage.shelf import MANIFEST

FORMAT = 1


@dataclass(frozen=True)
class Manifest:
    name: str
    replaced: str  # the version that was current before, or ""
    build_time: float
    settings: dict[str, Any]
    sizes: dict[str, int]  # of users, movies and ratings
    log_identity: str
    log_position: int  # the last event that the model has absorbed
    checksums: dict[str, str]
    format: int = FORMAT


class Version(NamedTuple):
    manifest: Manifest
    model: Model


def name_after(names: list[str], now: datetime) -> str:
    return f"{max(map(number, names), default=0) + 1}-{now:%Y%m%d-%H%M%S}"


def number(name: str) -> int:
    return int(name.partition("-")[0])


def built(name: str) -> datetime:
    return datetime.strptime(name.partition("-")[2] + "Z", "%Y%m%d-%H%M%S%z")


def write(version: Version, path: Path) -> Manifest:
    """Fill an empty folder, and return the manifest with its checksums."""
    folder.write(version.model, path)
    checksums = {file.name: _checksum(file) for file in sorted(path.iterdir())}
    manifest = replace(version.manifest, checksums=checksums)
    (path / MANIFEST).write_text(json.dumps(asdict(manifest), indent=1))
    return manifest


def read(path: Path) -> Version:
    """Verify a version and map it. FAISS and NumPy would load damaged files silently."""
    manifest = parse((path / MANIFEST).read_bytes())
    for file, checksum in manifest.checksums.items():
        if _checksum(path / file) != checksum:
            raise ValueError(f"{file} fails its checksum")
    return Version(manifest, folder.read(Model, path))


def parse(text: bytes) -> Manifest:
    entries = json.loads(text)
    if entries["format"] > FORMAT:
        raise NewerStoreError(
            f"the store has format {entries['format']} and this Matinee reads up to {FORMAT}: "
            "upgrade Matinee, or build into another store"
        )
    return Manifest(**entries)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
