"""Arrays and JSON as a version holds them. No pickle."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


def write_array(path: Path, array: NDArray[Any]) -> None:
    with path.open("wb") as file:
        np.save(file, array, allow_pickle=False)


def map_array(path: Path) -> NDArray[Any]:
    """Read-only, with its pages shared among processes. It outlives the file's deletion."""
    return np.asarray(np.load(path, mmap_mode="r"))  # a memmap is slow to index


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, ensure_ascii=False), "utf-8")
