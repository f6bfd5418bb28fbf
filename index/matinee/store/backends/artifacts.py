"""What a store needs of the place that holds its versions and its pointer."""

import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

POINTER, VERSIONS, MANIFEST = "CURRENT", "versions", "manifest.json"
NAME = re.compile(r"\d+-\d{8}-\d{6}")  # of a version: its number, and when it was built


class ArtifactStore(Protocol):
    local: Path  # a folder that the store's processes on this machine share
    poll: float  # seconds between a server's looks at the pointer

    def read(self, *parts: str) -> bytes:
        """The file at a path within the store."""

    def occupied(self) -> bool:
        """Whether anything at all is there."""

    def listing(self) -> list[str]:
        """The names under VERSIONS."""

    def lease(self, name: str) -> AbstractContextManager[Path]:
        """A version's files on this machine, which stay until the block or the process ends."""

    def build_lock(self) -> AbstractContextManager[None]:
        """The builder's lock, or `BlockingIOError`. Clears up after a build that was killed."""

    def stage(self) -> Path:
        """An empty folder to write a version in. Call under the `build_lock`."""

    def add(self, name: str) -> None:
        """Make what was staged a version, whole or not at all."""

    def pointer_lock(self) -> AbstractContextManager[object]:
        """The lock on moving the pointer and on removing versions. Waits for it."""

    def point(self, text: str) -> None:
        """Replace the pointer in one step."""

    def remove(self, name: str) -> bool:
        """False if a lease keeps the version."""
