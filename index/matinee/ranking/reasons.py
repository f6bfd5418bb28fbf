"""Why a movie is in a list, in terms that its viewer could check."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np

from matinee.core import filters
from matinee.core.aggregation import Evidence
from matinee.core.arrays import Floats, Mask, Offsets, Rows
from matinee.core.catalog import Catalog
from matinee.core.compiled import compiled
from matinee.core.filters import NO_FILTER, Filter
from matinee.core.scale import DISLIKED, LIKED
from matinee.core.user import UNKNOWN, UserContext
from matinee.models.model import Model
from matinee.models.trends import Pace
from matinee.ranking.credits import credits_of
from matinee.ranking.diversity import row_product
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
_LIKING_VOTE, _WATCHED = np.log(np.float32(LIKED)), np.uint8(Evidence.WATCHED)
_PLACES, _MOVIES = 2, 2 + MAX_RELATED  # where those start in a row of `_nearest`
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
    """For one page. A group's list has no `user`, so that it reveals nobody's history."""

    def __init__(
        self,
        model: Model,
        catalog: Catalog,
        trends: LiveTrends,
        user: UserContext | None,
        wanted: Filter,
        page: Rows,
        like: int | None = None,
    ) -> None:
        """`page` has every movie that will be asked about, and `like` is what it is to be near."""
        self._model, self._catalog, self._trends = model, catalog, trends
        self._group, self._user = user is None, user or UNKNOWN
        self._page, self._credits = page.astype(np.int32), credits_of(catalog)
        if wanted is not NO_FILTER:
            # A children's list must not name a horror film, even as a reason.
            wanted = wanted._replace(movie_ids=(), genres=(), min_year=0, max_year=0)
        self._citable = filters.allowed(catalog, wanted)
        self._subject = like if like is not None and self._citable[like] else None

    def __call__(self, strategy: Strategy, movie: int) -> Reason:
        """The first that is true, of those that the strategy goes by."""
        if self._subject is not None and (reason := self._near_subject(self._subject, movie)):
            return reason
        for each in _tried(strategy, self._group, len(self._user.movies) > 0):
            if reason := each(self, movie):
                return reason
        return Reason("more to explore")

    def new(self, movie: int) -> Reason:
        like = self._like(movie)
        return like._replace(text=f"new, and {like.text}") if like else Reason("new")

    def _near_subject(self, subject: int, movie: int) -> Reason | None:
        related, close = self._near_to_subject[movie][:2]
        if reason := self._credits.shared(movie, [subject] * related):
            return reason
        if close and self._credits.share_a_genre(movie, subject):
            return Reason(f"like {self._credits.details[subject].title}", (subject,))
        return None

    def _interest(self, movie: int) -> Reason | None:
        evidence = self._unseen.get(movie)
        return None if evidence is None else Reason(f"you {_DEEDS[evidence].format(title='it')}")

    def _like(self, movie: int) -> Reason | None:
        user, credited = self._user, self._credits
        found = self._near_to_likes[movie]
        related, close, others = found[0], found[1], found[_MOVIES:]
        if reason := credited.shared(movie, others[:related]):
            return reason
        for number in range(close):
            if credited.share_a_genre(movie, others[number]):
                place, title = found[_PLACES + number], credited.details[others[number]].title
                deed = _DEEDS[user.evidence.item(place)]
                text = deed.format(title=title, rating=user.values.item(place))
                return Reason(f"because you {text}", tuple(others[number:close][:MAX_CITED]))
        return None

    def _trending(self, movie: int) -> Reason | None:
        leads = movie in self._trend_leaders
        recent = leads and self._trends.counts.item(Pace.PUBLIC, movie) >= MIN_RECENT
        return Reason("trending") if recent else None

    def _popular(self, movie: int) -> Reason | None:
        leads = movie in self._most_seen and self._model.item_stats.counts[movie] >= MIN_VIEWERS
        return Reason("popular") if leads else None

    def _highly_rated(self, movie: int) -> Reason | None:
        stats = self._model.item_stats
        high = stats.trusted[movie] and stats.mean_stars[movie] >= HIGH
        return Reason("highly rated") if high and self._model.predicts_ratings else None

    def _endorsed(self, movie: int) -> Reason | None:
        return self._voted(movie, MIN_VIEWERS)

    def _voted(self, movie: int, least: int = 1) -> Reason | None:
        fans, raters = self._votes[movie]
        rated = self._model.predicts_ratings and (fans or least > 1)
        verb, count = ("liked", fans) if rated else ("watched", raters)
        if count < least:
            return None
        # Neighbours are matched on what they watched, which says little if it was all hated.
        who = "with your taste" if self._likes_any else "who saw what you saw"
        return Reason(f"{verb} by {count} viewer{'s' * (count > 1)} {who}")

    def _whole_history(self, _movie: int) -> Reason | None:
        return Reason("fits your history as a whole") if len(self._likes) > 1 else None

    def _profile(self, movie: int) -> Reason | None:
        profile = self._user.profile
        favorites = {genre.casefold() for genre in profile.genres}
        if shared := [g for g in self._credits.details[movie].genres if g.casefold() in favorites]:
            return Reason(f"because you like {shared[0]}")
        described = (
            any(self._model.towers.traits(profile)) and self._model.item_stats.trusted[movie]
        )
        return Reason("popular with viewers like you") if described else None

    def _leading(self, most: int) -> int:
        return min(most, max(len(self._catalog) // 10, 10))

    def _near(self, movies: Rows, places: Rows) -> dict[int, list[int]]:
        """What `_nearest` finds for each of the page's movies, among those `places` in `movies`."""
        both = np.concatenate((self._page, movies.take(places)))
        found = _nearest(both, self._model.item_embeddings[both], places)
        return dict(zip(self._page.tolist(), found.tolist(), strict=True))

    @cached_property
    def _near_to_likes(self) -> dict[int, list[int]]:
        return self._near(self._user.movies, self._likes)

    @cached_property
    def _near_to_subject(self) -> dict[int, list[int]]:
        return self._near(np.array([self._subject], np.int32), np.arange(1))

    @cached_property
    def _likes(self) -> Rows:
        """The places in their history of those that may be cited."""
        user = self._user
        liked: Mask = user.stars >= np.float32(self._model.trends.liked_from)
        return (liked & self._citable.take(user.movies)).nonzero()[0][-MAX_LIKES:]

    @cached_property
    def _likes_any(self) -> bool:
        return bool(self._user.stars.max() > DISLIKED)

    @cached_property
    def _unseen(self) -> dict[int, int]:
        """The evidence for each movie that they only clicked on or saved."""
        user = self._user
        places = (user.evidence < _WATCHED).nonzero()[0].tolist()
        return {user.movies.item(place): user.evidence.item(place) for place in places}

    @cached_property
    def _trend_leaders(self) -> list[int]:
        trends = self._trends
        return trends.leaders(self._leading(TRENDING)).tolist() if trends.timed else []

    @cached_property
    def _most_seen(self) -> list[int]:
        return self._model.item_stats.by_count[: self._leading(POPULAR)].tolist()  # type: ignore[no-any-return]

    @cached_property
    def _votes(self) -> dict[int, list[int]]:
        user_cf, page = self._model.user_cf, self._page
        votes, voters = user_cf.votes, user_cf.neighbors(self._user)[0].copy()
        counts = _count_votes(votes.starts, votes.targets, votes.weights, voters, page)
        return dict(zip(page.tolist(), counts.tolist(), strict=True))


@cache
def _tried(
    strategy: Strategy, group: bool, history: bool
) -> list[Callable[[Explainer, int], Reason | None]]:
    own = Explainer
    if strategy is Strategy.POPULAR:
        return [own._popular]
    if strategy is Strategy.TRENDING:
        return [own._trending, own._popular]
    if group:
        return [own._trending, own._highly_rated, own._popular, lambda *_: FOR_THE_GROUP]
    if strategy is Strategy.USER_CF:
        return [own._voted, own._popular]
    if not history:
        return [own._profile, own._popular]
    personal = [own._interest, own._like, own._trending, own._endorsed]
    return [*personal, own._highly_rated, own._popular, own._whole_history]


@compiled(fastmath=True, nogil=True)
def _nearest(movies: Rows, vectors: Floats, places: Rows) -> Rows:
    """`movies` are a page's, and then one for each of `places`.

    Gives a row for each of the page's: how many of those others are related to it, how many are
    close, and then their places and their movies, nearest first.
    """
    size, lengths = len(movies) - len(places), np.empty(len(movies), np.float32)
    found = np.zeros((size, _MOVIES + MAX_RELATED), np.int64)
    cosines = np.empty(len(places), np.float32)
    for one in range(len(movies)):
        lengths[one] = max(np.sqrt(row_product(vectors, one, one)), 1e-12)
    for one in range(size):
        for other in range(size, len(movies)):
            cosine = row_product(vectors, one, other) / (lengths[one] * lengths[other])
            cosines[other - size] = -1 if movies[other] == movies[one] else cosine
        for rank in range(min(MAX_RELATED, len(places))):
            best = cosines.argmax()
            if cosines[best] < RELATED:
                break
            found[one, 0] += 1
            found[one, 1] += cosines[best] >= CLOSE
            found[one, _PLACES + rank] = places[best]
            found[one, _MOVIES + rank], cosines[best] = movies[size + best], -1
    return found


@compiled(nogil=True)
def _count_votes(starts: Offsets, movies: Rows, votes: Floats, voters: Rows, page: Rows) -> Rows:
    """For each of `page`: how many of the voters liked it, and how many voted for it at all."""
    last, counts = page.max() + 1, np.zeros((len(page) + 1, 2), np.int64)
    slots = np.zeros(last + 1, np.int16)
    for place, movie in enumerate(page):
        slots[movie] = place + 1
    for voter in voters:
        for entry in range(starts[voter], starts[voter + 1]):
            slot = slots[np.uint32(min(movies[np.uint64(entry)], last))]
            if slot:
                counts[slot, 0] += votes[entry] >= _LIKING_VOTE
                counts[slot, 1] += votes[entry] > 0
    return counts[1:]
