"""How good lists and predictions are, with 95% confidence intervals."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import ArrayLike

from matinee.models.reports import Metric

CUT = 10
DISCOUNTS = 1 / np.log2(np.arange(CUT) + 2)


def of_lists(
    protocol: str,
    strategy: str,
    lists: Sequence[Sequence[str]],
    relevant: Sequence[Collection[str]],
    movie_count: int,
) -> list[Metric]:
    """NDCG, recall and hit rate, as means over the users, and the share of all movies shown."""
    hits = np.zeros((len(lists), CUT))
    for row, movies, wanted in zip(hits, lists, relevant, strict=True):
        row[: len(movies)] = [movie in wanted for movie in movies]
    sizes = np.array([len(wanted) for wanted in relevant])
    coverage = len({movie for movies in lists for movie in movies}) / movie_count
    estimates = {
        "ndcg": _share(hits @ DISCOUNTS / DISCOUNTS.cumsum()[sizes.clip(max=CUT) - 1]),
        "recall": _share(hits.sum(axis=1) / sizes),
        "hit_rate": _share(hits.any(axis=1)),
        "coverage": (coverage, coverage, coverage),  # a count of these lists, not an estimate
    }
    return [_metric(protocol, strategy, *each, len(lists)) for each in estimates.items()]


def of_ratings(strategy: str, errors: ArrayLike) -> Metric:
    squares = np.square(errors, dtype=np.float64)
    value, low, high = np.sqrt(_mean(squares)).tolist()
    return _metric("rating", strategy, "rmse", (value, low, high), len(squares))


def _share(samples: ArrayLike) -> tuple[float, float, float]:
    """For values from 0 to 1. Two made-up 0s and 1s keep a small sample's interval honest."""
    _, low, high = _mean(np.append(samples, [0, 0, 1, 1]))
    mean = float(np.mean(np.asarray(samples)))
    return mean, min(low, mean), max(min(high, 1.0), mean)


def _mean(samples: ArrayLike) -> tuple[float, float, float]:
    values = np.asarray(samples, np.float64)
    mean, margin = float(values.mean()), 1.96 * float(values.std()) / len(values) ** 0.5
    return mean, max(mean - margin, 0.0), mean + margin


def _metric(
    protocol: str, strategy: str, metric: str, estimate: tuple[float, float, float], size: int
) -> Metric:
    value, low, high = estimate
    return Metric(
        protocol=protocol,
        strategy=strategy,
        metric=metric,
        value=value,
        low=low,
        high=high,
        sample_size=size,
    )
