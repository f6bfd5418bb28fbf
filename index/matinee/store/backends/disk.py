"""The default artifact store: a folder. Its locks are the system's, and end with their process."""

import fcntl
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matinee.store.backends.artifacts import MANIFEST, POINTER, VERSIONS
from matinee.store.backends.permissions import restrict

# What an attempt to write may leave, though it made nothing.
_SCAFFOLD = VERSIONS, "build.lock", "pointer.lock", "events.new", "events.new-journal"


class Disk:
    poll = 0.2

    def __init__(self, root: Path) -> None:
        self.local, self._versions = root, root / VERSIONS
        self.staging, self._leaving = self._versions / ".staging", self._versions / ".leaving"

    def read(self, *parts: str) -> bytes:
        return self.local.joinpath(*parts).read_bytes()

    def occupied(self) -> bool:
        others = [path for path in self.local.glob("*") if path.name not in _SCAFFOLD]
        return self.local.is_file() or bool(others or self.listing())

    def listing(self) -> list[str]:
        return [path.name for path in self._versions.glob("*")]

    @contextmanager
    def lease(self, name: str) -> Iterator[Path]:
        with _locked(self._versions / name / MANIFEST, "rb", fcntl.LOCK_SH):
            yield self._versions / name

    @contextmanager
    def build_lock(self) -> Iterator[None]:
        self.local.mkdir(0o700, parents=True, exist_ok=True)
        self._versions.mkdir(0o700, exist_ok=True)
        self._restrict()  # A store of an earlier release was open to all.
        with _locked(self.local / "build.lock", "ab", fcntl.LOCK_EX | fcntl.LOCK_NB):
            with self.pointer_lock():
                clear(self.staging, self._leaving)
            try:
                yield
            finally:
                clear(self.staging)
                self._restrict()

    def stage(self) -> Path:
        self.staging.mkdir()
        restrict(self.staging)
        return self.staging

    def add(self, name: str) -> None:
        restrict(*self.staging.iterdir())
        _sync(*self.staging.iterdir(), self.staging)
        self.staging.rename(self._versions / name)
        _sync(self._versions)

    @contextmanager
    def pointer_lock(self) -> Iterator[None]:
        with _locked(self.local / "pointer.lock", "ab", fcntl.LOCK_EX):
            yield

    def point(self, text: str) -> None:
        draft = self.local / f"{POINTER}.new"
        draft.write_text(text)
        restrict(draft)
        _sync(draft)
        draft.replace(self.local / POINTER)
        _sync(self.local)

    def remove(self, name: str) -> bool:
        clear(self._leaving)
        try:
            with _locked(self._versions / name / MANIFEST, "ab", fcntl.LOCK_EX | fcntl.LOCK_NB):
                (self._versions / name).rename(self._leaving)  # so that it goes whole
        except BlockingIOError:
            return False
        clear(self._leaving)
        return True

    def _restrict(self) -> None:
        own = (self.local / name for name in (*_SCAFFOLD, POINTER))
        restrict(*own, *self.local.glob("events.db*"), *self.local.glob("events.bell"))


def clear(*folders: Path) -> None:
    for folder in folders:
        if folder.exists():
            shutil.rmtree(folder)


@contextmanager
def _locked(path: Path, mode: str, how: int) -> Iterator[None]:
    with path.open(mode) as file:
        fcntl.flock(file, how)
        yield


def _sync(*paths: Path) -> None:
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if sys.platform == "darwin":  # where that stops short of the drive
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        finally:
            os.close(descriptor)
