"""A tree of dataclasses as a folder: arrays as .npy, indexes as FAISS files, the rest as JSON.

Reading maps the arrays and indexes, so processes that open one folder share its pages.
"""

import json
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

import faiss
import numpy as np

T = TypeVar("T")


def write(value: object, folder: Path, name: str = "model") -> None:
    """Write each leaf of `value` to a file named for its path, such as `model.taste.users.npy`."""
    if is_dataclass(value):
        for field in fields(value):
            write(getattr(value, field.name), folder, f"{name}.{field.name}")
    elif isinstance(value, np.ndarray):
        with (folder / f"{name}.npy").open("wb") as file:
            np.save(file, value, allow_pickle=False)
    elif isinstance(value, faiss.Index):
        with (folder / f"{name}.faiss").open("wb") as file:
            faiss.write_index(value, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
    else:
        (folder / f"{name}.json").write_text(json.dumps(value, ensure_ascii=False), "utf-8")


def read(kind: type[T], folder: Path, name: str = "model") -> T:
    """The inverse of `write`. The arrays are read-only, and outlive the folder's deletion."""
    value: Any
    if is_dataclass(kind):
        kinds = get_type_hints(kind)
        value = kind(*(read(kinds[f.name], folder, f"{name}.{f.name}") for f in fields(kind)))
    elif (array := folder / f"{name}.npy").exists():
        value = np.asarray(np.load(array, mmap_mode="r"))  # a memmap is slow to index
    elif (index := folder / f"{name}.faiss").exists():
        value = faiss.read_index(str(index), faiss.IO_FLAG_MMAP_IFC)
    else:
        value = json.loads((folder / f"{name}.json").read_bytes())
    return value  # type: ignore[no-any-return]
