"""Fitting `Content`. Its settings were chosen on held-out movies of two data sets."""

import math
from collections import Counter, defaultdict
from typing import Any

import numpy as np
from scipy import linalg, sparse

from matinee.build.fitting.matrices import sketch
from matinee.core.arrays import Floats, Rows, offsets
from matinee.core.dataset import Dataset
from matinee.core.movies import Listing
from matinee.index.sparse import SparseRows
from matinee.models.content import (
    PROSE,
    QUANTILES,
    TITLE,
    Content,
    Encoder,
    Placement,
    fields,
    terms,
)

MOVIES = 8000  # the most rated, to learn from: solving for these takes 250 MB and a few seconds
MAX_TERMS = 40_000
PENALTY = 4.0
MAX_COMMON, COMMON_SHARE = 160, 0.02  # Terms that this share of the movies have are taken in pairs.
MIN_REPEATS = (
    0.02  # of a field's terms. With fewer, as among URLs, it says nothing of other movies.
)
RARE = 40  # movies at most, that have a term which can tie two of them together
AUDIENCE_WIDTH = 32
PRIOR_RATINGS = 5  # With this many, a movie's embedding rests half on its content.
CHUNK = 2000  # movies at a time


def fit_audiences(dataset: Dataset, random: np.random.Generator) -> Floats:
    """PureSVD's item vectors. Their sum over a history, times a movie's, is its expected stars."""
    ratings, size = dataset.ratings, len(dataset.movies.ids)
    table = SparseRows(ratings.starts, ratings.movies, ratings.stars * ratings.confidence)
    found = sketch(table, size, 2 * AUDIENCE_WIDTH, 4, random)
    vectors, strengths, _ = np.linalg.svd(found, full_matrices=False)
    kept = (vectors * (strengths > 1e-4 * strengths[0]))[:, :AUDIENCE_WIDTH]
    return np.ascontiguousarray(kept, np.float32)


def fit_content(dataset: Dataset, learned: Placement) -> Content:
    """`learned` is from the ratings. It is overwritten for the movies that have few, or none."""
    counts, movies = dataset.rating_counts, dataset.movies
    rows = np.argsort(-counts, kind="stable")[: min(MOVIES, np.count_nonzero(counts))]
    listings = [movies[row] for row in rows.tolist()]
    encoder = _fit_encoder(listings)
    encoded = encoder(listings)
    inputs = sparse.csr_array(
        (encoded.weights, encoded.targets, encoded.starts), (len(rows), encoder.width)
    )
    outputs = np.hstack([table[rows] for table in learned])
    bias, kernel = outputs.mean(axis=0), _kernel(inputs, encoder)
    kernel[np.diag_indices_from(kernel)] += PENALTY
    dual = linalg.cho_solve(linalg.cho_factor(kernel.T, overwrite_a=True), outputs - bias)
    # The most rated are more popular than a movie of like content that is picked at random.
    log_share, widths = math.log(len(rows) / len(counts)), [table.shape[1] for table in learned]
    bias[widths[0] - 1] += log_share
    weights = np.ascontiguousarray(inputs.T @ dual, np.float32)
    content = Content(
        encoder, weights, bias, _sharing(inputs, encoder, rows), widths, counts == 0, log_share
    )
    _place(dataset, content, learned)
    return content


def _kernel(inputs: sparse.csr_array[Any], encoder: Encoder) -> Floats:
    """`inputs @ inputs.T`, which is far quicker by parts."""
    common, rare = (
        inputs[:, : encoder.common].toarray(),
        inputs[:, encoder.common : len(encoder.idf)],
    )
    kernel: Floats = common @ common.T
    for first in range(0, len(kernel), CHUNK):
        part = kernel[first : first + CHUNK]
        part += 2 * part**2 + (rare[first : first + CHUNK] @ rare.T).toarray()
    return kernel


def _sharing(inputs: sparse.csr_array[Any], encoder: Encoder, rows: Rows) -> SparseRows:
    entries = inputs[:, : len(encoder.idf)].tocsc().tocoo()
    rare = (entries.col >= encoder.common) & (np.bincount(entries.col)[entries.col] <= RARE)
    starts = offsets(entries.col[rare], len(encoder.idf))
    return SparseRows(starts, rows[entries.row[rare]].astype(np.int32), entries.data[rare])


def _place(dataset: Dataset, content: Content, tables: Placement) -> None:
    counts, listing = dataset.rating_counts, dataset.movies.__getitem__
    for rows in _chunks(np.flatnonzero(counts)):
        predicted = content.regress(content.encoder(map(listing, rows.tolist()))).embeddings
        own = (counts[rows] / (counts[rows] + PRIOR_RATINGS))[:, None]
        tables.embeddings[rows] = own * tables.embeddings[rows] + (1 - own) * predicted
    for rows in _chunks(np.flatnonzero(content.cold)):
        placed = content(map(listing, rows.tolist()), tables.embeddings)
        for table, part in zip(tables, placed, strict=True):
            table[rows] = part


def _chunks(rows: Rows) -> list[Rows]:
    return [rows[first : first + CHUNK] for first in range(0, len(rows), CHUNK)]


def _fit_encoder(listings: list[Listing]) -> Encoder:
    values = defaultdict(list)
    for listing in listings:
        for field, value in fields(listing):
            values[field].append(value)
    quantiles, uses, common = {}, Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for field, own in values.items():
        if numbers := [value for value in own if isinstance(value, int | float)]:
            quantiles[field] = np.quantile(numbers, np.arange(1, QUANTILES) / QUANTILES).tolist()
        counts = Counter(term for value in own for term in terms(value, quantiles.get(field, [])))
        long = [value for value in own if isinstance(value, str) and len(value) > PROSE]
        if sum(" " not in value and value.isascii() for value in long) > len(own) / 2:
            continue  # URLs, or hashes
        if field == TITLE or len(counts) <= (1 - MIN_REPEATS) * counts.total():
            # A person of one movie may make another. A plot's word that is used once is noise.
            prose = len(long) > len(own) / 2
            uses.update({(field, term): n for term, n in counts.items() if n > prose})
            if field != TITLE and not prose:
                least = max(COMMON_SHARE * len(listings), 2)
                common.update({(field, term): n for term, n in counts.items() if n >= least})
    paired = dict(common.most_common(MAX_COMMON))
    kept, numbered = (
        paired | dict(uses.most_common(MAX_TERMS)),
        defaultdict[str, dict[str, int]](dict),
    )
    for number, (field, term) in enumerate(kept):
        numbered[field][term] = number
    rarity = np.log1p(len(listings) / np.array([*kept.values()])) / math.log1p(len(listings))
    rarity[: len(paired)] /= 2  # Their pairs make up the rest.
    return Encoder(dict(numbered), quantiles, np.sqrt(rarity, dtype=np.float32), len(paired))
