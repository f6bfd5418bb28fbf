"""A store holds viewing histories, so its files are for their owner alone."""

import stat
from contextlib import suppress
from pathlib import Path


def restrict(*paths: Path) -> None:
    """In a folder with the set-group-ID bit, they are for its group too."""
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):  # It is gone, or is another member's.
            shared = path.parent.stat().st_mode & stat.S_ISGID
            if path.is_dir():
                path.chmod(0o2770 if shared else 0o700)
            else:
                path.chmod(0o660 if shared else 0o600)
