"""Reading a file's bytes, on disk or in a zip, within a limit."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from matinee.core.errors import DataError

type File = Path | zipfile.Path

MAX_UNPACKED_BYTES = 2 * 2**30  # twice the ratings of ML-32M, the largest set
_MAX_RATIO = 1032  # of deflate

# zipfile raises RuntimeError for a password, or for a compression method that it lacks.
_READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)


def read_bytes(file: File) -> bytes:
    """The file's content, unpacked if it is gzip."""
    with reading(file):
        raw = file.read_bytes()
        if raw.startswith(b"\x1f\x8b"):
            with gzip.open(io.BytesIO(raw)) as packed:
                if _MAX_RATIO * len(raw) > MAX_UNPACKED_BYTES:  # Measure it first, keeping nothing.
                    while packed.read(2**22):
                        _limit(file, packed.tell())
                    packed.rewind()
                return packed.read()
        return raw


def check_size(file: File, archive: zipfile.ZipFile) -> None:
    """The declared sizes can be trusted, because zipfile returns no more than them."""
    _limit(file, sum(member.file_size for member in archive.infolist()))


def _limit(file: File, unpacked_bytes: int) -> None:
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        raise DataError(
            f"{file}: unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB; "
            "if you trust it, unpack it first"
        )


@contextmanager
def reading(file: File) -> Iterator[None]:
    try:
        yield
    except _READ_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"{file}: cannot be read: {cause}") from error
