"""The Gaussian posterior of a linear regression: the inner loop of fitting and of folding in."""

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.core.compiled import compiled


@compiled(nogil=True, fastmath=True, error_model="numpy")
def posterior(
    known: Floats,
    trust: Floats,
    others: Rows,
    stars: Floats,
    precision: Floats,
    mean: Floats,
    noise: Floats,
) -> float:
    """Of one user's or movie's (factors, bias), given the `stars` that it shares with `others`.

    Those have rows of (factors, 1, bias) in `known`, and weigh by their `trust`. In place, `mean`
    goes from the prior's to the posterior's, and standard normal `noise`, unless it is empty, to a
    draw from about that mean. Returns the weighted sum of squares that is left unexplained.
    """
    size = len(precision)
    gram, steps = np.zeros((size, size), np.float32), np.zeros((size, size), np.float32)
    four, shift, misfit = np.empty((4, size), np.float32), np.zeros(size, np.float32), np.float32(0)
    # Four ratings to each pass over `gram`, whose loads and stores are most of the work.
    for first in range(0, len(stars), 4):
        for k in range(4):
            place = min(first + k, len(stars) - 1)
            other = np.uint32(others[place])
            weight = np.sqrt(trust[other]) * np.float32(place == first + k)
            error = stars[place] - known[other, size]
            for j in range(size):
                four[k, j] = weight * known[other, j]
                error -= known[other, j] * mean[j]
            error *= weight
            misfit += error * error
            for j in range(size):
                shift[j] += error * four[k, j]
        for i in range(size):
            a, b, c, d = four[0, i], four[1, i], four[2, i], four[3, i]
            for j in range(size):
                gram[i, j] += a * four[0, j] + b * four[1, j] + c * four[2, j] + d * four[3, j]

    # Gaussian elimination. Row i of `steps` is how much of row i goes into each later one.
    row = four[0]
    for i in range(size):
        for j in range(size):
            row[j] = gram[i, j]
        for k in range(i):
            step = steps[k, i]
            for j in range(size):
                row[j] += step * gram[k, j]
        for j in range(size):
            gram[i, j] = row[j]
        # Only rounding can make the ratings' part of a pivot negative.
        inverse, own = np.float32(1) / (max(gram[i, i], np.float32(0)) + precision[i]), shift[i]
        for j in range(size):
            step = -gram[i, j] * inverse if j > i else np.float32(0)
            steps[i, j] = step
            shift[j] += own * step
        shift[i] = own * inverse
        misfit -= own * own * inverse
        if len(noise):
            noise[i] *= np.sqrt(inverse)
    _substitute(steps, noise)
    _substitute(steps, shift)
    for i in range(size):
        mean[i] += shift[i]
    return max(float(misfit), 0.0)


@compiled(fastmath=True)
def _substitute(steps: Floats, values: Floats) -> None:
    for i in range(len(values) - 1, -1, -1):
        total = values[i]
        for j in range(len(values)):
            total += steps[i, j] * values[j]
        values[i] = total
