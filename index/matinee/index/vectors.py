"""Nearest vectors by inner product, through FAISS. For cosine, the vectors are unit length."""

from dataclasses import dataclass
from typing import Self

import faiss
import numpy as np

from matinee.index.dataset import Floats, Mask, Rows
from matinee.index.links import ranked


def unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.maximum(lengths, np.float32(1e-12))


@dataclass(frozen=True)
class Vectors:
    table: Floats  # (rows, width)
    index: faiss.Index
    added: Floats  # rows after the table's, which are not in the index

    @classmethod
    def of(cls, table: Floats) -> Self:
        table = np.ascontiguousarray(table, np.float32)
        index = faiss.IndexFlatIP(table.shape[1])
        index.add(table)
        return cls(table, index, table[:0])

    def __len__(self) -> int:
        return len(self.table) + len(self.added)

    def __getitem__(self, rows: Rows | int) -> Floats:
        if not len(self.added):
            return self.table.take(rows, axis=0)
        past = np.subtract(rows, len(self.table))
        added, built = self.added.take(past, 0, mode="clip"), self.table.take(rows, 0, mode="clip")
        return np.where((past >= 0)[..., None], added, built)

    def scores(self, query: Floats, rows: Rows) -> Floats:
        # Unlike BLAS, einsum gives a row the same last bit whichever rows are asked for with it.
        return np.einsum("ij,j->i", self[rows], query)  # type: ignore[no-any-return]

    def search(self, query: Floats, allowed: Mask, count: int) -> tuple[Rows, Floats]:
        """The `count` best allowed rows, best first, and their scores."""
        bits = np.packbits(allowed, bitorder="little")
        parameters = faiss.SearchParameters()
        parameters.sel = faiss.IDSelectorBitmap(bits)  # type: ignore[call-arg,arg-type]
        added = np.flatnonzero(allowed[len(self.table) :]).astype(np.int32) + len(self.table)
        asked = count + 1
        while True:
            _, found = self.index.search(query[None], asked, params=parameters)
            rows = found[found >= 0].astype(np.int32)  # a short result is padded with -1
            scores = self.scores(query, rows)
            # FAISS cuts a tie anywhere, so fetch all of it.
            if len(rows) < asked or scores[-1] < scores[count - 1]:
                if len(added):
                    rows, scores = (
                        np.append(rows, added),
                        np.append(scores, self.scores(query, added)),
                    )
                rows, scores = ranked(rows, scores)
                return rows[:count], scores[:count]
            asked *= 4
