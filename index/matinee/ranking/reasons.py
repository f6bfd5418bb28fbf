"""Why a movie is in a list: the signal that lifts its score most, and the movies behind that."""

from functools import cached_property

import numpy as np

from matinee.core import filters
from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats, Rows
from matinee.core.catalog import Catalog
from matinee.core.filters import Filter
from matinee.core.scale import LIKED
from matinee.core.user import UserContext
from matinee.models.model import Model
from matinee.ranking.dislikes import DISLIKED
from matinee.ranking.features import FEATURES
from matinee.ranking.query import Reason, Strategy
from matinee.ranking.shared_content import SharedContent
from matinee.ranking.signals import Signal, Signals
from matinee.ranking.stages import Ranking

_TRACED = 50  # the latest movies that are tried as the cause of the network's score
_MAX_CITED = 3
_HIGH = 3.75  # stars
_MUTED = np.eye(len(Signal), FEATURES, dtype=bool) | np.eye(
    len(Signal), FEATURES, len(Signal), bool
)

_DEEDS: dict[int, str] = {
    Evidence.CLICKED: "looked at {title}",
    Evidence.SAVED: "saved {title}",
    Evidence.WATCHED: "watched {title}",
    Evidence.STOPPED: "started {title}",
    Evidence.PLAYED: "watched {title}",
    Evidence.THUMBED: "liked {title}",
    Evidence.RATED: "rated {title} {rating:g}",
}

POPULAR, WHOLE_HISTORY = Reason("popular"), Reason("fits your history as a whole")


class Explainer:
    """For one call."""

    def __init__(self, model: Model, catalog: Catalog, user: UserContext, wanted: Filter) -> None:
        self._model, self._catalog, self._user = model, catalog, user
        # A children's list must not name a horror film, even as a reason.
        self._citable = filters.allowed(catalog, Filter(conditions=wanted.conditions))

    def alone(self, strategy: Strategy, movie: int) -> Reason:
        """The reason under a strategy that has a single source."""
        if strategy is Strategy.POPULAR:
            return POPULAR
        if strategy is Strategy.TRENDING:
            return self._trending
        if strategy is Strategy.USER_CF:
            return self._neighbors(movie) or POPULAR
        if len(self._user.movies):
            return self._network(movie) or WHOLE_HISTORY
        favorites = {genre.casefold() for genre in self._user.profile.genres}
        shared = [g for g in self._catalog[movie].genres if g.casefold() in favorites]
        if shared:
            return Reason(f"because you like {shared[0]}")
        described = any(self._model.towers.traits(self._user.profile))
        return Reason("popular with viewers like you") if described else POPULAR

    def ranked(self, ranking: Ranking, movie: int) -> Reason:
        """The reason under the default ranking."""
        if interest := self._interests.get(movie):
            return interest
        if reason := self._shared.reason(movie):
            return reason
        if self._model.content.is_cold(np.array([movie]))[0]:
            return self.alone(Strategy.NEURAL, movie)
        ranker = ranking.ranker_of(movie)
        own = ranking.features.of(np.array([movie], np.int32))[0]
        usual = ranking.features.of(ranking.candidates).mean(axis=0)
        # Row s is the movie with signal s at the candidates' mean, both standardised and raw.
        lifts = ranker(own) - ranker(np.where(_MUTED, usual, own))
        retrieved = movie in ranking.candidates
        if not retrieved:  # It is far down the lists that are the same for everyone.
            lifts = lifts[: Signal.POPULARITY]
        for signal in map(Signal, np.argsort(-lifts)):
            if (
                lifts[signal] > 0
                and own[signal] > 0
                and (
                    reason := self._trace(ranking.signals, signal, movie, own[len(Signal) + signal])
                )
            ):
                return reason
        return WHOLE_HISTORY if retrieved else self.alone(Strategy.NEURAL, movie)

    def _trace(self, signals: Signals, signal: Signal, movie: int, value: float) -> Reason | None:
        high = value >= _HIGH and self._model.predicts_ratings
        match signal:
            case Signal.NEXT | Signal.LATER:
                return self._network(movie, signal)
            case Signal.USER_CF:
                return self._neighbors(movie)
            case Signal.RATING:
                return Reason("you are likely to rate it highly") if high else None
            case Signal.MEAN_RATING:
                return Reason("highly rated") if high else None
            case Signal.POPULARITY:
                return POPULAR
            case Signal.TREND | Signal.SLOW_TREND:
                return self._trending
        return self._because(signals.contributions(signal, movie), movie)

    def _neighbors(self, movie: int) -> Reason | None:
        fans, raters = self._model.user_cf.count_votes(self._voters, movie)
        if not raters:
            return None
        verb, count = (
            ("liked", fans) if fans and self._model.predicts_ratings else ("watched", raters)
        )
        # Neighbours are matched on what they watched, which says little if it was all hated.
        who = "with your taste" if self._user.stars.max() > DISLIKED else "who saw what you saw"
        return Reason(f"{verb} by {count} viewer{'s' * (count > 1)} {who}")

    def _network(self, movie: int, head: Signal | None = None) -> Reason | None:
        """Traces one head, or with none the query that the network is searched with."""
        scores = self._leave_one_out[head] @ self._model.movie_vectors[movie][:-1]
        return self._because(scores[0] - scores[1:], movie)

    def _because(self, shares: Floats, movie: int) -> Reason | None:
        """`shares` are what each of the user's latest movies adds to the score."""
        user, latest = self._user, slice(-len(shares), None)
        movies, values = user.movies[latest], user.values[latest]
        fit = (user.stars[latest] > DISLIKED) & (movies != movie) & self._citable[movies]
        shares = np.where(fit, shares, 0)
        cited = [p for p in np.argsort(-shares)[:_MAX_CITED] if shares[p] > shares.max() / 3]
        if not cited:
            return None
        title, value = self._catalog[movies[cited[0]]].title, values[cited[0]]
        deed = _DEEDS[user.evidence[latest].item(cited[0])].format(title=title, rating=value)
        return Reason(f"because you {deed}", tuple(movies[cited].tolist()))

    @cached_property
    def _interests(self) -> dict[int, Reason]:
        """Or else two movies that they had clicked on would each be the reason for the other."""
        pairs = zip(self._user.movies.tolist(), self._user.evidence.tolist(), strict=True)
        return {
            movie: Reason(f"you {_DEEDS[evidence].format(title='it')}")
            for movie, evidence in pairs
            if evidence < Evidence.WATCHED
        }

    @cached_property
    def _shared(self) -> SharedContent:
        user = self._user
        liked = user.movies[(user.stars >= LIKED) & self._citable[user.movies]]
        return SharedContent(self._model, self._catalog, liked)

    @cached_property
    def _voters(self) -> Rows:
        return self._model.user_cf.neighbors(self._user)[0]

    @cached_property
    def _leave_one_out(self) -> dict[Signal | None, Floats]:
        """The network on the whole history, then with each of the latest movies left out."""
        user = self._user
        places = np.arange(len(user.movies))
        others = [
            user._replace(
                movies=user.movies[keep], stars=user.stars[keep], evidence=user.evidence[keep]
            )
            for keep in (places != place for place in places[-_TRACED:])
        ]
        heads = [self._model.user_vectors(each) for each in (user, *others)]
        return {
            Signal.NEXT: np.array([each.next for each in heads]),
            Signal.LATER: np.array([each.later for each in heads]),
            None: np.array([each.query(in_session=user.in_session)[:-1] for each in heads]),
        }

    @property
    def _trending(self) -> Reason:
        return Reason("trending") if len(self._model.item_stats.time_percentiles) else POPULAR
