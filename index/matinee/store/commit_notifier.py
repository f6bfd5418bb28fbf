"""Tells the processes on one machine that the log has grown, with no system call to ask."""

import mmap
import os
from pathlib import Path

from matinee.store.backends.permissions import restrict

_SIZE = 8


class CommitNotifier:
    """A few bytes of a mapped file, which a writer changes after each commit."""

    def __init__(self, path: Path) -> None:
        try:
            with path.open("ab+") as file:
                if not file.tell():
                    restrict(path)
                    file.write(bytes(_SIZE))
                    file.flush()
                self._memory = mmap.mmap(file.fileno(), _SIZE)
        except OSError:  # On a read-only store, others' writes are found by polling alone.
            self._memory = mmap.mmap(-1, _SIZE)

    def notify(self) -> None:
        self._memory[:] = os.urandom(_SIZE)

    def token(self) -> bytes:
        """It differs from an earlier one if there has been a commit since."""
        return self._memory[:]
