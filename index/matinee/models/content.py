"""Placing a movie that nobody has seen, by ridge regression from its content.

The inputs are TF-IDF weights of its terms: genres, year, title words and attributes. The outputs
are what the other models would have learned from its ratings.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from matinee.core.arrays import Floats, Mask, Offsets, Rows, freeze
from matinee.core.attribute_index import GENRES, YEAR, fold
from matinee.core.compiled import compiled
from matinee.core.movies import Listing, Value
from matinee.index.sparse import SparseRows
from matinee.index.top_k import top_k
from matinee.models.vocabulary import title_words

TITLE = ""  # the field of a title's words; no attribute has this name
QUANTILES = 32
NEAREST, PULL = 3, 0.5
PROSE = 50  # characters, past which a text is read as its words and not as one value

_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}")
# A number is in bins of four widths, each on two staggered grids: near numbers share most of them.
_GRIDS = [(width, shift) for width in (2, 4, 8, 16) for shift in (0, width // 2)]
_BINS = [
    [f"{width}:{shift}:{(rank + shift) // width}" for width, shift in _GRIDS]
    for rank in range(QUANTILES)
]


def fields(listing: Listing) -> Iterator[tuple[str, Value]]:
    yield TITLE, tuple(title_words(listing.title))
    yield GENRES, listing.genres
    if listing.year:
        yield YEAR, listing.year
    for name, value in listing.attributes.items():
        yield fold(name), value


def terms(value: Value, quantiles: list[float]) -> Iterable[str]:
    """Without repeats."""
    if isinstance(value, tuple):
        return dict.fromkeys(map(fold, value))
    if isinstance(value, str):
        return dict.fromkeys(_WORD.findall(fold(value))) if len(value) > PROSE else [fold(value)]
    return _BINS[bisect_right(quantiles, value)] if quantiles else ()


@dataclass(frozen=True)
class Encoder:
    numbers: dict[str, dict[str, int]]  # of each term, by field
    quantiles: dict[str, list[float]]  # of each field that has numbers
    idf: Floats
    common: int  # The first so many terms are also inputs in pairs, as in a comedy of the 1990s.

    @property
    def width(self) -> int:
        return len(self.idf) + self.common * (self.common + 1) // 2

    def __call__(self, listings: Iterable[Listing]) -> SparseRows:
        """Every field weighs alike, however many terms it has, but for how rare those are."""
        starts, found, sizes = [0], list[int](), list[int]()
        for listing in listings:
            for field, value in fields(listing):
                if numbers := self.numbers.get(field):
                    own = list(terms(value, self.quantiles.get(field, [])))
                    found += [numbers[term] for term in own if term in numbers]
                    sizes += [len(own)] * (len(found) - len(sizes))
            starts.append(len(found))
        targets = np.array(found, np.int32)
        weights = self.idf[targets] / np.sqrt(np.array(sizes, np.float32))
        return SparseRows(
            *_with_pairs(np.array(starts), targets, weights, self.common, len(self.idf))
        )


class Placement(NamedTuple):
    """A row for each movie, in each of the models' tables."""

    vectors: Floats  # for the towers, ending in the log prior: how popular it will be
    factors: Floats
    embeddings: Floats  # shorter than 1, so that a dot product is the expected cosine
    audiences: Floats


@dataclass(frozen=True)
class Content:
    encoder: Encoder
    weights: Floats  # (inputs, outputs)
    bias: Floats
    sharing: SparseRows  # from each rare term to the rated movies that have it
    widths: list[int]  # of each part of a `Placement`
    cold: Mask  # the built movies that have no ratings
    log_share: float  # of the catalogue that it was fitted to, which were the most rated

    def __post_init__(self) -> None:
        freeze(self.weights)

    def __call__(self, listings: Iterable[Listing], embeddings: Floats) -> Placement:
        """`embeddings` are those of the built movies."""
        rows, sharing = self.encoder(listings), self.sharing
        placed = self.regress(rows)
        known = embeddings.view()
        freeze(known)
        _pull(
            rows.starts,
            rows.targets,
            rows.weights,
            sharing.starts,
            sharing.targets,
            sharing.weights,
            known,
            placed.embeddings,
        )
        return placed

    def regress(self, rows: SparseRows) -> Placement:
        outputs = product(rows.starts, rows.targets, rows.weights, self.weights) + self.bias
        return Placement(*np.split(outputs, np.cumsum(self.widths[:-1]), axis=1))

    def is_cold(self, movies: Rows) -> Mask:
        cold: Mask = self.cold.take(movies, mode="clip") | (movies >= len(self.cold))
        return cold


@compiled()
def _with_pairs(
    starts: Offsets, terms: Rows, amounts: Floats, common: int, first: int
) -> tuple[Offsets, Rows, Floats]:
    """Two movies' pairs have, as their dot product, twice the square of their common terms'."""
    ends = starts.copy()
    for row in range(len(starts) - 1):
        count = (terms[starts[row] : starts[row + 1]] < common).sum()
        ends[row + 1] = ends[row] + starts[row + 1] - starts[row] + count * (count + 1) // 2
    inputs, values, size = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.float32), 0
    for row in range(len(starts) - 1):
        for one in range(starts[row], starts[row + 1]):
            inputs[size], values[size], size = terms[one], amounts[one], size + 1
            for other in range(starts[row], starts[row + 1] if terms[one] < common else 0):
                if terms[other] <= terms[one]:
                    inputs[size] = first + terms[one] * (terms[one] + 1) // 2 + terms[other]
                    values[size] = amounts[one] * amounts[other] * (2**0.5 if one == other else 2)
                    size += 1
    return ends, inputs, values


@compiled()
def _pull(
    starts: Offsets,
    terms: Rows,
    amounts: Floats,
    term_starts: Offsets,
    movies: Rows,
    weights: Floats,
    known: Floats,
    embeddings: Floats,
) -> None:
    """Towards the few movies with most of the same rare terms. The ridge alone misses a sequel."""
    shared = np.zeros(len(known), np.float32)
    for row in range(len(embeddings)):
        found = []
        for entry in range(starts[row], starts[row + 1]):
            if terms[entry] + 1 < len(term_starts):
                for other in range(term_starts[terms[entry]], term_starts[terms[entry] + 1]):
                    if not shared[movies[other]]:
                        found.append(movies[other])
                    shared[movies[other]] += amounts[entry] * weights[other]
        rows, sums = np.array(found, np.int32), np.empty(len(found), np.float32)
        for place, movie in enumerate(rows):
            sums[place], shared[movie] = shared[movie], 0
        nearest, overlaps = top_k(rows, sums, NEAREST)
        own, total = embeddings[row], 1.0
        for place, movie in enumerate(nearest):
            pull = PULL * overlaps[place] ** 2
            total += pull
            for column in range(len(own)):  # a running mean
                own[column] += pull / total * (known[movie, column] - own[column])


@compiled(fastmath=True, nogil=True)
def product(starts: Offsets, terms: Rows, amounts: Floats, weights: Floats) -> Floats:
    outputs = np.zeros((len(starts) - 1, weights.shape[1]), np.float32)
    for row, output in enumerate(outputs):
        for entry in range(starts[row], starts[row + 1]):
            amount, weight = amounts[entry], weights[terms[entry]]
            for column in range(len(output)):
                output[column] += amount * weight[column]
    return outputs
