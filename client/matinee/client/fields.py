"""Plain Python values, turned into the fields of a request."""

import operator
import uuid
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from numbers import Real
from typing import Any, Literal, Required, SupportsIndex, TypeAlias, TypedDict, get_args

from google.protobuf.timestamp_pb2 import Timestamp

from matinee.client.errors import InvalidArgumentError
from matinee.v1 import recommender_pb2 as pb

Id: TypeAlias = str | SupportsIndex
Ids: TypeAlias = Id | Iterable[Id]
Names: TypeAlias = str | Iterable[str]
Values: TypeAlias = str | float | Iterable[str | float]
Entry: TypeAlias = Id | tuple[Id, float | None] | tuple[Id, float | None, datetime] | pb.Rating
History: TypeAlias = Id | Iterable[Entry] | Mapping[Id, float | None]
StrategyName: TypeAlias = Literal[
    "default", "neural", "user-cf", "popular", "trending", "newest", "continue"
]
KindName: TypeAlias = Literal[
    "impression", "click", "save", "play", "like", "dislike", "rate", "remove"
]
Strategy: TypeAlias = "str | pb.Strategy.ValueType"

_STRATEGIES: dict[str, "pb.Strategy.ValueType"] = {
    "default": pb.STRATEGY_UNSPECIFIED,
    "neural": pb.STRATEGY_NEURAL,
    "user-cf": pb.STRATEGY_USER_CF,
    "popular": pb.STRATEGY_POPULAR,
    "trending": pb.STRATEGY_TRENDING,
    "newest": pb.STRATEGY_NEWEST,
    "continue": pb.STRATEGY_CONTINUE,
}
_KINDS = {name: pb.EventKind.Value(f"EVENT_KIND_{name.upper()}") for name in get_args(KindName)}


class ProfileFields(TypedDict, total=False):
    gender: str
    age: int
    occupation: str
    genres: Names


class MovieFields(TypedDict, total=False):
    movie_id: Required[Id]
    title: str
    year: int
    genres: Names
    attributes: Mapping[str, str | float | Iterable[str] | None]
    available_from_time: datetime | None
    available_until_time: datetime | None


class ConditionFields(TypedDict, total=False):
    attribute: Required[str]
    any_of: Values
    none_of: Values
    min: float | None
    max: float | None


Condition: TypeAlias = pb.Condition | ConditionFields
Conditions: TypeAlias = Condition | Iterable[Condition]


class FilterFields(TypedDict, total=False):
    movie_ids: Ids | None
    exclude_movie_ids: Ids
    genres: Names
    exclude_genres: Names
    min_year: int | None
    max_year: int | None
    conditions: Conditions


class PromotionFields(FilterFields, total=False):
    position: Required[int]


Promotion: TypeAlias = pb.Promotion | PromotionFields


class RecommendFields(FilterFields, total=False):
    strategy: Strategy
    include_seen: bool
    attributes: Names
    history: History
    profile: pb.Profile | ProfileFields | None
    as_of_time: datetime | None
    diversity: float
    explain: bool
    page_token: str
    skip_trials: bool
    like_movie_id: Id
    promotions: Promotion | Iterable[Promotion]
    with_user_ids: Ids
    skip_experiment: bool


class EventFields(TypedDict, total=False):
    user_id: Required[Id]
    movie_id: Required[Id]
    kind: Required["str | pb.EventKind.ValueType"]
    rating: float | None
    progress: float | None
    amount: float | None
    time: datetime | None
    undated: bool
    recommendation_id: str


Listing: TypeAlias = pb.Movie | MovieFields | Id
Event: TypeAlias = pb.Event | EventFields


def listed(values: object) -> Iterable[Any]:
    """A lone value stands for a list of one, so that "196" is never read as three ids."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [values]
    return values


def _records(given: object) -> Iterable[Any]:
    """For a list of messages, any of which may be a dict of its fields."""
    return [given] if isinstance(given, dict) else listed(given)


def id_(value: Id) -> str:
    # Not plain `str`, which would pass off None or 196.0 as some unknown user.
    return value if isinstance(value, str) else str(operator.index(value))


def ids(values: Ids) -> list[str]:
    return [id_(value) for value in listed(values)]


def strategy(value: Strategy) -> "pb.Strategy.ValueType":
    if not isinstance(value, str):
        return value
    name = value.lower().replace("_", "-")
    if name not in _STRATEGIES:
        raise InvalidArgumentError(f"Unknown strategy {value!r}: use {', '.join(_STRATEGIES)}")
    return _STRATEGIES[name]


def timestamp(time: datetime | None) -> Timestamp | None:
    if time is None:
        return None
    if not isinstance(time, datetime):
        raise TypeError(f"a time must be a datetime, not {type(time).__name__}")
    stamp = Timestamp()
    # A naive time is local, as in `datetime.now()`; protobuf alone would read it as UTC.
    stamp.FromDatetime(time.astimezone(UTC))
    return stamp


def profile(value: pb.Profile | ProfileFields | None) -> pb.Profile | None:
    if value is None or isinstance(value, pb.Profile):
        return value
    given: dict[str, Any] = {**value, "genres": listed(value.get("genres", ()))}
    return pb.Profile(**given)


def ratings(history: History) -> list[pb.Rating]:
    events = history.items() if isinstance(history, Mapping) else listed(history)
    return [_rating(event) for event in events]


def _rating(event: Entry) -> pb.Rating:
    match event:
        case pb.Rating():
            return event
        case (movie_id, rating):
            return pb.Rating(movie_id=id_(movie_id), rating=rating)
        case (movie_id, rating, time):
            return pb.Rating(movie_id=id_(movie_id), rating=rating, time=timestamp(time))
        case _:
            return pb.Rating(movie_id=id_(event))


def events(given: Event | Iterable[Event]) -> list[pb.Event]:
    return [_event(each) for each in _records(given)]


def _event(event: Event) -> pb.Event:
    if isinstance(event, pb.Event):
        return event
    given: dict[str, Any] = {**event, "time": timestamp(event.get("time"))}
    given |= {name: id_(given[name]) for name in ("user_id", "movie_id") if name in given}
    if isinstance(kind := given.get("kind"), str):
        given["kind"] = _KINDS.get(kind.lower().removeprefix("event_kind_"))
        if given["kind"] is None:
            raise InvalidArgumentError(f"Unknown kind {kind!r}: use {', '.join(_KINDS)}")
    return pb.Event(**given)


def movies(listings: Listing | Iterable[Listing]) -> list[pb.Movie]:
    return [_movie(each) for each in _records(listings)]


def _movie(listing: Listing) -> pb.Movie:
    if isinstance(listing, pb.Movie):
        return listing
    given: dict[str, Any] = {**listing} if isinstance(listing, dict) else {"movie_id": listing}
    given |= {"movie_id": id_(given["movie_id"]), "genres": listed(given.get("genres", ()))}
    for name in ("available_from_time", "available_until_time"):
        given[name] = timestamp(given.get(name))
    attributes = given.pop("attributes", None) or {}
    movie = pb.Movie(**given)
    for name, value in attributes.items():
        movie.attributes[name] = _attribute(value)
    return movie


def _attribute(value: Any) -> Any:  # noqa: ANN401
    """Struct takes none of NumPy's types, and no set. The server refuses what it cannot hold."""
    if isinstance(value, Real) and not isinstance(value, bool):
        return float(value)
    return list(value) if listed(value) is value and not isinstance(value, Mapping) else value


def _condition(condition: Condition) -> pb.Condition:
    if isinstance(condition, pb.Condition):
        return condition
    given: dict[str, Any] = {**condition}
    for name in given.keys() & {"any_of", "none_of"}:
        given[name] = [str(v) if isinstance(v, float) else id_(v) for v in listed(given[name])]
    if (
        given.get("any_of") == []
    ):  # On the wire, it would be lost beside the condition's other parts.
        raise InvalidArgumentError(
            f"The condition on {given.get('attribute')!r} has an empty any_of"
        )
    return pb.Condition(**given)


def promotions(given: Promotion | Iterable[Promotion]) -> list[pb.Promotion]:
    return [_promotion(each) for each in _records(given)]


def _promotion(promotion: Promotion) -> pb.Promotion:
    if isinstance(promotion, pb.Promotion):
        return promotion
    given: dict[str, Any] = {**promotion}
    return pb.Promotion(position=given.pop("position", 0), filter=filter_(**given))


def request_id(given: str) -> str:
    """Every write has one, so that a retry, ours or gRPC's, counts once."""
    return given or uuid.uuid4().hex


def filter_(
    *,
    movie_ids: Ids | None = None,
    exclude_movie_ids: Ids = (),
    genres: Names = (),
    exclude_genres: Names = (),
    min_year: int | None = None,
    max_year: int | None = None,
    conditions: Conditions = (),
    include_seen: bool = False,
) -> pb.Filter | None:
    wanted = pb.Filter(
        # On the wire an empty list allows every movie, but a caller who ranks an empty list
        # wants none. No movie has the empty id.
        movie_ids=None if movie_ids is None else ids(movie_ids) or [""],
        exclude_movie_ids=ids(exclude_movie_ids),
        genres=listed(genres),
        exclude_genres=listed(exclude_genres),
        min_year=min_year or 0,
        max_year=max_year or 0,
        include_seen=include_seen,
        conditions=map(_condition, _records(conditions)),
    )
    return wanted if wanted.ByteSize() else None
