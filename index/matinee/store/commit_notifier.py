"""Tells the processes on one machine that the log has grown, with no system call to ask."""

import fcntl
import mmap
import os
import weakref
from pathlib import Path

from matinee.store.backends.permissions import restrict

_SIZE = 8


class CommitNotifier:
    """A few bytes of a mapped file, which a writer changes after each commit."""

    def __init__(self, path: Path) -> None:
        self._file = -1
        try:
            with path.open("ab+") as file:
                if not file.tell():
                    restrict(path)
                    file.write(bytes(_SIZE))
                    file.flush()
                self._memory = mmap.mmap(file.fileno(), _SIZE)
                self._file = os.dup(file.fileno())
                weakref.finalize(self, os.close, self._file)
        except OSError:  # On a read-only store, others' writes are found by polling alone.
            self._memory = mmap.mmap(-1, _SIZE)

    def notify(self) -> tuple[bytes, bytes]:
        """The token before and after. If another notice may fall between, the first is made up."""
        after = os.urandom(_SIZE)
        locked = self._lock(fcntl.LOCK_EX)
        before, self._memory[:] = self._memory[:], after
        self._lock(fcntl.LOCK_UN)
        return before if locked else os.urandom(_SIZE), after

    def token(self) -> bytes:
        """It differs from an earlier one if there has been a commit since."""
        return self._memory[:]

    def _lock(self, operation: int) -> bool:
        try:
            fcntl.flock(self._file, operation)
        except OSError, ValueError:  # There is no file, or its file system has no locks.
            return False
        return True
