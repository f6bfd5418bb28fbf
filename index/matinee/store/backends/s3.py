"""The artifact store for several machines: object storage, with its locks in PostgreSQL.

A version counts once its manifest is there, so that is the last file in and the first out. A
machine copies a version for as long as one of its processes leases it, and keeps nothing else.
"""

import hashlib
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path, PurePosixPath

from botocore.exceptions import BotoCoreError
from s3fs import S3FileSystem

from matinee.core.cache import cache_folder
from matinee.core.errors import StoreError
from matinee.store.backends.artifacts import MANIFEST, NAME, POINTER, VERSIONS
from matinee.store.backends.disk import Disk, clear
from matinee.store.backends.postgres import Postgres

LOCK_TIMEOUT = (
    120.0  # seconds for the pointer's lock: a database's restart should not waste a build
)
ATTEMPTS, BUILD_ATTEMPTS = 3, 10  # of a request. Ten span a minute, since a build is dear to redo.


def _connect(attempts: int) -> S3FileSystem:
    retries = {
        "mode": "standard",
        "total_max_attempts": int(os.environ.get("AWS_MAX_ATTEMPTS") or attempts),
    }
    files = S3FileSystem(use_listings_cache=False, config_kwargs={"retries": retries})
    files.retries = 2  # Its own come on top, for a transfer that breaks off.
    return files


class S3:
    poll = 1.0  # each look is a request, and may be billed

    def __init__(self, url: str, locks: Postgres) -> None:
        self._url, self._locks = url.rstrip("/"), locks
        self._files = _connect(ATTEMPTS)
        self.local = cache_folder() / "stores" / hashlib.sha256(self._url.encode()).hexdigest()[:16]
        self._copies = Disk(self.local)
        try:
            self.local.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(
                f"cannot keep copies in {self.local} ({error.strerror}): set MATINEE_CACHE"
            ) from error

    def read(self, *parts: str) -> bytes:
        with self._reaching():
            return bytes(self._files.cat_file(self._at(*parts)))

    def occupied(self) -> bool:
        return bool(self._under())

    def listing(self) -> list[str]:
        return [file.parent.name for file in self._under(VERSIONS) if file.name == MANIFEST]

    @contextmanager
    def lease(self, name: str) -> Iterator[Path]:
        with ExitStack() as stack:
            stack.callback(self._drop_copies)
            self._drop_copies()  # A process that was killed may have left one torn.
            with self._copies.pointer_lock():
                if name not in self._copies.listing():
                    self._fetch(name)
                path = stack.enter_context(self._copies.lease(name))
            yield path

    @contextmanager
    def build_lock(self) -> Iterator[None]:
        with self._locks.lock("build", 0), self._copies.build_lock():
            # A wrong bucket or credential should fail now, not after the training.
            with self._reaching():
                self._files.pipe_file(self._at(VERSIONS, ".probe", "empty"), b"")
            with self.pointer_lock():
                # The bucket may hold other people's files, even here.
                names, top = self.listing(), PurePosixPath(self._at(VERSIONS).removeprefix("s3://"))
                self._delete(
                    [
                        file
                        for file in self._under(VERSIONS)
                        if file.parent.parent == top
                        and (file.parent.name == ".probe" or NAME.fullmatch(file.parent.name))
                        and file.parent.name not in names
                    ]
                )
            hasty, self._files = self._files, _connect(BUILD_ATTEMPTS)
            try:
                yield
            finally:
                self._files = hasty

    def stage(self) -> Path:
        return self._copies.stage()

    def add(self, name: str) -> None:
        files = sorted(self._copies.staging.iterdir(), key=lambda file: file.name == MANIFEST)
        with self._reaching():
            for file in files:
                self._files.put_file(str(file), self._at(VERSIONS, name, file.name))
        # If we lost the builder's lock, another may have taken the first files for leftovers.
        if len(there := self._under(VERSIONS, name)) != len(files):
            self._delete(there)
            raise StoreError(f"another build is using {self._url}, so nothing was published")

    def pointer_lock(self) -> AbstractContextManager[None]:
        return self._locks.lock("pointer", LOCK_TIMEOUT)

    def point(self, text: str) -> None:
        with self._reaching():
            self._files.pipe_file(self._at(POINTER), text.encode())

    def remove(self, name: str) -> bool:
        with self._reaching():
            self._files.rm_file(self._at(VERSIONS, name, MANIFEST))
        self._delete(self._under(VERSIONS, name))
        return True

    def _fetch(self, name: str) -> None:
        if not (files := self._under(VERSIONS, name)):
            raise FileNotFoundError("it has no files")
        arriving = self.local / "arriving"
        arriving.mkdir()
        with self._reaching():
            for file in files:
                self._files.get_file(str(file), str(arriving / file.name))
        (self.local / VERSIONS).mkdir(exist_ok=True)
        arriving.rename(self.local / VERSIONS / name)

    def _drop_copies(self) -> None:
        with self._copies.pointer_lock():
            clear(self.local / "arriving")
            for name in self._copies.listing():
                if not name.startswith("."):
                    self._copies.remove(name)

    def _at(self, *parts: str) -> str:
        return "/".join([self._url, *parts])

    def _under(self, *parts: str) -> list[PurePosixPath]:
        with self._reaching():
            return [PurePosixPath(file) for file in self._files.find(self._at(*parts))]

    def _delete(self, files: list[PurePosixPath]) -> None:
        with self._reaching():
            for file in files:
                self._files.rm_file(str(file))

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, BotoCoreError) as error:
            if isinstance(error, FileNotFoundError) and "bucket does not" not in str(error):
                raise
            advice = "check the bucket's name, and the AWS_* endpoint and credentials"
            raise StoreError(f"cannot use {self._url} ({error}): {advice}") from error
