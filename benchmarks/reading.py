"""Times the reading of a large ratings file: `python benchmarks/reading.py [ROWS]`.

The files have the shape of MovieLens 25M, and are written to a temporary folder.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from matinee.data import load

USERS, MOVIES = 162_000, 59_000
BATCH = 1_000_000
FORMS = {"ratings.csv": (b"userId,movieId,rating,timestamp\n", b","), "ratings.dat": (b"", b"::")}


def write(file: Path, rows: int) -> None:
    """In no order, which is the slowest to sort."""
    header, separator = FORMS[file.name]
    random = np.random.default_rng(0)
    with file.open("wb") as out:
        out.write(header)
        for done in range(0, rows, BATCH):
            count = min(BATCH, rows - done)
            columns = {
                "user": random.integers(1, USERS, count),
                "movie": random.integers(1, MOVIES, count),
                "rating": random.integers(1, 11, count) / 2,
                "time": random.integers(800_000_000, 1_570_000_000, count),
            }
            text = pa.BufferOutputStream()
            csv.write_csv(pa.table(columns), text, csv.WriteOptions(include_header=False))
            out.write(text.getvalue().to_pybytes().replace(b",", separator))


def measure(file: Path) -> str:
    started = time.perf_counter()
    ratings = load(file).ratings
    seconds, usage = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{file.name}: {len(ratings):,} ratings in {seconds:.1f} s, peak {peak / 1e9:.2f} GB"


def main(rows: int = 25_000_000) -> None:
    for name in FORMS:
        # A process for each file, as the peak of memory never falls.
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as process:
            write(Path(folder, name), rows)
            print(process.submit(measure, Path(folder, name)).result(), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
