"""Where Matinee keeps what it can fetch again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return Path(os.environ.get("MATINEE_CACHE") or user_cache_path("matinee")).expanduser()
