"""Why a movie is in a list: the signal that lifts its score most, and the movies behind that."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from matinee.index.catalog import Catalog
from matinee.index.dataset import Floats, Rows
from matinee.index.model import Model
from matinee.index.ranker import features
from matinee.index.signals import Signal
from matinee.index.strategies import DISLIKED, Ranking, Strategy
from matinee.index.viewer import Viewer

_TRACED = 50  # the latest movies that are tried as the cause of the network's score
_MOST_CITED = 3


class Reason(NamedTuple):
    text: str
    movies: tuple[int, ...] = ()


POPULAR, TRENDING = Reason("popular"), Reason("trending")
_PLAIN = {
    Signal.RATING: Reason("you are likely to rate it highly"),
    Signal.POPULAR: POPULAR,
    Signal.ACCLAIMED: Reason("highly rated"),
    Signal.TRENDING: TRENDING,
    Signal.TRENDING_SLOWLY: TRENDING,
}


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
            return TRENDING
        if strategy is Strategy.USER_CF:
            return self._neighbors(movie) or POPULAR
        if len(self._viewer.movies):
            return self._network(movie) or Reason("fits your history as a whole")
        favorites = {genre.casefold() for genre in self._viewer.profile.genres}
        shared = [g for g in self._catalog.movies.genres[movie] if g.casefold() in favorites]
        return Reason(
            f"because you like {shared[0]}" if shared else "popular with viewers like you"
        )

    def ranked(self, ranking: Ranking, movie: int) -> Reason:
        """The reason under the default ranking."""
        candidates, rankers = ranking.candidates, self._model.rankers
        places = np.flatnonzero(candidates.movies == movie)
        if not len(places):
            return self.alone(Strategy.NEURAL, movie)
        ranker = rankers.visiting if self._viewer.visiting else rankers.returning
        table = features(candidates)
        own, usual = table[places[0]], table[: candidates.unseen or None].mean(axis=0)
        # Row s is the movie with signal s at the candidates' mean, both standardised and raw.
        each = np.eye(len(Signal), dtype=bool)
        muted = np.hstack((each, each, np.zeros((len(Signal), len(candidates.context)), bool)))
        lifts = ranker(own) - ranker(np.where(muted, usual, own))
        for signal in np.argsort(-lifts):
            if lifts[signal] > 0 and own[signal] > 0 and (reason := self._trace(signal, movie)):
                return reason
        return Reason("fits your history as a whole")

    def _trace(self, signal: int, movie: int) -> Reason | None:
        if signal <= Signal.LATER:
            return self._network(movie)
        if signal == Signal.USER_CF:
            return self._neighbors(movie)
        if signal in _PLAIN:
            return _PLAIN[Signal(signal)]
        signals = self._signals
        links = {
            Signal.FOLLOWS_SOON: signals.follows_soon,
            Signal.FOLLOWS_LATER: signals.follows_later,
        }.get(Signal(signal), signals.together)
        recent, amounts = signals.amounts(self._viewer)
        return self._because(
            amounts[signal - Signal.TOGETHER] * links.towards(recent, movie), movie
        )

    def _neighbors(self, movie: int) -> Reason | None:
        fans, raters = self._signals.neighbors.opinions(self._nearest, movie)
        if not raters:
            return None
        verb, count = ("liked", fans) if fans else ("watched", raters)
        return Reason(f"{verb} by {count} viewer{'s' * (count > 1)} with your taste")

    def _network(self, movie: int) -> Reason | None:
        return self._because(self._influences @ self._signals.retrieval[movie], movie)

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
    def _nearest(self) -> Rows:
        return self._signals.neighbors.around(self._viewer)[0]

    @cached_property
    def _influences(self) -> Floats:
        """What the network's query loses when each of the latest movies is left out."""
        viewer, signals = self._viewer, self._signals
        places = np.arange(len(viewer.movies))
        others = [
            viewer._replace(movies=viewer.movies[keep], stars=viewer.stars[keep])
            for keep in (places != place for place in places[-_TRACED:])
        ]
        whole, *parts = (signals.query(each, signals.read(each)) for each in (viewer, *others))
        return np.array([whole - part for part in parts])
