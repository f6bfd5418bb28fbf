"""Fitting what live trends count for, on a replay of what came after a validation fit."""

from dataclasses import replace

import numpy as np
from scipy import optimize, special

from matinee.build.evaluation.metrics import CUT, DISCOUNTS
from matinee.build.evaluation.replay import in_order, visits
from matinee.core.arrays import Floats, Mask, Rows, without
from matinee.core.dataset import Dataset
from matinee.core.user import SESSION_GAP, UserContext, user_context
from matinee.index.vectors import VectorIndex
from matinee.models.embeddings import user_embedding
from matinee.models.model import Model
from matinee.models.trends import Fallback, LiveRanker
from matinee.online.live_model import LiveModel
from matinee.ranking import strategies
from matinee.ranking.live_trends import LIFTS, RISER_TERMS, RISER_VECTORS, LiveTrends
from matinee.ranking.stages import Ranking

# For each feature of `LiveTrends`: where a fit starts, its prior's spread, and its least weight.
# More likes must never lower a score.
START, SPREAD, LEAST = np.array(
    [
        *[(0.3, 0.3, 0.1), (0.3, 0.3, 0.1), (0, 0.3, 0), (0, 0.3, 0)],
        *[(-2, 1, -np.inf), (0.2, 0.3, 0), (0.2, 0.3, 0)],
        *[(3, 2, 0), (6, 2, 3)],
    ],
    np.float32,
).T
UNFITTED = LiveRanker(START.copy(), START.copy())

MAX_EVENTS, MAX_VISITS = 100_000, 4000
MAX_EACH = 20  # visits of one user
MAX_SCORES = 400_000_000  # Each visit works out every movie's trend.
MAX_VOTERS = 10_000  # whose embeddings are worked out
NEWCOMER = 3  # movies, below which a user's next like stands for a stranger's
SURE = 2.0  # standard errors
MIN_SCALE = 0.3  # of the head ranker's own score


def fit_live_ranker(model: Model, dataset: Dataset, late: Mask, seed: int) -> LiveRanker:
    """`model` is the validation fit, with its rankers, and has seen none of the `late` ratings."""
    ratings, places = dataset.ratings, in_order(dataset, late)[:MAX_EVENTS]
    if not len(places):
        return UNFITTED
    model = _with_embeddings(model, ratings.users[places])
    live = LiveModel(model)
    examples: dict[bool, list[tuple[Floats, int]]] = {True: [], False: []}
    gains: list[list[float]] = []
    asked = _sample(dataset, places[ratings.liked[places]], np.random.default_rng(seed))
    for visit in visits(live, dataset, places, asked):
        catalog, trends = live.recommender.catalog, live.state.at(visit.time).trends
        user = live.users.context(catalog, visit.user_id, visit.time)
        if len(user.movies) < NEWCOMER:
            orders = (strategies.for_stranger(model, trends, each) for each in Fallback)
            lists = (order(without(catalog.available, user.seen), CUT)[0] for order in orders)
            gains.append([DISCOUNTS[: len(own)] @ (own == visit.movie) for own in lists])
        if len(user.movies) and trends.moved:
            movies, features = _example(model, trends, user)
            for place in np.flatnonzero(movies == visit.movie).tolist():
                examples[user.in_session].append((features, place))
    return LiveRanker(_fit(examples[True]), _fit(examples[False]), _fallback(np.array(gains)))


def _fallback(gains: Floats) -> int:
    """What is trending, unless another list beats it by more than chance would."""
    if not len(gains):
        return Fallback.TRENDING
    leads = gains - gains[:, [Fallback.TRENDING]]
    return int((leads.mean(axis=0) - SURE * leads.std(axis=0) / len(leads) ** 0.5).argmax())


def _sample(dataset: Dataset, places: Rows, random: np.random.Generator) -> Mask:
    """Within a session there are many visits, so those that start one go first."""
    ratings = dataset.ratings
    places = random.permutation(places)
    continuing = (ratings.times[places] - ratings.times[places - 1] < SESSION_GAP) & (
        ratings.places[places] >= NEWCOMER
    )
    places = places[np.lexsort((continuing, ratings.users[places]))]
    users = ratings.users[places]
    places = random.permutation(
        places[np.arange(len(users)) - users.searchsorted(users) < MAX_EACH]
    )
    asked = np.zeros(len(ratings), bool)
    asked[places[: min(MAX_VISITS, MAX_SCORES // len(dataset.movies.ids))]] = True
    return asked


def _with_embeddings(model: Model, voters: Rows) -> Model:
    """Of the voters alone. The others get their mean, and so are nobody's fans."""
    rows = list(dict.fromkeys(voters.tolist()))[:MAX_VOTERS]
    users = (user_context(model.dataset, row) for row in rows)
    own = np.array([user_embedding(*model.encode(user)) for user in users])
    table = np.tile(own.mean(axis=0), (len(model.dataset.users.ids), 1))
    table[rows] = own
    return replace(model, user_embeddings=VectorIndex.unindexed(table))


def _example(model: Model, trends: LiveTrends, user: UserContext) -> tuple[Rows, Floats]:
    """The movies that `LiveTrends.rerank` would score, and for each its own score and features."""
    ranking = Ranking(model, user)
    head, scores, _ = ranking.head
    joining = np.isin(trends.risers, np.append(head, user.seen), invert=True)
    movies, (terms, vectors) = np.append(head, trends.risers[joining]), trends.riser_features
    table = np.zeros((1 + LIFTS + RISER_TERMS + RISER_VECTORS, len(movies)), np.float32)
    table[0, : len(head)], table[1 : 1 + LIFTS] = (
        scores - scores.mean(),
        trends.lift_features(movies),
    )
    table[1 + LIFTS :, len(head) :] = np.vstack((terms, vectors @ ranking.viewer.embedding))[
        :, joining
    ]
    return movies, table.T


def _fit(examples: list[tuple[Floats, int]]) -> Floats:
    """A conditional logit with a Gaussian prior."""
    if not examples:
        return UNFITTED.returning
    width = max(len(features) for features, _ in examples)
    inputs, padding = (
        np.zeros((len(examples), width, len(START) + 1)),
        np.zeros((len(examples), width)),
    )
    for number, (features, _) in enumerate(examples):
        inputs[number, : len(features)], padding[number, len(features) :] = features, -np.inf
    chosen = np.sum([features[place] for features, place in examples], axis=0, dtype=np.float64)
    start, spread = np.append(1, START), np.append(0.2, SPREAD)

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores, drift = inputs @ weights + padding, (weights - start) / spread
        value = special.logsumexp(scores, axis=1).sum() - chosen @ weights + drift @ drift / 2
        expected = np.tensordot(special.softmax(scores, axis=1), inputs, 2)
        return float(value), expected - chosen + drift / spread

    bounds = optimize.Bounds(np.append(MIN_SCALE, LEAST), np.inf)
    weights = optimize.minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    scaled: Floats = (weights[1:] / weights[0]).astype(np.float32)
    return scaled
