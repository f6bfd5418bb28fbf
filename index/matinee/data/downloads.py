"""Fetches a MovieLens archive by name, checks it, and keeps it for next time."""

import logging
import os
import re
from pathlib import Path

import pooch

from matinee.core.cache import cache_folder
from matinee.core.errors import DataError

CHECKSUMS = {
    "ml-100k": "0e33842e24a9c977be4e0107933c0723",
    "ml-1m": "c4d9eecfca2ab87c1945afe126590906",
    "ml-10m": "ce571fd55effeba0271552578f2648bd",
    "ml-25m": "6b51fb2759a8657d3bfcbfc42b592ada",
    "ml-32m": "d472be332d4daa821edc399621853b57",
    "ml-latest-small": None,  # GroupLens refreshes it, so the sum comes from beside the archive
}
_GROUPLENS = "https://files.grouplens.org/datasets/movielens"

_log = logging.getLogger(__name__)


def download(name: str) -> Path:
    """The archive's place in the cache. One that is already there, and intact, needs no network."""
    site = os.environ.get("MATINEE_MOVIELENS_URL") or _GROUPLENS
    cache = cache_folder()
    url, archive = f"{site.rstrip('/')}/{name}.zip", cache / f"{name}.zip"
    checksum = cache / f"{name}.zip.md5"
    advice = f"fetch it yourself and pass the file, as in `matinee build {name}.zip`"
    try:
        cache.mkdir(parents=True, exist_ok=True)
        if not archive.exists():
            _log.info("Downloading %s", url)
            checksum.unlink(missing_ok=True)  # it may be that of an earlier edition
    except OSError as error:
        raise DataError(
            f"{cache}: cannot keep downloads here ({error.strerror}); set MATINEE_CACHE"
        ) from error
    try:
        md5 = CHECKSUMS[name] or _parse_md5(_fetch(f"{url}.md5", checksum, None))
        return _fetch(url, archive, f"md5:{md5}")
    except OSError as error:
        raise DataError(f"cannot download {url} ({type(error).__name__}); {advice}") from error
    except ValueError as error:
        archive.unlink(missing_ok=True)
        raise DataError(f"{url} does not match its checksum; try again, or {advice}") from error


def _fetch(url: str, target: Path, known_hash: str | None) -> Path:
    pooch.get_logger().setLevel(logging.WARNING)  # it would print its own advice to stderr
    return Path(pooch.retrieve(url, known_hash, fname=target.name, path=target.parent))


def _parse_md5(file: Path) -> str:
    """The sum in the output of either `md5sum` or BSD's `md5`."""
    match = re.search(rb"\b[0-9a-f]{32}\b", file.read_bytes())
    if not match:
        raise ValueError(f"no checksum in {file}")
    return match.group().decode()
