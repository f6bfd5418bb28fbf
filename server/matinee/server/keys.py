"""API keys. No message here ever quotes one, nor anything that might be one."""

import os
import re
from collections.abc import Iterable, Iterator
from hmac import compare_digest
from pathlib import Path
from typing import Self

from grpc import StatusCode

from matinee.core.errors import ServeError
from matinee.server.status import RefusedError

VARIABLES = {"read": "MATINEE_READ_KEYS", "write": "MATINEE_WRITE_KEYS"}
_KEY = re.compile(r"[A-Za-z0-9._~+/=-]{16,256}")  # what a bearer token may hold
_LINE = re.compile(r"(read|write)\s*[\s:=]\s*(\S+)(?:\s+#.*)?", re.IGNORECASE)


class Keys:
    """A write key may also read. With no keys at all, anyone may do anything."""

    def __init__(self, read: Iterable[str] = (), write: Iterable[str] = ()) -> None:
        self._keys = [(key.encode(), False) for key in read]
        self._keys += [(key.encode(), True) for key in write]

    @classmethod
    def load(cls, file: Path | None) -> Self:
        """From the environment and `file`. A source that is named but empty must not open up."""
        entries = [*_in_environment(), *(_in_file(file) if file else ())]
        for place, _, key in entries:
            if not _KEY.fullmatch(key):
                raise ServeError(
                    f"{place}: a key must be 16 to 256 letters, digits or ._~+/=- characters, "
                    "as from `openssl rand -hex 32`"
                )
        named = [str(file)] if file else [name for name in VARIABLES.values() if name in os.environ]
        if named and not entries:
            raise ServeError(f"{named[0]} holds no keys")
        read, write = ({key for _, scope, key in entries if scope == each} for each in VARIABLES)
        if read & write:
            raise ServeError("the same key is given for reading and for writing")
        return cls(read, write)

    def __bool__(self) -> bool:
        return bool(self._keys)

    def check(self, authorization: str, *, writes: bool = False) -> None:
        if not self._keys:
            return
        scheme, _, given = authorization.encode(errors="replace").partition(b" ")
        given, may_write = given.strip(), None
        for key, writable in self._keys:
            if compare_digest(given, key):
                may_write = writable
        if may_write is None or scheme.lower() != b"bearer":
            problem = "the key is not known" if given else "this server needs a key"
            raise RefusedError(
                StatusCode.UNAUTHENTICATED, f"{problem}: send `authorization: Bearer KEY`"
            )
        if writes and not may_write:
            raise RefusedError(StatusCode.PERMISSION_DENIED, "this call needs a write key")


def _in_environment() -> Iterator[tuple[str, str, str]]:
    for scope, name in VARIABLES.items():
        for key in os.environ.get(name, "").replace(",", " ").split():
            yield name, scope, key


def _in_file(file: Path) -> Iterator[tuple[str, str, str]]:
    try:
        lines = file.read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise ServeError(f"cannot read the keys file: {error.strerror}") from None
    except UnicodeError:
        raise ServeError(f"{file} is not UTF-8 text") from None
    for number, line in enumerate(map(str.strip, lines), 1):
        if match := _LINE.fullmatch(line):
            yield f"{file}, line {number}", match[1].lower(), match[2]
        elif line and not line.startswith("#"):
            raise ServeError(f"{file}, line {number}: expected `read KEY` or `write KEY`")
