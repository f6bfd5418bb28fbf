"""How many connections each port may hold, so that they never use up the process's open files."""

import resource
from contextlib import suppress
from functools import cache

RESERVED = 450  # for the mapped arrays of two versions, the log, and a burst of accepts
MAX_FILES = 10_000
GRPC, HTTP, HEALTH = 0.6, 0.3, 0.1  # shares of the rest
GREETING_TIMEOUT = 5.0  # seconds in which a new connection must say something


def limit(share: float) -> int:
    return max(int(share * (_open_files() - RESERVED)), 8)


@cache
def _open_files() -> int:
    """Raises the soft limit, which is often 1,024."""
    soft, hard = (
        MAX_FILES if each < 0 else each for each in resource.getrlimit(resource.RLIMIT_NOFILE)
    )
    if soft < min(hard, MAX_FILES):
        with suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE,
                (min(hard, MAX_FILES), resource.getrlimit(resource.RLIMIT_NOFILE)[1]),
            )
            soft = min(hard, MAX_FILES)
    return min(soft, MAX_FILES)
