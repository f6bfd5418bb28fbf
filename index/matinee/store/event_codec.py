"""Events as the log holds them: a kind, and a JSON object. docs/store.md states this schema.

A kind may gain a field only if an earlier release can safely ignore it. Any other change is a new
kind, which an earlier release skips.
"""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from matinee.core.events import TIMES, Erasure, Event, Feedback, Listing, MovieChanges, Rating
from matinee.store import format1

ERASURE = "erasure"

_Check: TypeAlias = Callable[[Any], bool]
_SURROGATE = re.compile("[\ud800-\udfff]")
_FLOAT32 = 3.5e38


class Decoded(NamedTuple):
    event: Event | None  # as much as this release understands
    whole: bool  # that is all there is to it


def encode(event: Event) -> tuple[str, str]:
    """Its kind and its body."""
    fields: dict[str, object]
    match event:
        case Feedback(user_id, ratings, removed, (low, high), time):
            kind, fields = "feedback", {
                "user_id": user_id,
                "ratings": [
                    {"movie_id": each.movie_id, "rating": each.value, "time": each.time}
                    for each in ratings
                ],
                "removed_movie_ids": removed,
                "scale": {"low": low, "high": high},
                "time": time,
            }  # fmt: skip
        case MovieChanges(listed, withdrawn):
            kind, fields = "movies", {
                "movies": [
                    {"movie_id": movie_id, "title": title, "year": year, "genres": genres}
                    for movie_id, title, year, genres in listed
                ],
                "withdrawn_movie_ids": withdrawn,
            }  # fmt: skip
        case Erasure(digest):
            kind, fields = ERASURE, {"tombstone": digest}
    return kind, json.dumps(fields, separators=(",", ":"))


def decode(kind: str, subject: str | None, body: str) -> Decoded:
    """Never fails, so that no event can hold up those behind it."""
    reader = _Reader()
    try:
        fields = json.loads(body)
        if isinstance(fields, list):
            fields = format1.name_fields(kind, fields)
        return Decoded(reader.event(kind, fields), reader.whole)
    except (ValueError, LookupError, TypeError, RecursionError):
        # Whatever else an erasure may come to say, its row names the user.
        return Decoded(Erasure(subject) if kind == ERASURE and subject else None, whole=False)


def _text(value: object) -> bool:
    return isinstance(value, str) and not _SURROGATE.search(value)


def _texts(value: object) -> bool:
    return isinstance(value, list) and all(map(_text, value))


def _number(low: float = -_FLOAT32, high: float = _FLOAT32, *, null: bool = False) -> _Check:
    return lambda value: (
        null if value is None else type(value) in (int, float) and low <= value <= high
    )


def _year(value: object) -> bool:
    return type(value) is int and value in range(10_000)


def _nested(value: object) -> bool:
    return isinstance(value, list | dict)


_ANY_NUMBER, _TIME, _TIME_OR_NULL = _number(), _number(*TIMES), _number(*TIMES, null=True)


class _Reader:
    """For one event. Checks its values, and notes whether it has unknown fields."""

    whole = True

    def event(self, kind: str, fields: object) -> Event:
        match kind:
            case "feedback":
                user_id, ratings, removed, scale, time = self._take(
                    fields,
                    user_id=_text,
                    ratings=_nested,
                    removed_movie_ids=_texts,
                    scale=_nested,
                    time=_TIME,
                )
                low, high = self._take(scale, low=_ANY_NUMBER, high=_ANY_NUMBER)
                on_scale = _number(low, high, null=True)
                ratings = [
                    Rating(*self._take(each, movie_id=_text, rating=on_scale, time=_TIME_OR_NULL))
                    for each in ratings
                ]
                return Feedback(user_id, ratings, removed, (low, high), time)
            case "movies":
                movies, withdrawn = self._take(fields, movies=_nested, withdrawn_movie_ids=_texts)
                return MovieChanges([self._listing(each) for each in movies], withdrawn)
            case "erasure":
                return Erasure(*self._take(fields, tombstone=_text))
        raise LookupError(kind)

    def _listing(self, fields: object) -> Listing:
        movie_id, title, year, genres = self._take(
            fields, movie_id=_text, title=_text, year=_year, genres=_texts
        )
        return Listing(movie_id, title, year, tuple(genres))

    def _take(self, fields: Any, **checks: _Check) -> list[Any]:  # noqa: ANN401
        values = []
        for name, check in checks.items():
            if not check(value := fields[name]):
                raise ValueError(name)
            values.append(value)
        self.whole &= len(fields) == len(checks)
        return values
