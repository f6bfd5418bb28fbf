"""Numba's `njit`, cached on disk wherever that can be done."""

from collections.abc import Callable
from contextlib import suppress
from typing import Literal, cast

import numba


def compiled[Function: Callable[..., object]](
    *,
    fastmath: bool = False,
    nogil: bool = False,
    error_model: Literal["python", "numpy"] = "python",
) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        jit = numba.njit(fastmath=fastmath, nogil=nogil, error_model=error_model)
        dispatcher = jit(function)
        # With nowhere to write, each process compiles for itself.
        with suppress(RuntimeError):
            dispatcher.enable_caching()
        return cast("Function", dispatcher)

    return decorate
