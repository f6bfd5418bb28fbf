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


class OutdatedModelError(StoreError):
    """A version's data is whole, but its model is another release's, and must be fitted again."""


class LogError(StoreError):
    """The event log cannot be used just now. Only its `summary` is for a server's callers."""

    summary = "the event log is unavailable"

    def __str__(self) -> str:
        return ": ".join([self.summary, *(" ".join(str(cause).split()) for cause in self.args)])


class LogFullError(LogError):
    summary = "the event log's disk is full"


class LogReadOnlyError(LogError):
    summary = "the event log is read-only, or was moved"


class LogReplacedError(LogError):
    summary = "the event log was replaced by another or an older copy"
