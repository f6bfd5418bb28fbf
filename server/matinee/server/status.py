"""The one place where a failure becomes a status."""

import logging

from grpc import StatusCode

from matinee.core.errors import (
    InvalidRequestError,
    LogError,
    LogFullError,
    LogReadOnlyError,
    NotFoundError,
)

log = logging.getLogger(__name__)

OVERLOADED = StatusCode.RESOURCE_EXHAUSTED, "the server is overloaded: try again later"
GONE = StatusCode.CANCELLED, "the caller has gone"

_LOG_CODES = {
    LogFullError: StatusCode.RESOURCE_EXHAUSTED,
    LogReadOnlyError: StatusCode.FAILED_PRECONDITION,
}


class RefusedError(Exception):
    """A call that ends with `code`, and a `message` that is fit for its caller."""

    def __init__(self, code: StatusCode, message: str, *, http_status: int = 0) -> None:
        self.code, self.message = code, message
        self.http_status = http_status  # where HTTP has a closer one than the code's


def status(failure: Exception) -> tuple[StatusCode, str]:
    """An exception from below may name paths, hosts or other users, so only the log gets that."""
    match failure:
        case RefusedError():
            return failure.code, failure.message
        case InvalidRequestError():
            return StatusCode.INVALID_ARGUMENT, str(failure)
        case NotFoundError():
            return StatusCode.NOT_FOUND, str(failure)
        case LogError():
            log.warning("A write failed: %s", failure)
            return _LOG_CODES.get(type(failure), StatusCode.UNAVAILABLE), failure.summary
        case _:
            log.error("A call failed", exc_info=failure)
            return StatusCode.INTERNAL, "internal error: see the server's log"
