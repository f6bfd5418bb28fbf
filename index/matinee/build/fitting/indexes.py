"""Choosing a FAISS index by size, and tuning an approximate one to the recall that we promise."""

import faiss
import numpy as np
from faiss.contrib.inspect_tools import get_invlist

from matinee.core.arrays import Floats
from matinee.index.sparse import EMPTY_ROW, SparseRows
from matinee.index.vectors import VectorIndex

EXACT_ROWS = 100_000
RECALL, CUT = 0.98, 10  # with room over 0.95 for queries unlike the sample
QUERIES = 600  # half shape the clusters, and half measure them


def fit_index(table: Floats, queries: Floats, random: np.random.Generator) -> VectorIndex:
    """`queries` are typical of those that will be asked."""
    if len(table) <= EXACT_ROWS:
        return VectorIndex.of(table)
    rows, width = table.shape
    shaping, measuring = np.array_split(random.choice(queries, QUERIES), 2)
    lists = int(2 * rows**0.5)
    # Rows that queries really find get clusters of their own, and are not lost among the rest.
    found = np.unique(faiss.knn(shaping, table, 100, faiss.METRIC_INNER_PRODUCT)[1])
    sample = np.concatenate((random.choice(rows, 30 * lists), random.choice(found, 10 * lists)))
    means = faiss.Kmeans(width, lists, niter=8, seed=int(random.integers(2**31)))
    means.train(table[sample])
    index = faiss.IndexIVFFlat(means.index, width, lists, faiss.METRIC_INNER_PRODUCT)
    index.add(table)
    means.index.metric_type = faiss.METRIC_INNER_PRODUCT  # Rows join by distance; queries do not.

    bars = faiss.knn(measuring, table, CUT, faiss.METRIC_INNER_PRODUCT)[0][:, -1:] - 1e-5
    probes = 4
    while True:
        index.nprobe = probes
        recall = float(np.mean(index.search(measuring, CUT)[0] >= bars))
        if recall >= RECALL or probes >= lists:
            return VectorIndex(table, index, table[:0], probes, recall, _clusters(index))
        probes += probes // 2


def _clusters(index: faiss.IndexIVFFlat) -> SparseRows:
    members = (get_invlist(index.invlists, number)[0] for number in range(index.nlist))  # type: ignore[no-untyped-call]
    return SparseRows.of([(rows, EMPTY_ROW[1]) for rows in members])
