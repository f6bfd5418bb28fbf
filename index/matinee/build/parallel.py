"""Work on every core, by threads. It pays where the work is compiled, or is NumPy's, and large.

The parts never depend on how many cores there are, so neither do the results.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, pairwise

import numpy as np

from matinee.core.arrays import Rows

PARTS = 64  # enough to keep many cores busy to the end
LEAST = 20_000  # entries, or work of that size, that are worth handing to a thread


def threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.process_cpu_count())


def spread[Part, Result](work: Callable[[Part], Result], parts: Iterable[Part]) -> list[Result]:
    """The results, in the order of the parts."""
    if len(parts := list(parts)) < 2:
        return list(map(work, parts))
    with threads() as pool:
        return list(pool.map(work, parts))


def stream[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The same, for many small items, such as users: each result is given as soon as it can be."""
    with threads() as pool:
        parts = batched(items, PARTS, strict=False)
        for results in pool.map(lambda part: list(map(work, part)), parts, buffersize=PARTS):
            yield from results


def shares(costs: Rows) -> list[slice]:
    """Runs of rows, of about equal cost, that cover them all. There is at least one."""
    totals = np.cumsum(costs)
    whole = int(totals[-1]) if len(totals) else 0
    step = max(whole // PARTS + 1, LEAST)
    cuts = np.unique(totals.searchsorted(np.arange(step, whole, step)))
    return [slice(*ends) for ends in pairwise([0, *cuts[cuts > 0].tolist(), len(costs)])]
