"""Failures that the user can put right. Each message is one line, fit to show as it is."""

import reprlib

_short = reprlib.Repr()
_short.maxstring = 80


def quoted(text: str) -> str:
    """A user's text, escaped and shortened: gRPC drops a status whose message is too long."""
    return _short.repr(text)


class MatineeError(Exception):
    """The base of every expected failure."""


class InvalidRequestError(MatineeError):
    """A request that is wrong whatever the state of the service."""


class NotFoundError(MatineeError):
    """The user or movie that a request is about is unknown."""


class StoreError(MatineeError):
    """The store is missing, damaged, busy or unwritable."""


class DataError(MatineeError):
    """The input of a build cannot be found, fetched or understood."""


class BuildError(MatineeError):
    """Training failed, or gave a model that must not be served."""


class ServeError(MatineeError):
    """The server cannot start."""


class NewerStoreError(StoreError):
    """The store is from a newer Matinee."""


class LogError(StoreError):
    """The event log cannot be used just now. The message names no path, so callers may see it."""


class LogFullError(LogError):
    """The disk is full."""


class LogReadOnlyError(LogError):
    """The log cannot be opened for writing."""
