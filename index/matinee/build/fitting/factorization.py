"""Fitting `Factorization` by Gibbs sampling, which leaves no penalty or step size to tune."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import sparse

from matinee.build.progress import Report
from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats, Rows, offsets
from matinee.core.dataset import Dataset
from matinee.index.vectors import VectorIndex
from matinee.models.factorization import Factorization, as_movies, posterior
from matinee.models.layers import Dense

CHUNK = 1000  # rows to a thread at a time
SVD_WIDTH = 48
MIN_VARIANCE = 0.05  # of a rating, in stars squared: keeps uniform ratings from dividing by 0


class _Side:
    """The users or the movies: their factors, and the regression that gives those a prior."""

    def __init__(
        self,
        blocks: list[tuple[Floats, float]],
        own: Rows,
        others: Rows,
        stars: Floats,
        size: int,
        random: np.random.Generator,
    ) -> None:
        """`blocks` are the kinds of evidence, each with how far it is trusted at first.

        `size` is the number of factors, and 1 for the bias.
        """
        evidence = np.hstack([block for block, _ in blocks], dtype=np.float32)
        order = np.argsort(own, kind="stable")
        self.starts = offsets(own, len(evidence))
        self.others, self.stars, self.random = others[order], stars[order], random
        # On the evidence's principal axes, each of the regression's weights is independent.
        # In float32, a constant column would not centre to 0, and so would be a second intercept.
        self.center = evidence.mean(axis=0, dtype=np.float64).astype(np.float32)
        centered = evidence - self.center
        scale = np.concatenate([np.full(b.shape[1], trust / _deviation(b)) for b, trust in blocks])
        self.spreads, axes = np.linalg.eigh((centered.T @ centered) * np.outer(scale, scale))
        self.axes = (scale[:, None] * axes).astype(np.float32)
        self.inputs = centered @ self.axes
        self.weights = np.zeros((len(self.center), size), np.float32)
        self.mean = np.zeros(size, np.float32)
        self.shrinkage = np.full(size, 100.0)
        self.precision = np.ones(size)
        self.priors = np.zeros((len(centered), size), np.float32)
        self.factors = 0.1 * random.standard_normal((len(centered), size), np.float32)

    def draw(self, known: Floats, variance: float) -> None:
        random, factors = self.random, self.factors
        count, width = self.inputs.shape
        errors = factors - self.priors
        self.precision = random.gamma((count + 1) / 2, 2 / ((errors**2).sum(axis=0) + 0.05))
        self.mean = factors.mean(axis=0)
        certainty = np.outer(self.spreads.clip(0), self.precision) + self.shrinkage
        # The mean must be left out, or the priors count it twice and grow with every sweep.
        expected = self.precision * (self.inputs.T @ (factors - self.mean)) / certainty
        weights = expected + random.standard_normal(expected.shape) / np.sqrt(certainty)
        self.weights = expected.astype(np.float32)  # 0 where the evidence never varies
        self.shrinkage = random.gamma((width + 1) / 2, 2 / ((weights**2).sum(axis=0) + 1e-3))
        noise = random.standard_normal(factors.shape, np.float32) * np.float32(variance**0.5)
        self.priors = priors = self.inputs @ weights.astype(np.float32) + self.mean
        prior_precision = (self.precision * variance).astype(np.float32)

        def solve(rows: slice) -> None:
            starts = self.starts[rows.start : rows.stop + 1]
            self.factors[rows] = posterior(
                starts, self.others, self.stars, known, priors[rows], prior_precision, noise[rows]
            )

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(solve, (slice(row, row + CHUNK) for row in range(0, count, CHUNK))))

    def prior(self, weights: Floats, mean: Floats) -> Dense:
        """The regression, on the evidence as it was given."""
        weight = self.axes @ weights
        return Dense(weight, mean - self.center @ weight)


def fit_factorization(
    dataset: Dataset,
    user_evidence: Floats,
    movie_vectors: Floats,
    rank: int,
    sweeps: int,
    random: np.random.Generator,
    report: Report,
) -> Factorization:
    """The posterior means over the last two thirds of `sweeps`."""
    measured = dataset.ratings.evidence >= Evidence.STOPPED
    ratings = dataset.ratings.where(measured) if measured.any() else dataset.ratings
    overall = ratings.stars.mean()
    stars = ratings.stars - overall
    width = movie_vectors.shape[1]
    pooled, tower, length = np.split(user_evidence, [width, -1], axis=1)
    counts = np.log1p(dataset.rating_counts[:, None], dtype=np.float32)
    user_blocks = [(pooled, 1.0), (tower, 0.5), (length, 3.0)]
    movie_blocks = [(movie_vectors, 0.5), (_rater_embeddings(dataset, random), 1.0), (counts, 3.0)]
    # Only those with ratings are sampled. The rest are their prior.
    (raters, rater), (rated, movie) = _compact(ratings.users), _compact(ratings.movies)
    users = _Side(
        [(b[raters], trust) for b, trust in user_blocks], rater, movie, stars, rank + 1, random
    )
    movies = _Side(
        [(b[rated], trust) for b, trust in movie_blocks], movie, rater, stars, rank + 1, random
    )
    probe = random.permutation(len(ratings))[:50_000]
    variance, kept = 0.8, sweeps - sweeps // 3
    means: list[Floats] = []
    for sweep in range(sweeps):
        users.draw(as_movies(movies.factors), variance)
        movies.draw(as_movies(users.factors), variance)
        left, right = users.factors[rater[probe]], movies.factors[movie[probe]]
        guesses = np.einsum("ij,ij->i", left[:, :-1], right[:, :-1]) + left[:, -1] + right[:, -1]
        variance = max(float(np.mean((guesses - stars[probe]) ** 2)), MIN_VARIANCE)
        if sweep >= sweeps - kept:
            state = [movies.factors, movies.weights, movies.mean, users.weights, users.mean]
            state.append((users.precision * variance).astype(np.float32))
            shares = [part / kept for part in state]
            means = [a + b for a, b in zip(means, shares, strict=True)] if means else shares
        report((sweep + 1) / sweeps, "")

    sampled, movie_weights, movie_mean, user_weights, user_mean, prior_precision = means
    lift = np.append(np.zeros(rank, np.float32), overall)  # the movies' biases carry the mean
    movie_prior = movies.prior(movie_weights, movie_mean + lift)
    factors = movie_prior(np.hstack([block for block, _ in movie_blocks]))
    factors[rated] = sampled + lift
    return Factorization(
        VectorIndex.of(as_movies(factors)),
        as_movies(factors[rated]).mean(axis=0),
        users.prior(user_weights, user_mean),
        prior_precision,
    )


def _deviation(block: Floats) -> float:
    """At least a tenth of its size, or evidence that hardly varies would be greatly magnified."""
    variance, square = block.var(axis=0, dtype=np.float64).mean(), np.square(block).mean()
    return float(np.sqrt(max(variance, square / 100) + 1e-6))


def _compact(rows: Rows) -> tuple[Rows, Rows]:
    """The distinct rows, and the place of each of `rows` among them."""
    present = np.bincount(rows) > 0
    return np.flatnonzero(present), (present.cumsum(dtype=np.int32) - 1)[rows]


def _rater_embeddings(dataset: Dataset, random: np.random.Generator) -> Floats:
    """Who rated each movie, in a few dimensions: a randomised SVD of the users x movies table."""
    ratings, counts = dataset.ratings, dataset.rating_counts
    weights = (ratings.lengths[ratings.users] + 1) ** -0.25 * (counts[ratings.movies] + 1) ** -0.5
    shape = len(ratings.lengths), len(counts)
    table = sparse.csr_array((weights.astype(np.float32), ratings.movies, ratings.starts), shape)
    sketch = random.standard_normal((len(counts), SVD_WIDTH), np.float32)
    for _ in range(5):
        sketch = table.T @ np.linalg.qr(np.asarray(table @ sketch)).Q
    return sketch
