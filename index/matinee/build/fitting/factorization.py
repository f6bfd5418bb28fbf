"""Fitting `Factorization` by Gibbs sampling, which leaves no step size to tune."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from matinee.build.fitting.gibbs import Draw, Side
from matinee.build.fitting.matrices import grouped, sketch, times
from matinee.build.parallel import spread
from matinee.build.progress import Report
from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats, Mask, Rows
from matinee.core.dataset import Dataset
from matinee.index.sparse import SparseRows
from matinee.index.vectors import VectorIndex
from matinee.models.factorization import Factorization, as_movies
from matinee.models.layers import Dense

SVD_WIDTH = 48
MAX_LABELS = 64  # the commonest, that are evidence
USER_STEADINESS, MOVIE_STEADINESS = 5.0, 10.0
EFFECTS_EVERY = 2  # sweeps
MEMORISED = 10  # ratings. With no more, a movie's vector mostly repeats them.
HEADS, HEAD_PENALTY = 3000, 10.0  # users, whose rating heads are matched with their factors
MIN_VARIANCE = 0.05  # of a rating, in stars squared: keeps uniform ratings from dividing by 0


class Hints(NamedTuple):
    """What is known of each user and movie, besides their ratings. A label of 0 is none."""

    rating_heads: Callable[[Rows], Floats]  # of some users
    traits: Rows  # (users, 3)
    trait_values: int  # the most that any trait can take
    movie_vectors: Floats  # from the movie tower
    movie_labels: Rows  # (movies, any number)


def fit_factorization(
    dataset: Dataset,
    hints: Hints,
    rank: int,
    sweeps: int,
    random: np.random.Generator,
    report: Report,
) -> Factorization:
    """The posterior means over the last two thirds of `sweeps`."""
    chosen, counts = dataset.ratings, dataset.rating_counts
    measured = chosen.evidence >= Evidence.STOPPED
    ratings = chosen.where(measured) if measured.any() and not measured.all() else chosen
    overall = ratings.stars.mean()
    stars = ratings.stars - overall
    # Only those with ratings are sampled. The rest are their prior.
    raters, rated = ratings.lengths > 0, np.bincount(ratings.movies, minlength=len(counts)) > 0
    rater, movie = _places(raters)[ratings.users], _places(rated)[ratings.movies]

    credited = (1 - MEMORISED / counts.clip(MEMORISED)).astype(np.float32)
    vectors = (hints.movie_vectors - hints.movie_vectors[rated].mean(axis=0)) * credited[:, None]
    audiences, width = _rater_embeddings(dataset, random), vectors.shape[1]
    described = np.hstack((vectors, audiences))
    movie_blocks = [
        (audiences, 1.0),
        (np.log1p(counts[:, None], dtype=np.float32), 3.0),
        (_indicators(hints.movie_labels, rated)[0], 1.0),
    ]
    # A trait's label tells both its value and which of the three it is.
    labels = (3 * hints.traits + np.arange(3)) * (hints.traits > 0)
    traits, trait_labels = _indicators(labels, raters)

    def user_side(random: np.random.Generator) -> Side:
        history = SparseRows(chosen.starts, chosen.movies, _share(chosen.lengths)[chosen.users])
        pooled = times(history, described)[raters]
        blocks = [(pooled[:, :width], 1.0), (pooled[:, width:], 1.0), (traits[raters], 1.0)]
        blocks.append((np.log1p(chosen.lengths[raters, None], dtype=np.float32), 3.0))
        links = _links(chosen.movies, len(counts), chosen.users, raters)
        return Side(blocks, links, (rater, movie, stars), rank + 1, USER_STEADINESS, random)

    def movie_side(random: np.random.Generator) -> Side:
        blocks = [(block[rated], belief) for block, belief in movie_blocks]
        links = _links(chosen.users, len(raters), chosen.movies, rated)
        return Side(blocks, links, (movie, rater, stars), rank + 1, MOVIE_STEADINESS, random)

    makers = zip((user_side, movie_side), random.spawn(2), strict=True)
    users, movies = spread(lambda each: each[0](each[1]), makers)
    user_means, movie_means, variance = _sample(users, movies, sweeps, report)

    factors = movies.regression(movie_means)(np.hstack([block for block, _ in movie_blocks]))
    factors[rated] = movie_means.factors
    factors[:, -1] += overall  # The movies' biases carry the mean.
    # Doubt about a movie's factors is, to whoever is folded in, more noise in its rating.
    exposure = np.append(user_means.squares[:, :-1].mean(axis=0), 1)
    doubt = (movie_means.squares - movie_means.factors**2).clip(0) @ exposure
    trust = np.ones(len(counts), np.float32)
    trust[rated] = 1 / (1 / movie_means.trust + doubt / variance)
    prior = users.regression(user_means)
    by_pooled, by_label, (by_length,) = np.split(
        prior.weight, np.cumsum([described.shape[1], len(trait_labels)])
    )
    by_traits = np.zeros((3, hints.trait_values, rank + 1), np.float32)
    by_traits[trait_labels % 3, trait_labels // 3] = by_label
    by_traits[0] += prior.bias
    some = random.permutation(np.count_nonzero(raters))[:HEADS]
    heads = hints.rating_heads(np.flatnonzero(raters)[some])
    return Factorization(
        VectorIndex.of(as_movies(factors)),
        as_movies(factors[rated]).mean(axis=0),
        trust,
        user_means.effects + described @ by_pooled,
        by_traits,
        by_length,
        user_means.precision,
        _ridge(heads, user_means.factors[some]),
    )


def _ridge(inputs: Floats, outputs: Floats) -> Dense:
    center = inputs.mean(axis=0, dtype=np.float64)
    penalty = HEAD_PENALTY * (np.mean(inputs**2) + 1e-6) * np.eye(len(center))
    centered = inputs - center
    weight = np.linalg.solve(centered.T @ centered + penalty, centered.T @ outputs)
    bias = outputs.mean(axis=0) - center @ weight
    return Dense(weight.astype(np.float32), bias.astype(np.float32))


def _sample(users: Side, movies: Side, sweeps: int, report: Report) -> tuple[Draw, Draw, float]:
    """The mean of each side, and the variance of a rating's noise."""
    variance, kept = 0.8, sweeps - sweeps // 3
    totals = [Draw(*map(np.zeros_like, side.state(variance))) for side in (users, movies)]
    for sweep in range(sweeps):
        spread(partial(Side.draw_prior, effects=sweep % EFFECTS_EVERY == 0), (users, movies))
        for side, other in ((users, movies), (movies, users)):
            variance = max(side.draw_rows(other, variance), MIN_VARIANCE)
        if sweep >= sweeps - kept:
            for side, own in zip((users, movies), totals, strict=True):
                for total, part in zip(own, side.state(variance), strict=True):
                    np.add(total, part, out=total)
        report((sweep + 1) / sweeps, "")
    user_means, movie_means = (Draw(*(total / kept for total in own)) for own in totals)
    return user_means, movie_means, variance


def _places(present: Mask) -> Rows:
    """Of each row, among those that are present."""
    return present.cumsum(dtype=np.int32) - 1


def _share(counts: Rows) -> Floats:
    """Of each term, in a sum of so many."""
    return np.asarray((counts + 1) ** -0.5, np.float32)


def _links(sources: Rows, count: int, rows: Rows, sampled: Mask) -> SparseRows:
    """From each of `count` sources to the places of the sampled rows that it is paired with."""
    amounts = _share(np.bincount(rows, minlength=len(sampled)))
    if not (kept := sampled[rows]).all():
        sources, rows = sources[kept], rows[kept]
    starts, order = grouped(sources, count)
    rows = rows[order]
    return SparseRows(starts, _places(sampled)[rows], amounts[rows])


def _indicators(labels: Rows, sampled: Mask) -> tuple[Floats, Rows]:
    """Whether each row has each of the commonest labels, and those labels."""
    uses = np.bincount(labels[sampled].ravel())[1:]
    common = 1 + np.argsort(-uses, kind="stable")[: min(MAX_LABELS, np.count_nonzero(uses))]
    columns = np.zeros(labels.max() + 1, np.int32)
    columns[common] = 1 + np.arange(len(common))
    table = np.zeros((len(labels), 1 + len(common)), np.float32)
    np.put_along_axis(table, columns[labels], 1, axis=1)
    return table[:, 1:], common


def _rater_embeddings(dataset: Dataset, random: np.random.Generator) -> Floats:
    """Who rated each movie, in a few dimensions."""
    ratings, counts = dataset.ratings, dataset.rating_counts
    weights = np.sqrt(_share(ratings.lengths))[ratings.users] * _share(counts)[ratings.movies]
    table = SparseRows(ratings.starts, ratings.movies, weights)
    return sketch(table, len(counts), SVD_WIDTH, 5, random)
