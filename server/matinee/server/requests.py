"""From a request's fields to the `Recommender`'s own terms."""

import math
from collections.abc import Sequence, Sized
from functools import lru_cache

from matinee.core.attribute_index import Condition
from matinee.core.errors import InvalidRequestError
from matinee.core.events import Event, Kind
from matinee.core.filters import NO_FILTER, Filter
from matinee.core.movie_limits import MAX_ATTRIBUTES
from matinee.core.movies import Listing
from matinee.core.texts import MAX_ID_LENGTH, bounded
from matinee.core.user import Profile
from matinee.ranking.query import MAX_GROUP, Promotion, Query, Strategy, list_size
from matinee.server import movie_messages
from matinee.server.timestamps import seconds
from matinee.v1 import recommender_pb2 as pb

MAX_MOVIES = 10_000  # in a history, or asked about in one call
MAX_EVENTS = 10_000
MAX_GENRES, MAX_CONDITIONS, MAX_PROMOTIONS = 100, 32, 20
MAX_BATCHED, MAX_BATCHED_MOVIES = 1000, 20_000
MAX_QUERY_LENGTH = 500
MAX_REQUEST_BYTES = 4 * 2**20  # bytes in a request
MAX_CACHED = 500  # bytes in a filter that is worth keeping

type Listed = (
    pb.RecommendRequest | pb.SimilarItemsRequest | pb.UserFavoriteRequest | pb.SearchMoviesRequest
)
type Filtered = Listed | pb.GetMoviesRequest | pb.Promotion

_STRATEGIES = {strategy.value: strategy for strategy in Strategy}
_KINDS: dict[int, Kind] = {kind.value: kind for kind in Kind if kind is not Kind.AMOUNT}
_RATE, _WATCHED = Kind.RATE, (Kind.PLAY, math.nan)
_new = tuple.__new__  # several times as fast as calling a named tuple's class


def at_most(limit: int, name: str, value: Sized) -> None:
    if len(value) > limit:
        raise InvalidRequestError(f"{name} is {len(value):,} long, and the limit is {limit:,}")


def texts(name: str, values: Sequence[str], most: int = MAX_MOVIES) -> tuple[str, ...]:
    if not values:
        return ()
    at_most(most, name, values)
    entries = tuple(values[:])
    bounded(f"an entry of {name}", max(entries, key=len))
    return entries


def batch(entries: Sequence[pb.RecommendRequest]) -> Sequence[pb.RecommendRequest]:
    at_most(MAX_BATCHED, "requests", entries)
    entries = entries[:]  # Each pass over the field itself would wrap every entry anew.
    total = sum(list_size(max(each.count, 0)) for each in entries)
    if total > MAX_BATCHED_MOVIES:
        raise InvalidRequestError(
            f"the batch asks for {total:,} movies, and the limit is {MAX_BATCHED_MOVIES:,}"
        )
    return entries


def query(request: pb.RecommendRequest) -> Query:
    has = request.HasField
    return Query(
        bounded("user_id", request.user_id),
        request.count,
        filter_(request),
        strategy(request.strategy),
        ratings("history", request.history) if request.history else (),
        _overlay(request.profile) if has("profile") else None,
        seconds(request.as_of_time) if has("as_of_time") else None,
        request.diversity,
        request.explain,
        request.page_token,
        not request.skip_trials,
        bounded("like_movie_id", request.like_movie_id),
        _promotions(request.promotions) if request.promotions else (),
        texts("with_user_ids", others, MAX_GROUP - 1) if (others := request.with_user_ids) else (),
    )


def _promotions(given: Sequence[pb.Promotion]) -> list[Promotion]:
    at_most(MAX_PROMOTIONS, "promotions", given)
    return [Promotion(filter_(each), each.position) for each in given]


def filter_(request: Filtered) -> Filter:
    if not request.HasField("filter"):
        return NO_FILTER
    serialized = request.filter.SerializeToString()
    return _cached_filter(serialized) if len(serialized) <= MAX_CACHED else _filter(request.filter)


@lru_cache(maxsize=1024)
def _cached_filter(serialized: bytes) -> Filter:
    """A service sends the same few filters again and again."""
    return _filter(pb.Filter.FromString(serialized))


def _filter(wanted: pb.Filter) -> Filter:
    at_most(MAX_CONDITIONS, "conditions", wanted.conditions)
    return Filter(
        texts("movie_ids", wanted.movie_ids),
        texts("exclude_movie_ids", wanted.exclude_movie_ids),
        texts("genres", wanted.genres, MAX_GENRES),
        texts("exclude_genres", wanted.exclude_genres, MAX_GENRES),
        wanted.min_year,
        wanted.max_year,
        tuple(map(_condition, wanted.conditions)),
        wanted.include_seen,
    )


def _condition(given: pb.Condition) -> Condition:
    return Condition(
        bounded("attribute", given.attribute),
        texts("any_of", given.any_of),
        texts("none_of", given.none_of),
        given.min if given.HasField("min") else None,
        given.max if given.HasField("max") else None,
    )


def attributes(request: Listed) -> tuple[str, ...]:
    return texts("attributes", request.attributes, MAX_ATTRIBUTES)


def strategy(number: int) -> Strategy:
    if number not in _STRATEGIES:
        raise InvalidRequestError(f"unknown strategy {number}")
    return _STRATEGIES[number]


def ratings(name: str, given: Sequence[pb.Rating]) -> list[Event]:
    at_most(MAX_MOVIES, name, given)
    events = []
    for each in given[:]:
        movie_id, rating, timed = each.movie_id, each.rating, each.HasField("time")
        if len(movie_id) > MAX_ID_LENGTH:
            bounded("movie_id", movie_id)
        kind, value = (_RATE, rating) if rating or each.HasField("rating") else _WATCHED
        events.append(_new(Event, (movie_id, kind, value, seconds(each.time) if timed else None)))
    return events


def event(given: pb.Event) -> Event:
    has, value = given.HasField, math.nan
    if (kind := _KINDS.get(given.kind)) is None:
        raise InvalidRequestError(f"unknown kind {given.kind}" if given.kind else "kind is unset")
    if has("rating") != (kind is Kind.RATE):
        raise InvalidRequestError("EVENT_KIND_RATE needs a rating, and no other kind takes one")
    if kind is Kind.RATE:
        value = given.rating
    if (progress := has("progress")) | (amount := has("amount")):
        if kind is not Kind.PLAY or (progress and amount):
            raise InvalidRequestError("only EVENT_KIND_PLAY takes a progress, or else an amount")
        kind, value = (kind, given.progress) if progress else (Kind.AMOUNT, given.amount)
        if math.isnan(value):
            raise InvalidRequestError(f"the {'progress' if progress else 'amount'} is NaN")
    time = math.nan if given.undated else None
    if has("time"):
        if given.undated:
            raise InvalidRequestError("an undated event has no time")
        time = seconds(given.time)
    bounded("recommendation_id", given.recommendation_id)
    return Event(bounded("movie_id", given.movie_id), kind, value, time)


def listings(movies: Sequence[pb.Movie]) -> list[Listing]:
    at_most(MAX_MOVIES, "movies", movies)
    found = []
    for place, movie in enumerate(movies):
        try:
            found.append(movie_messages.listing(movie))
        except InvalidRequestError as error:
            raise InvalidRequestError(f"movies[{place}]: {error}") from None
    return found


def profile(given: pb.Profile) -> Profile:
    return Profile(
        bounded("gender", given.gender),
        given.age,
        bounded("occupation", given.occupation),
        texts("genres", given.genres, MAX_GENRES),
    )


def _overlay(given: pb.Profile) -> Profile | None:
    """An empty one changes nothing, so a stored list can still answer."""
    own = profile(given)
    return own if any(own) else None
