"""From a request's fields to the `Recommender`'s own terms."""

from collections.abc import Sequence, Sized

from google.protobuf.timestamp_pb2 import Timestamp

from matinee.index.catalog import Filter
from matinee.index.errors import InvalidRequestError
from matinee.index.events import Listing, Rating
from matinee.index.recommender import NO_FILTER, Query
from matinee.index.strategies import Strategy
from matinee.index.viewer import Profile
from matinee.v1 import recommender_pb2 as pb

MOST_MOVIES = 10_000  # in a history, or asked about in one call
MOST_BATCHED, MOST_BATCHED_MOVIES = 1000, 20_000
LONGEST_QUERY = 500

_STRATEGIES = {strategy.value: strategy for strategy in Strategy}
_SECONDS = range(-62_135_596_800, 253_402_300_800)  # the years 1 to 9999, as Timestamp allows


def at_most(limit: int, name: str, value: Sized) -> None:
    if len(value) > limit:
        raise InvalidRequestError(f"{name} is {len(value):,} long, and the limit is {limit:,}")


def query(request: pb.RecommendRequest) -> Query:
    has = request.HasField
    return Query(
        request.user_id,
        request.count,
        filter_(request),
        strategy(request.strategy),
        ratings("history", request.history) if request.history else (),
        _profile(request.profile) if has("profile") else None,
        _seconds(request.as_of_time) if has("as_of_time") else None,
        request.diversity,
        request.explain,
        request.page_token,
    )


def filter_(request: pb.RecommendRequest | pb.SimilarItemsRequest) -> Filter:
    if not request.HasField("filter"):
        return NO_FILTER
    wanted = request.filter
    return Filter(
        wanted.movie_ids,
        wanted.exclude_movie_ids,
        tuple(wanted.genres[:]),
        tuple(wanted.exclude_genres[:]),
        wanted.min_year,
        wanted.max_year,
        wanted.include_seen,
    )


def strategy(number: int) -> Strategy:
    if number not in _STRATEGIES:
        raise InvalidRequestError(f"unknown strategy {number}")
    return _STRATEGIES[number]


def ratings(name: str, given: Sequence[pb.Rating]) -> list[Rating]:
    at_most(MOST_MOVIES, name, given)
    return [
        Rating(
            each.movie_id,
            each.rating if each.HasField("rating") else None,
            _seconds(each.time) if each.HasField("time") else None,
        )
        for each in given
    ]


def listings(movies: Sequence[pb.Movie]) -> list[Listing]:
    at_most(MOST_MOVIES, "movies", movies)
    return [Listing(each.movie_id, each.title, each.year, tuple(each.genres)) for each in movies]


def _profile(given: pb.Profile) -> Profile | None:
    profile = Profile(given.gender, given.age, given.occupation, tuple(given.genres))
    return profile if any(profile) else None


def _seconds(time: Timestamp) -> float:
    if time.seconds not in _SECONDS or not 0 <= time.nanos < 10**9:
        raise InvalidRequestError(f"{time.seconds} s and {time.nanos} ns is not a valid time")
    return time.seconds + time.nanos / 1e9
