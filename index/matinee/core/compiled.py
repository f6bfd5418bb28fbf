"""Numba's `njit`, cached on disk wherever that can be done."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., object])


def compiled(
    *,
    fastmath: bool = False,
    nogil: bool = False,
    error_model: Literal["python", "numpy"] = "python",
) -> Callable[[_Function], _Function]:
    def decorate(function: _Function) -> _Function:
        jit = numba.njit(fastmath=fastmath, nogil=nogil, error_model=error_model)
        dispatcher = jit(function)
        # With nowhere to write, each process compiles for itself.
        with suppress(RuntimeError):
            dispatcher.enable_caching()
        return cast("_Function", dispatcher)

    return decorate
