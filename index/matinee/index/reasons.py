"""Why a movie is in a list: the signal that lifts its score most, and the movies behind that."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from matinee.index.catalog import Catalog
from matinee.index.dataset import Floats, Rows
from matinee.index.dislikes import DISLIKED
from matinee.index.model import Model
from matinee.index.ranker import features
from matinee.index.signals import Signal, search_for
from matinee.index.strategies import Ranking, Strategy
from matinee.index.towers import WIDTH
from matinee.index.viewer import Viewer

_TRACED = 50  # the latest movies that are tried as the cause of the network's score
_MOST_CITED = 3
_HIGH = 3.75  # stars


class Reason(NamedTuple):
    text: str
    movies: tuple[int, ...] = ()


POPULAR = Reason("popular")


class Explainer:
    """For one call."""

    def __init__(self, model: Model, catalog: Catalog, viewer: Viewer) -> None:
        self._model, self._signals, self._catalog, self._viewer = (
            model,
            model.signals,
            catalog,
            viewer,
        )

    def alone(self, strategy: Strategy, movie: int) -> Reason:
        """The reason under a strategy that has a single source."""
        if strategy is Strategy.POPULAR:
            return POPULAR
        if strategy is Strategy.TRENDING:
            return self._trending
        if strategy is Strategy.USER_CF:
            return self._neighbors(movie) or POPULAR
        if len(self._viewer.movies):
            return self._network(movie) or Reason("fits your history as a whole")
        favorites = {genre.casefold() for genre in self._viewer.profile.genres}
        shared = [g for g in self._catalog.movies.genres[movie] if g.casefold() in favorites]
        if shared:
            return Reason(f"because you like {shared[0]}")
        described = any(self._signals.towers.traits(self._viewer.profile))
        return Reason("popular with viewers like you") if described else POPULAR

    def ranked(self, ranking: Ranking, movie: int) -> Reason:
        """The reason under the default ranking."""
        candidates, rankers = ranking.candidates, self._model.rankers
        places = np.flatnonzero(candidates.movies == movie)
        if not len(places):
            return self.alone(Strategy.NEURAL, movie)
        ranker = rankers.visiting if self._viewer.visiting else rankers.returning
        table = features(candidates)
        own, usual = table[places[0]], table[candidates.usual].mean(axis=0)
        # Row s is the movie with signal s at the candidates' mean, both standardised and raw.
        each = np.eye(len(Signal), dtype=bool)
        muted = np.hstack((each, each, np.zeros((len(Signal), len(candidates.context)), bool)))
        lifts = ranker(own) - ranker(np.where(muted, usual, own))
        for signal in np.argsort(-lifts):
            if (
                lifts[signal] > 0
                and own[signal] > 0
                and (reason := self._trace(Signal(signal), movie, own[len(Signal) + signal]))
            ):
                return reason
        return Reason("fits your history as a whole")

    def _trace(self, signal: Signal, movie: int, value: float) -> Reason | None:
        high = value >= _HIGH and self._model.ratings_differ
        match signal:
            case Signal.NEXT | Signal.LATER:
                return self._network(movie, signal)
            case Signal.USER_CF:
                return self._neighbors(movie)
            case Signal.RATING:
                return Reason("you are likely to rate it highly") if high else None
            case Signal.ACCLAIMED:
                return Reason("highly rated") if high else None
            case Signal.POPULAR:
                return POPULAR
            case Signal.TRENDING | Signal.TRENDING_SLOWLY:
                return self._trending
        signals = self._signals
        links = {
            Signal.FOLLOWS_SOON: signals.follows_soon,
            Signal.FOLLOWS_LATER: signals.follows_later,
        }.get(signal, signals.together)
        recent, amounts = signals.amounts(self._viewer)
        return self._because(
            amounts[:, signal - Signal.TOGETHER] * links.towards(recent, movie), movie
        )

    def _neighbors(self, movie: int) -> Reason | None:
        fans, raters = self._signals.neighbors.opinions(self._voters, movie)
        if not raters:
            return None
        verb, count = (
            ("liked", fans) if fans and self._model.ratings_differ else ("watched", raters)
        )
        # Neighbours are matched on what they watched, which is no shared taste if it was all hated.
        who = "with your taste" if self._viewer.stars.max() > DISLIKED else "who saw what you saw"
        return Reason(f"{verb} by {count} viewer{'s' * (count > 1)} {who}")

    def _network(self, movie: int, head: Signal | None = None) -> Reason | None:
        """Traces one head, or with none the query that the network is searched with."""
        scores = self._readings[head] @ self._signals.retrieval[movie][:WIDTH]
        return self._because(scores[0] - scores[1:], movie)

    def _because(self, shares: Floats, movie: int) -> Reason | None:
        """`shares` are what each of the viewer's latest movies adds to the score."""
        viewer, latest = self._viewer, slice(-len(shares), None)
        movies, values = viewer.movies[latest], viewer.values[latest]
        fit = (viewer.stars[latest] > DISLIKED) & (movies != movie) & self._catalog.offered[movies]
        shares = np.where(fit, shares, 0)
        cited = [p for p in np.argsort(-shares)[:_MOST_CITED] if shares[p] > shares.max() / 3]
        if not cited:
            return None
        title, value = self._catalog.movies.titles[movies[cited[0]]], values[cited[0]]
        deed = f"watched {title}" if math.isnan(value) else f"rated {title} {value:g}"
        return Reason(f"because you {deed}", tuple(movies[cited].tolist()))

    @cached_property
    def _voters(self) -> Rows:
        return self._signals.neighbors.around(self._viewer)[0]

    @cached_property
    def _readings(self) -> dict[Signal | None, Floats]:
        """The network on the whole history, then with each of the latest movies left out."""
        viewer, signals = self._viewer, self._signals
        places = np.arange(len(viewer.movies))
        others = [
            viewer._replace(movies=viewer.movies[keep], stars=viewer.stars[keep])
            for keep in (places != place for place in places[-_TRACED:])
        ]
        readings = [signals.read(each) for each in (viewer, *others)]
        return {
            Signal.NEXT: np.array([each.next for each in readings]),
            Signal.LATER: np.array([each.later for each in readings]),
            None: np.array(
                [search_for(each, visiting=viewer.visiting)[:WIDTH] for each in readings]
            ),
        }

    @property
    def _trending(self) -> Reason:
        return Reason("trending") if len(self._signals.timeline) else POPULAR
