"""Nearest vectors by inner product, through FAISS. For cosine, the vectors are unit length."""

from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import faiss
import numpy as np

from matinee.core.arrays import Floats, Mask, Offsets, Rows, appended, read_only, without
from matinee.core.compiled import compiled
from matinee.index import tables
from matinee.index.sparse import SparseRows
from matinee.index.top_k import IN_ORDER, LOWEST, top_k, top_k_allowed

BROAD = 0.9  # a filter that allows this share of the rows leaves the tuned recall as it is
NARROW = 20_000  # a filter that allows no more rows than this has them scored one by one
MIN_SCANNED = 8000  # allowed rows, that a search under a filter scores
ROUNDING = 1e-5  # more than two ways of summing one product of unit vectors differ by
NO_CLUSTERS = SparseRows.of([])


@dataclass(frozen=True)
class VectorIndex:
    table: Floats  # (rows, width)
    index: faiss.Index
    added: Floats  # rows after the table's, which are not in the index
    probes: int = 0  # how many of an approximate index's lists to search; 0 if it is exact
    recall: float = 1.0  # as measured at the build
    clusters: SparseRows = NO_CLUSTERS  # the rows in each of an approximate index's lists

    @classmethod
    def of(cls, table: Floats) -> Self:
        table = np.ascontiguousarray(table, np.float32)
        index = faiss.IndexFlatIP(table.shape[1])
        index.add(table)
        return cls(table, index, table[:0])

    @classmethod
    def unindexed(cls, table: Floats) -> Self:
        """For rows that are looked up, and never searched."""
        return cls(table, faiss.IndexFlatIP(table.shape[1]), table[:0])

    def __getitem__(self, rows: Rows | int) -> Floats:
        if not len(self.added):
            return self.table.take(rows, axis=0)
        vectors, past = self.table.take(rows, 0, mode="clip"), np.subtract(rows, len(self.table))
        if (added := past >= 0).any():
            vectors[added] = self.added[past[added]]
        return vectors

    def with_rows(self, rows: Rows, vectors: Floats) -> Self:
        """`rows` ascend, past the table's. One that was added already is changed in place."""
        past = rows - len(self.table)
        added = appended(self.added, vectors[past >= len(self.added)])
        added[past] = vectors
        changed = copy(self)  # which keeps the quantized table
        changed.__dict__.update(added=added, arrays=(self.arrays[0], read_only(added)))
        return changed

    @cached_property
    def arrays(self) -> tables.Table:
        return read_only(self.table), read_only(self.added)

    @cached_property
    def _quantized(self) -> tables.Quantized:
        return tables.quantize(self.table)

    def scores(self, query: Floats, rows: Rows) -> Floats:
        return tables.dots(self.arrays, rows.astype(np.int32), query.astype(np.float32))

    def search(
        self, query: Floats, allowed: Mask, count: int, *, rough: bool = False
    ) -> tuple[Rows, Floats]:
        """The `count` best allowed rows, best first, and their scores.

        If `rough`, as for candidates, scores may be good to only two digits.
        """
        if len(self.table) > NARROW >= np.count_nonzero(allowed[: len(self.table)]):
            rows, scores = self._best_of(query, np.flatnonzero(allowed[: len(self.table)]), count)
        elif self.probes:
            rows, scores = self._approximate(query, allowed, count)
        elif rough:  # For a long list, a scan beats an exact index.
            rows, scores = tables.scan(self._quantized, query, allowed, count)
            if not len(self.added):
                return rows, scores
        else:
            rows, scores = self._exact(query, allowed, count)
        return self.merge_added(rows, scores, query, allowed, count)

    def neighbors(self, rows: Rows, count: int) -> list[tuple[Rows, Floats]]:
        """`search` from each of these rows among all the others, but far faster if it is exact."""
        everything = np.ones(len(self.table), bool)

        def alone(row: int) -> tuple[Rows, Floats]:
            return self.search(self[row], without(everything, [row]), count)

        if self.probes:
            return list(map(alone, rows.tolist()))
        found, shortlists = [], self.index.search(self[rows], min(count + 2, len(self.table)))[1]
        for row, near in zip(rows.tolist(), shortlists, strict=True):
            others, scores = self._best_of(self[row], near[near != row], count + 1)
            tied = len(scores) > count and scores[-2] - scores[-1] < ROUNDING  # for the last place
            found.append(alone(row) if tied else (others[:count], scores[:count]))
        return found

    def best(self, query: Floats, count: int) -> tuple[Rows, Floats]:
        """The `count` best of the table's rows and their scores, for a count that may be huge."""
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe = len(self.clusters)
        scores, rows = self.index.search(
            query[None], min(count, len(self.table)), params=parameters
        )
        return rows[rows >= 0].astype(np.int32), scores[rows >= 0]

    def merge_added(
        self, rows: Rows, scores: Floats, query: Floats, allowed: Mask, count: int
    ) -> tuple[Rows, Floats]:
        """The best of `rows`, and of the allowed rows that were added."""
        if (open_ := allowed[len(self.table) :]).any():
            added = top_k_allowed(IN_ORDER, self.added @ query, open_, count, LOWEST)[0]
            added += len(self.table)
            rows, scores = np.append(rows, added), np.append(scores, self.scores(query, added))
        return top_k(rows, scores, count)

    def _query(self, query: Floats, allowed: Mask, count: int) -> Rows:
        """The index's own answer: perhaps short, cutting a tie anywhere, and with no added rows."""
        bits = np.packbits(allowed, bitorder="little")
        parameters = faiss.SearchParametersIVF()  # which an exact index accepts too
        parameters.sel = selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
        parameters.nprobe = self.probes
        found: Rows = self.index.search(query[None], count, params=parameters)[1][0]
        del selector  # FAISS held only a pointer to it
        return found[found >= 0].astype(np.int32)  # a short result is padded with -1

    def _exact(self, query: Floats, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        asked = count + 1
        while True:
            scores = self.scores(query, rows := self._query(query, allowed, asked))
            if len(rows) < asked or scores[-1] < scores[count - 1]:
                return rows, scores
            asked *= 4  # until it has the whole of a tie

    def _approximate(self, query: Floats, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        built, clusters = allowed[: len(self.table)], self.clusters
        broad = np.count_nonzero(built) >= BROAD * len(built)
        if broad and len(rows := self._query(query, built, count)) == count:
            return rows, self.scores(query, rows)
        # A filter may rule out the query's whole region, so go outwards until enough rows pass.
        order = self.index.quantizer.search(query[None], len(clusters))[1][0]  # type: ignore[attr-defined]
        enough = max(self.probes * len(built) // len(clusters) // 2, MIN_SCANNED, 4 * count)
        rows = _first_allowed(order, clusters.starts, clusters.targets, built, enough)
        return self._best_of(query, rows, count)

    def _best_of(self, query: Floats, rows: Rows, count: int) -> tuple[Rows, Floats]:
        return tables.best(self.arrays, rows.astype(np.int32), query.astype(np.float32), count)


@compiled()
def _first_allowed(order: Offsets, starts: Offsets, rows: Rows, allowed: Mask, count: int) -> Rows:
    found, size = np.empty(count + 1, np.int32), 0
    for cluster in order:
        for row in rows[starts[cluster] : starts[cluster + 1]]:
            found[size] = row
            size += allowed[np.uint32(row)]
            if size == count:
                return found[:size]
    return found[:size]
