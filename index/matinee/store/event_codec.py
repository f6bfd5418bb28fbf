"""Writes as the log holds them: a kind, and a JSON object. docs/store.md states this schema.

A kind may gain a field only if an earlier release can safely ignore it. Any other change is a new
kind, which an earlier release skips. The structs here are the schema, so never rename a field.
"""

import math
from functools import lru_cache
from typing import Annotated, Any, NamedTuple, get_args

import msgspec
from msgspec import Meta

from matinee.core.events import TIMES, Event, Kind, dated
from matinee.core.movies import Listing, Value
from matinee.core.scale import Scale
from matinee.core.user import Profile
from matinee.core.writes import (
    Activity,
    Erasure,
    Impressions,
    Merge,
    MovieChanges,
    ProfileChange,
    Write,
)
from matinee.store import format1

EVENTS, HISTORY, FEEDBACK = "events", "history", "feedback"  # each is an `Activity`
PROFILE, MERGE, ERASURE, MOVIES = "profile", "merge", "erasure", "movies"
SHOWN = "shown"

type _Time = Annotated[float, Meta(ge=TIMES[0], le=TIMES[1])]
type _Number = Annotated[float, Meta(ge=-3.4e38, le=3.4e38)]  # so that it fits a float32
_NAMES = {
    Kind.CLICK: "click",
    Kind.SAVE: "save",
    Kind.PLAY: "play",
    Kind.AMOUNT: "amount",
    Kind.LIKE: "like",
    Kind.DISLIKE: "dislike",
    Kind.RATE: "rate",
    Kind.REMOVE: "remove",
}
_KINDS = {name: kind for kind, name in _NAMES.items()}
_RATE = Kind.RATE  # Looking it up, or making each row's scale anew, shows in a replay.
_scale = lru_cache(16)(Scale)


class _Fields(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, gc=False):
    pass


class _Scale(_Fields):
    low: _Number
    high: _Number


class _Event(_Fields):
    movie_id: str
    kind: str
    time: _Time | None  # None: unknown
    value: _Number | None = None


class _Events(_Fields):
    user_id: str
    events: list[_Event]
    scale: _Scale
    time: _Time


class _Rating(_Fields):
    movie_id: str
    rating: _Number | None
    time: _Time | None  # None: when it was received


class _Feedback(_Fields):
    user_id: str
    ratings: list[_Rating]
    removed_movie_ids: list[str]
    scale: _Scale
    time: _Time


class _Profile(_Fields):
    user_id: str
    gender: str
    age: Annotated[int, Meta(ge=0, lt=2**31)]
    occupation: str
    genres: tuple[str, ...]


class _Merge(_Fields):
    user_id: str
    merged_user_id: str
    time: _Time


class _Erasure(_Fields):
    tombstone: str
    time: _Time | None = None


class _Listing(_Fields):
    movie_id: str
    title: str
    year: Annotated[int, Meta(ge=0, le=9999)]
    genres: tuple[str, ...]
    attributes: dict[str, Value] = {}
    available_from: _Time | None = None
    available_until: _Time | None = None


class _Movies(_Fields):
    movies: list[_Listing]
    withdrawn_movie_ids: list[str]
    synced: bool = False
    time: _Time | None = None


class _Bucket(_Fields):
    movie_id: str
    bucket: Annotated[int, Meta(ge=0)]


class _Shown(_Fields):
    buckets: list[_Bucket]


_SCHEMAS: dict[str, type[_Fields]] = {
    EVENTS: _Events,
    HISTORY: _Events,
    FEEDBACK: _Feedback,
    PROFILE: _Profile,
    MERGE: _Merge,
    ERASURE: _Erasure,
    MOVIES: _Movies,
    SHOWN: _Shown,
}
_DECODERS = {kind: msgspec.json.Decoder(schema).decode for kind, schema in _SCHEMAS.items()}


class Decoded(NamedTuple):
    write: Write | None  # as much as this release understands
    whole: bool  # that is all there is to it


def encode(write: Write) -> tuple[str, str]:
    """Its kind and its body."""
    fields: _Fields
    match write:
        case Activity(user_id, events, scale, time):
            entries = [  # JSON has no NaN, so an unknown time is written as null.
                _Event(movie_id, _NAMES[what], when, None if math.isnan(value) else value)
                for movie_id, what, value, when in events
            ]
            kind, fields = EVENTS, _Events(user_id, entries, _Scale(*scale), time)
        case ProfileChange(user_id, profile):
            kind, fields = PROFILE, _Profile(user_id, *profile)
        case Merge():
            kind, fields = MERGE, _Merge(*write)
        case Erasure():
            kind, fields = ERASURE, _Erasure(*write)
        case Impressions(buckets):
            kind, fields = SHOWN, _Shown([_Bucket(*each) for each in buckets])
        case MovieChanges(listed, withdrawn, synced, received):
            movies = [
                _Listing(
                    *each[:4],
                    dict(each.attributes),
                    *(None if math.isinf(end) else end for end in each.window),
                )
                for each in listed
            ]
            kind, fields = MOVIES, _Movies(movies, withdrawn, synced, received)
    return kind, msgspec.json.encode(fields).decode()


def decode(kind: str, subject: str | None, body: str) -> Decoded:
    """Never fails, so that no write can hold up those behind it."""
    try:
        try:
            return Decoded(_write(_DECODERS[kind](body)), True)
        except msgspec.ValidationError:
            fields = msgspec.json.decode(body)
        if isinstance(fields, list):
            fields = format1.name_fields(kind, fields)
        known = _known(fields, _SCHEMAS[kind])
        return Decoded(_write(msgspec.convert(known, _SCHEMAS[kind])), whole=known == fields)
    except msgspec.DecodeError, ValueError, LookupError, TypeError, RecursionError:
        # Whatever else an erasure may come to say, its row names the user.
        return Decoded(Erasure(subject) if kind == ERASURE and subject else None, whole=False)


def _known(value: Any, schema: Any) -> Any:  # noqa: ANN401
    """Without the fields that the schema lacks."""
    if isinstance(value, list) and get_args(schema):
        return [_known(each, get_args(schema)[0]) for each in value]
    if isinstance(value, dict) and hasattr(schema, "__struct_fields__"):
        types = schema.__annotations__
        return {name: _known(each, types[name]) for name, each in value.items() if name in types}
    return value


def _write(fields: Any) -> Write:  # noqa: ANN401
    if isinstance(fields, _Events):  # nearly every row, so it goes first
        events = [
            Event(
                each.movie_id,
                _KINDS[each.kind],
                math.nan if each.value is None else each.value,
                math.nan if each.time is None else each.time,
            )
            for each in fields.events
        ]
        return _activity(fields, events)
    match fields:
        case _Feedback():
            events = [
                Event.rating(each.movie_id, each.rating, each.time) for each in fields.ratings
            ]
            events += [Event(movie_id, Kind.REMOVE) for movie_id in fields.removed_movie_ids]
            return _activity(fields, dated(events, fields.time))
        case _Profile(user_id, gender, age, occupation, genres):
            return ProfileChange(user_id, Profile(gender, age, occupation, genres))
        case _Merge(user_id, merged_user_id, time):
            return Merge(user_id, merged_user_id, time)
        case _Erasure(digest, when):
            return Erasure(digest, when)
        case _Shown(buckets):
            return Impressions([(each.movie_id, each.bucket) for each in buckets])
    return MovieChanges(
        list(map(_listing, fields.movies)), fields.withdrawn_movie_ids, fields.synced, fields.time
    )


def _listing(fields: _Listing) -> Listing:
    start, end = fields.available_from, fields.available_until
    window = -math.inf if start is None else start, math.inf if end is None else end
    return Listing(
        fields.movie_id, fields.title, fields.year, fields.genres, fields.attributes, window
    )


def _activity(fields: _Events | _Feedback, events: list[Event]) -> Activity:
    low, high = scale = _scale(fields.scale.low, fields.scale.high)
    for _, kind, value, _ in events:
        if not low <= value <= high if kind is _RATE else value < 0:
            raise ValueError(value)
    return Activity(fields.user_id, events, scale, fields.time)
