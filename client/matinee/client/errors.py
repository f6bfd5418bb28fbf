"""Failed calls, as exceptions that a caller can catch by kind."""

from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from matinee.v1 import recommender_pb2 as pb


class ClientError(Exception):
    """A call failed. `code` tells apart the rarer failures, which have no class of their own."""

    code = grpc.StatusCode.UNKNOWN


class InvalidArgumentError(ClientError, ValueError):
    """The request is wrong, and would fail again."""

    code = grpc.StatusCode.INVALID_ARGUMENT


class NotFoundError(ClientError, LookupError):
    """The user or movie that the request is about is unknown."""

    code = grpc.StatusCode.NOT_FOUND


class UnavailableError(ClientError, ConnectionError):
    """No server could be reached, or none could reach its event log, even after retries."""

    code = grpc.StatusCode.UNAVAILABLE


class DeadlineExceededError(ClientError, TimeoutError):
    """No answer came within the client's timeout."""

    code = grpc.StatusCode.DEADLINE_EXCEEDED


class UnauthenticatedError(ClientError, PermissionError):
    """The key is missing or unknown."""

    code = grpc.StatusCode.UNAUTHENTICATED


class PermissionDeniedError(ClientError, PermissionError):
    """A read key cannot write."""

    code = grpc.StatusCode.PERMISSION_DENIED


class ResourceExhaustedError(ClientError):
    """The server is overloaded or its disk is full, or the request is too large."""

    code = grpc.StatusCode.RESOURCE_EXHAUSTED


_KINDS = {kind.code: kind for kind in ClientError.__subclasses__()}
_CODES = {code.value[0]: code for code in grpc.StatusCode}


def raise_for_error(response: pb.RecommendResponse) -> None:
    """Raise what a failed entry of a batch would have raised as a call of its own."""
    if response.HasField("error"):
        code = _CODES.get(response.error.code, grpc.StatusCode.UNKNOWN)
        raise _error(code, response.error.message)


@contextmanager
def translated(target: str) -> Iterator[None]:
    """Turn the failures of building and sending one request into `ClientError`s."""
    try:
        yield
    except grpc.RpcError as failure:
        code, message = failure.code(), failure.details() or failure.code().name
        if code is grpc.StatusCode.UNAVAILABLE:
            message = f"{target} is unavailable: {message}"
        elif code is grpc.StatusCode.DEADLINE_EXCEEDED:
            message = f"{target} did not answer in time"
        raise _error(code, message) from failure
    except (ValueError, OverflowError) as failure:
        # What cannot be encoded, such as a count past 32 bits, fails as if the server had seen it.
        raise InvalidArgumentError(str(failure)) from failure


def _error(code: grpc.StatusCode, message: str) -> ClientError:
    error = _KINDS.get(code, ClientError)(message)
    error.code = code
    return error
