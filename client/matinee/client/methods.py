"""Makes a client's method from a function that builds a request, keeping its signature."""

import inspect
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from google.protobuf.message import Message

from matinee.client.connection import Connection

P = ParamSpec("P")
Response = TypeVar("Response", bound=Message)


def blocking(
    build: Callable[P, Message], response: type[Response]
) -> Callable[Concatenate[Connection, P], Response]:
    rpc = _rpc_name(response)

    def method(self: Connection, /, *args: P.args, **kwargs: P.kwargs) -> Response:
        call: Callable[..., Response] = getattr(self._stub, rpc)
        with self._calling():
            return call(build(*args, **kwargs), timeout=self.timeout, metadata=self._metadata)

    _describe(method, build, response)
    return method


def awaitable(
    build: Callable[P, Message], response: type[Response]
) -> Callable[Concatenate[Connection, P], Coroutine[Any, Any, Response]]:
    rpc = _rpc_name(response)

    async def method(self: Connection, /, *args: P.args, **kwargs: P.kwargs) -> Response:
        call: Callable[..., Coroutine[Any, Any, Response]] = getattr(self._stub, rpc)
        with self._calling():
            return await call(build(*args, **kwargs), timeout=self.timeout, metadata=self._metadata)

    _describe(method, build, response)
    return method


def _rpc_name(response: type[Message]) -> str:
    return response.__name__.removesuffix("Response")


def _describe(
    method: Callable[..., object], build: Callable[..., Message], response: type[Message]
) -> None:
    """Show `help()` and notebooks what ParamSpec shows the type checker."""
    signature = inspect.signature(build)
    self = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    method.__name__ = method.__qualname__ = build.__name__
    method.__doc__ = build.__doc__
    method.__dict__["__signature__"] = signature.replace(
        parameters=[self, *signature.parameters.values()], return_annotation=response
    )
