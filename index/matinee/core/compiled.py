"""Numba's `njit`, cached on disk wherever that can be done."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, cast

import numba


@cache
def _digest() -> str:
    """Of all the compiled code. Numba checks a function's own file, and not those that it calls."""
    sources = (file.read_bytes() for file in sorted(Path(__file__).parents[1].rglob("*.py")))
    return f"{zlib.crc32(b''.join(each for each in sources if b'@compiled' in each)):08x}"


def compiled[Function: Callable[..., object]](
    *,
    fastmath: bool = False,
    nogil: bool = False,
    error_model: Literal["python", "numpy"] = "python",
) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        function.__qualname__ += f"_{_digest()}"  # which names its files in the cache
        jit = numba.njit(fastmath=fastmath, nogil=nogil, error_model=error_model)
        dispatcher = jit(function)
        # With nowhere to write, each process compiles for itself.
        with suppress(RuntimeError):
            dispatcher.enable_caching()
        return cast("Function", dispatcher)

    return decorate
