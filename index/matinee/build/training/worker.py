"""Runs torch in a process of its own, since torch and FAISS crash together on macOS.

Jobs, progress and results cross a pipe between this module's two halves, and touch no file.
"""

import os
import pickle
import pkgutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import TracebackType
from typing import IO, Any, Self

from matinee.build.progress import Report
from matinee.core.errors import BuildError

ENVIRONMENT = {
    "CUBLAS_WORKSPACE_CONFIG": ":4096:8",  # makes CUDA repeatable
    # By default glibc hands each batch's memory back, and the next one faults it all in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TOP_PAD_": str(2**26),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}


class TorchProcess:
    def __enter__(self) -> Self:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**ENVIRONMENT, **os.environ},
        )
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._process.kill()
        self._process.communicate()

    def run(self, job: str, task: object, report: Report) -> Any:  # noqa: ANN401
        """Call `job`, a "module:function", with `task` and `report`, and return its result."""
        process = self._process
        assert process.stdin
        assert process.stdout
        with self._alive():
            _send(process.stdin, (job, task))
        while True:
            with self._alive():
                message = pickle.load(process.stdout)
            match message:
                case "progress", share, note:
                    report(share, note)
                case "failure", cause:
                    raise BuildError(cause)
                case "result", result:
                    return result

    @contextmanager
    def _alive(self) -> Iterator[None]:
        try:
            yield
        except EOFError, BrokenPipeError, pickle.UnpicklingError:
            status = self._process.wait()
            hint = ": it may have run out of memory" if status == -signal.SIGKILL else ""
            raise BuildError(f"the training process ended with status {status}{hint}") from None


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the builder ends this process itself
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # and if it is killed, our next report does
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must stay out of the pipe

    import torch

    torch.set_deterministic_debug_mode("warn")
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    jobs = os.fdopen(0, "rb")
    while jobs.peek():
        job, task = pickle.load(jobs)
        try:
            result = pkgutil.resolve_name(job)(task, lambda *a: _send(answers, ("progress", *a)))
            _send(answers, ("result", result))
        except BuildError as error:
            _send(answers, ("failure", str(error)))
        del task


if __name__ == "__main__":
    _work()
