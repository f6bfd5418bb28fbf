"""Why a movie is in a list, in terms that its viewer could check."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from matinee.core import filters
from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats, Rows, normalize
from matinee.core.catalog import Catalog
from matinee.core.filters import Filter
from matinee.core.scale import DISLIKED
from matinee.core.user import UNKNOWN, UserContext
from matinee.models.model import Model
from matinee.models.trends import Pace
from matinee.ranking.credits import Credits
from matinee.ranking.live_trends import LiveTrends
from matinee.ranking.query import Reason, Strategy

CLOSE = 0.55  # the cosine from which one movie is plainly like another
RELATED, MAX_RELATED = 0.3, 5  # the same, for those that share a credit; and how many are tried
MAX_CITED = 3
MAX_LIKES = 500  # the user's latest, that may be cited
TRENDING, POPULAR = 30, 100  # the leading movies that are called so, or a tenth of all if fewer
MIN_VIEWERS, MIN_RECENT = 5, 2  # behind popularity or a shared taste; and likes behind a trend
HIGH = 4.0  # stars

FOR_VARIETY, FOR_THE_GROUP = Reason("for variety"), Reason("for watching together")
_DEEDS: dict[int, str] = {
    Evidence.CLICKED: "looked at {title}",
    Evidence.SAVED: "saved {title}",
    Evidence.WATCHED: "watched {title}",
    Evidence.STOPPED: "started {title}",
    Evidence.PLAYED: "watched {title}",
    Evidence.THUMBED: "liked {title}",
    Evidence.RATED: "rated {title} {rating:g}",
}


class Explainer:
    """For one call. A group's list has no `user`, so that it reveals nobody's history."""

    def __init__(
        self,
        model: Model,
        catalog: Catalog,
        trends: LiveTrends,
        user: UserContext | None,
        wanted: Filter,
        like: int | None = None,
    ) -> None:
        """`like` is the movie that the list is meant to be near."""
        self._model, self._catalog, self._trends = model, catalog, trends
        self._group, self._user = user is None, (user := user or UNKNOWN)
        # A children's list must not name a horror film, even as a reason.
        barred = wanted._replace(movie_ids=(), genres=(), min_year=0, max_year=0)
        citable = filters.allowed(catalog, barred)
        self._subject = like if like is not None and citable[like] else None
        liked = user.stars >= np.float32(model.trends.liked_from)
        self._likes = np.flatnonzero(liked & citable[user.movies])[-MAX_LIKES:]  # by place

    def __call__(self, strategy: Strategy, movie: int) -> Reason:
        """The first that is true, of those that the strategy goes by."""
        tried: list[Callable[[int], Reason | None]]
        if strategy is Strategy.POPULAR:
            tried = [self._popular]
        elif strategy is Strategy.TRENDING:
            tried = [self._trending, self._popular]
        elif self._group:
            tried = [self._trending, self._highly_rated, self._popular, lambda _: FOR_THE_GROUP]
        elif strategy is Strategy.USER_CF:
            tried = [self._voted, self._popular]
        elif not len(self._user.movies):
            tried = [self._profile, self._popular]
        else:
            tried = [self._interest, self._like, self._trending, self._endorsed]
            tried += [self._highly_rated, self._popular, self._whole_history]
        found = (each(movie) for each in (self._near_subject, *tried))
        return next(filter(None, found), Reason("more to explore"))

    def new(self, movie: int) -> Reason:
        like = self._like(movie)
        return like._replace(text=f"new, and {like.text}") if like else Reason("new")

    def _near_subject(self, movie: int) -> Reason | None:
        if (subject := self._subject) is None:
            return None
        one, other = normalize(self._model.item_embeddings[np.array([movie, subject])])
        if reason := self._credits.shared(movie, [subject] if one @ other >= RELATED else []):
            return reason
        if one @ other >= CLOSE and self._share_a_genre(movie, subject):
            return Reason(f"like {self._catalog[subject].title}", (subject,))
        return None

    def _share_a_genre(self, movie: int, other: int) -> bool:
        """Movies that came out together are watched together, however unlike they are."""
        own, theirs = self._catalog[movie].genres, self._catalog[other].genres
        return not own or not theirs or not set(own).isdisjoint(theirs)

    def _interest(self, movie: int) -> Reason | None:
        user = self._user
        found = user.evidence[(user.movies == movie) & (user.evidence < Evidence.WATCHED.value)]
        return Reason(f"you {_DEEDS[found.item()].format(title='it')}") if len(found) else None

    def _like(self, movie: int) -> Reason | None:
        user, cosines = self._user, self._liked @ normalize(self._model.item_embeddings[movie])
        cosines[user.movies[self._likes] == movie] = -1
        nearest = np.argsort(-cosines)[:MAX_RELATED]
        related, close = (self._likes[nearest[cosines[nearest] >= low]] for low in (RELATED, CLOSE))
        if reason := self._credits.shared(movie, user.movies[related].tolist()):
            return reason
        for place in close.tolist():
            if self._share_a_genre(movie, other := user.movies.item(place)):
                deed = _DEEDS[user.evidence.item(place)]
                cited = user.movies[close[close.tolist().index(place) :][:MAX_CITED]]
                text = deed.format(title=self._catalog[other].title, rating=user.values[place])
                return Reason(f"because you {text}", tuple(cited.tolist()))
        return None

    def _trending(self, movie: int) -> Reason | None:
        trends = self._trends
        if trends.timed and movie in trends.leaders(self._leading(TRENDING)):
            return Reason("trending") if trends.counts[Pace.PUBLIC, movie] >= MIN_RECENT else None
        return None

    def _popular(self, movie: int) -> Reason | None:
        stats = self._model.item_stats
        leads = movie in stats.by_count[: self._leading(POPULAR)]
        return Reason("popular") if leads and stats.counts[movie] >= MIN_VIEWERS else None

    def _highly_rated(self, movie: int) -> Reason | None:
        stats = self._model.item_stats
        high = stats.trusted[movie] and stats.mean_stars[movie] >= HIGH
        return Reason("highly rated") if high and self._model.predicts_ratings else None

    def _endorsed(self, movie: int) -> Reason | None:
        return self._voted(movie, MIN_VIEWERS)

    def _voted(self, movie: int, least: int = 1) -> Reason | None:
        fans, raters = self._model.user_cf.count_votes(self._voters, movie)
        rated = self._model.predicts_ratings and (fans or least > 1)
        verb, count = ("liked", fans) if rated else ("watched", raters)
        if count < least:
            return None
        # Neighbours are matched on what they watched, which says little if it was all hated.
        who = "with your taste" if self._user.stars.max() > DISLIKED else "who saw what you saw"
        return Reason(f"{verb} by {count} viewer{'s' * (count > 1)} {who}")

    def _whole_history(self, _movie: int) -> Reason | None:
        return Reason("fits your history as a whole") if len(self._likes) > 1 else None

    def _profile(self, movie: int) -> Reason | None:
        profile = self._user.profile
        favorites = {genre.casefold() for genre in profile.genres}
        if shared := [g for g in self._catalog[movie].genres if g.casefold() in favorites]:
            return Reason(f"because you like {shared[0]}")
        described = (
            any(self._model.towers.traits(profile)) and self._model.item_stats.trusted[movie]
        )
        return Reason("popular with viewers like you") if described else None

    def _leading(self, most: int) -> int:
        return min(most, max(len(self._catalog) // 10, 10))

    @cached_property
    def _liked(self) -> Floats:
        return normalize(self._model.item_embeddings[self._user.movies[self._likes]])

    @cached_property
    def _credits(self) -> Credits:
        return Credits(self._catalog)

    @cached_property
    def _voters(self) -> Rows:
        return self._model.user_cf.neighbors(self._user)[0]
