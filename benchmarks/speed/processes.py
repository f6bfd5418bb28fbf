"""Servers on loopback, pinned to one core while the load comes from another."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from tempfile import NamedTemporaryFile
from typing import NamedTuple

import psutil  # type: ignore[import-untyped]

ROOT = Path(__file__).parents[2]
MATINEE = Path(sys.executable).with_name("matinee")
CORES = sorted(os.sched_getaffinity(0))
SERVER_CORE, LOAD_CORE = CORES[0], CORES[-1]
TIMEOUT = 300.0  # seconds for a server to start

# These override OpenBLAS's own choice of kernels, which is what a deployment would get.
_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name not in _OVERRIDES}


class BenchmarkError(Exception):
    """Something that was to be measured did not run."""


class Server(NamedTuple):
    pid: int
    port: int
    http_port: int = 0
    key: str = ""

    @property
    def target(self) -> str:
        return f"127.0.0.1:{self.port}"


@contextmanager
def pinned(core: int) -> Iterator[None]:
    """Pin this thread, and with it the threads and processes that it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def matinee(store: Path, *extra: str, workers: int = 1) -> list[str]:
    options = ["--host", "127.0.0.1", "--port", "0", "--workers", str(workers)]
    return [str(MATINEE), "serve", "--store", str(store), *options, *extra]


def module(name: str, *arguments: object) -> list[str]:
    return [sys.executable, "-m", f"{__package__}.{name}", *map(str, arguments)]


@contextmanager
def serving(command: list[str], key: str = "") -> Iterator[Server]:
    """Run a server that announces its address as `matinee serve` does."""
    # With a key, there are as many others as a deployment might have.
    keys = {"MATINEE_WRITE_KEYS": " ".join([token_hex() for _ in range(3)] + [key])} if key else {}
    with NamedTemporaryFile() as file:
        with pinned(SERVER_CORE):
            process = subprocess.Popen(
                command, stdout=file, stderr=file, env=ENVIRONMENT | keys, cwd=ROOT
            )
        try:
            log, deadline = Path(file.name), time.monotonic() + TIMEOUT
            while not (found := re.search(r"Serving on 127\.0\.0\.1:(\d+)\D", log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise BenchmarkError(f"{' '.join(command)} did not start:\n{log.read_text()}")
                time.sleep(0.005)
            http = re.search(r"http://127\.0\.0\.1:(\d+)/", log.read_text())
            yield Server(process.pid, int(found[1]), int(http[1]) if http else 0, key)
        finally:
            end(process)


def family(pid: int) -> list[psutil.Process]:
    """A process and all that it has started."""
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        for member in family(process.pid):
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()
