"""One side of a factorization, the users or the movies, as Gibbs sampling draws it."""

import math
from typing import NamedTuple

import numpy as np

from matinee.build.fitting.matrices import grouped, moments
from matinee.build.parallel import shares, spread
from matinee.core.arrays import Floats, Offsets, Rows, freeze
from matinee.core.compiled import compiled
from matinee.index.sparse import SparseRows
from matinee.models.factorization import as_movies
from matinee.models.gaussian import posterior
from matinee.models.layers import Dense

BLOCK = 16  # factors whose effects one thread draws
ROW_COST = 60  # a user or a movie takes as long to draw as this many ratings
# Factors start small, and grow where they are needed. A small bias would stay so on sparse data.
FIRST_FACTOR, FIRST_BIAS = 0.14, 0.4
USUAL_VARIANCE, USUAL_ROWS = 0.05, 20  # a factor's prior variance starts with this many rows' vote
LINK_SHRINKAGE = 2.0
FEW = 10  # ratings: a row with no more keeps the usual scale
OVERSHOOT = 0.7  # Adler's over-relaxation: draws swing about the mean, so fewer are needed


class Draw(NamedTuple):
    """What is averaged over the sweeps."""

    factors: Floats
    squares: Floats
    trust: Floats
    weights: Floats
    mean: Floats
    effects: Floats
    precision: Floats  # over the precision of one rating


class Side:
    """A row's prior has as its mean a regression on its evidence, plus an effect for each link.

    Each row also has a scale, which is that of both its ratings' noise and its prior. `trust` is
    its inverse square.
    """

    def __init__(
        self,
        blocks: list[tuple[Floats, float]],
        links: SparseRows,
        ratings: tuple[Rows, Rows, Floats],
        size: int,
        steadiness: float,
        random: np.random.Generator,
    ) -> None:
        """`blocks` are the kinds of evidence, each with how far it is believed at first.

        `links` lead from each of the other kind to the rows that chose it, or that it chose.
        `ratings` are each one's row here, its row on the other side, and its stars.
        `size` is the number of factors, and 1 for the bias.
        It takes twice `steadiness` ratings to tell as much of a row's scale as its prior does.
        """
        own, others, stars = ratings
        inputs = np.hstack([block for block, _ in blocks], dtype=np.float32)
        count, width = inputs.shape
        self.starts, order = grouped(own, count)
        self.others, self.stars, self.links = others[order], stars[order], links
        self.steadiness, self.random = steadiness, random
        self.parts = shares(np.diff(self.starts) + ROW_COST)
        self.randoms = random.spawn(len(self.parts))
        # On the evidence's principal axes, each of the regression's weights is independent.
        # In float32, a constant column would not centre to 0, and so would be a second intercept.
        self.center = inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
        inputs -= self.center
        gram = moments(inputs, inputs)
        scale = _scales(blocks, gram.diagonal() / count, self.center)
        spreads, axes = np.linalg.eigh(gram * np.outer(scale, scale))
        self.inputs, self.spreads = inputs, spreads.clip(0)
        self.axes = (scale[:, None] * axes).astype(np.float32)

        self.weights, self.drawn = np.zeros((2, width, size), np.float32)
        self.mean: Floats = np.zeros(size, np.float32)
        self.shrinkage: Floats = np.full(size, 100.0)
        self.effects = np.zeros((len(links), size), np.float32)
        self.linked = np.zeros((count, size), np.float32)  # the sum of each row's effects
        self.trust = np.ones(count, np.float32)
        self.factors = FIRST_FACTOR * random.standard_normal((count, size), np.float32)
        self.factors[:, -1] *= FIRST_BIAS / FIRST_FACTOR
        self.errors = self.factors.copy()  # the factors less their priors
        self.known, self.precision = as_movies(self.factors), np.ones(size)

    def draw_prior(self, *, effects: bool) -> None:
        random, (count, width) = self.random, self.inputs.shape
        squares = sum(spread(lambda rows: self.trust[rows] @ self.errors[rows] ** 2, self.parts))
        self.precision = random.gamma(
            (count + USUAL_ROWS) / 2, 2 / (squares + USUAL_ROWS * USUAL_VARIANCE)
        )
        if effects:
            columns = [slice(first, first + BLOCK) for first in range(0, len(self.mean), BLOCK)]
            spread(self._draw_effects, zip(columns, random.spawn(len(columns)), strict=True))
        rest = self.factors - self.linked
        # The mean must be left out, or the priors count it twice and grow with every sweep.
        self.mean = rest.mean(axis=0)
        rest -= self.mean
        certainty = np.outer(self.spreads, self.precision) + self.shrinkage
        expected = self.precision * (self.axes.T @ moments(self.inputs, rest)) / certainty
        drawn = expected + random.standard_normal(expected.shape) / np.sqrt(certainty)
        self.shrinkage = random.gamma((width + 1) / 2, 2 / ((drawn**2).sum(axis=0) + 1e-3))
        # The expected weights are 0 where the evidence never varies.
        self.weights, self.drawn = (self.axes @ w.astype(np.float32) for w in (expected, drawn))

    def draw_rows(self, other: Side, variance: float) -> float:
        """`variance` is that of a rating's noise, and the result is a new estimate of it."""
        precision = (self.precision * variance).astype(np.float32)
        freeze(precision)

        def draw(part: tuple[slice, np.random.Generator]) -> float:
            rows, random = part
            starts, factors = self.starts[rows.start : rows.stop + 1], self.factors[rows]
            priors = self.inputs[rows] @ self.drawn + self.mean + self.linked[rows]
            means, noise = priors.copy(), random.standard_normal(priors.shape, np.float32)
            misfits = _posteriors(
                other.known, other.trust, starts, self.others, self.stars, precision, means, noise
            )
            counts, steadiness = np.diff(starts), self.steadiness
            trust = random.gamma(steadiness + counts / 2, 1 / (steadiness + misfits / variance / 2))
            trust = np.where(counts > FEW, trust, 1).astype(np.float32)
            swing = np.sqrt(self.trust[rows])[:, None] * (means - factors)
            swing = OVERSHOOT * swing + math.sqrt(variance * (1 - OVERSHOOT**2)) * noise
            factors[:], self.trust[rows] = means + swing / np.sqrt(trust)[:, None], trust
            self.errors[rows], self.known[rows] = factors - priors, as_movies(factors)
            return float(trust @ misfits)

        return sum(spread(draw, zip(self.parts, self.randoms, strict=True))) / len(self.stars)

    def state(self, variance: float) -> Draw:
        factors, precision = self.factors, (self.precision * variance).astype(np.float32)
        return Draw(
            factors, factors**2, self.trust, self.weights, self.mean, self.effects, precision
        )

    def regression(self, draw: Draw) -> Dense:
        """On the evidence as it was given."""
        return Dense(draw.weights, draw.mean - self.center @ draw.weights)

    def _draw_effects(self, part: tuple[slice, np.random.Generator]) -> None:
        (columns, random), links = part, self.links
        errors, effects = self.errors[:, columns].copy(), self.effects[:, columns].copy()
        noise = random.standard_normal(effects.shape, np.float32)
        noise /= np.sqrt(self.precision[columns], dtype=np.float32)
        _draw_effects(links.starts, links.targets, links.weights, errors, effects, noise)
        self.linked[:, columns] += self.errors[:, columns] - errors
        self.effects[:, columns] = effects


def _scales(blocks: list[tuple[Floats, float]], variances: Floats, means: Floats) -> Floats:
    """For each column: its block's belief, over the block's deviation.

    That is at least a tenth of its size, or evidence that hardly varies would be greatly magnified.
    """
    widths = [block.shape[1] for block, _ in blocks]
    block = np.repeat(np.arange(len(blocks)), widths)
    variance, square = (
        np.bincount(block, each)[block] / np.repeat(widths, widths)
        for each in (variances, variances + means**2)
    )
    deviations = np.sqrt(np.maximum(variance, square / 100) + 1e-6)
    return np.asarray(np.repeat([belief for _, belief in blocks], widths) / deviations)


@compiled(nogil=True)
def _posteriors(
    known: Floats,
    trust: Floats,
    starts: Offsets,
    others: Rows,
    stars: Floats,
    precision: Floats,
    means: Floats,
    noise: Floats,
) -> Floats:
    misfits = np.empty(len(means))
    for row in range(len(means)):
        own = slice(starts[row], starts[row + 1])
        misfits[row] = posterior(
            known, trust, others[own], stars[own], precision, means[row], noise[row]
        )
    return misfits


@compiled(nogil=True, fastmath=True, error_model="numpy")
def _draw_effects(
    starts: Offsets, rows: Rows, amounts: Floats, errors: Floats, effects: Floats, noise: Floats
) -> None:
    """One after another, keeping `errors` up to date."""
    width = effects.shape[1]
    change = np.empty(width, np.float32)
    for link in range(len(effects)):
        certainty = np.float32(LINK_SHRINKAGE)
        for j in range(width):
            change[j] = -certainty * effects[link, j]
        for entry in range(starts[link], starts[link + 1]):
            row, amount = np.uint32(rows[entry]), amounts[entry]
            certainty += amount * amount
            for j in range(width):
                change[j] += amount * errors[row, j]
        for j in range(width):
            change[j] = (change[j] + noise[link, j] * np.sqrt(certainty)) / certainty
            effects[link, j] += change[j]
        for entry in range(starts[link], starts[link + 1]):
            row, amount = np.uint32(rows[entry]), amounts[entry]
            for j in range(width):
                errors[row, j] -= amount * change[j]
