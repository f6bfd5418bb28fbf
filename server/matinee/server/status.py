"""The one place where a failure becomes a gRPC status."""

import logging

from grpc import StatusCode

from matinee.index.errors import (
    InvalidRequestError,
    LogError,
    LogFullError,
    LogReadOnlyError,
    NotFoundError,
)

log = logging.getLogger(__name__)


def status(failure: Exception) -> tuple[StatusCode, str]:
    match failure:
        case InvalidRequestError():
            return StatusCode.INVALID_ARGUMENT, str(failure)
        case NotFoundError():
            return StatusCode.NOT_FOUND, str(failure)
        case LogFullError():
            return StatusCode.RESOURCE_EXHAUSTED, str(failure)
        case LogReadOnlyError():
            return StatusCode.FAILED_PRECONDITION, str(failure)
        case LogError():
            return StatusCode.UNAVAILABLE, str(failure)
        case _:
            # Its text may name paths or other users' data, so only the log gets it.
            log.error("A call failed", exc_info=failure)
            return StatusCode.INTERNAL, "internal error: see the server's log"
