"""Events as the log holds them: a kind, and a JSON object. docs/store.md states this schema.

A kind may gain a field only if an earlier release can safely ignore it. Any other change is a new
kind, which an earlier release skips.
"""

import json
from typing import Any, NamedTuple

from matinee.core.events import Erasure, Event, Feedback, Listing, MovieChanges, Rating
from matinee.store import format1

ERASURE = "erasure"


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


_TEXT, _LIST, _OBJECT = (str,), (list,), (dict,)
_NUMBER, _NUMBER_OR_NULL = (int, float), (int, float, type(None))


class _Reader:
    """For one event. Checks the types of its fields, and notes whether it has unknown ones."""

    whole = True

    def event(self, kind: str, fields: object) -> Event:
        match kind:
            case "feedback":
                user_id, ratings, removed, scale, time = self._take(
                    fields,
                    user_id=_TEXT,
                    ratings=_LIST,
                    removed_movie_ids=_LIST,
                    scale=_OBJECT,
                    time=_NUMBER,
                )
                low, high = self._take(scale, low=_NUMBER, high=_NUMBER)
                ratings = [self._rating(each) for each in ratings]
                return Feedback(user_id, ratings, _texts(removed), (low, high), time)
            case "movies":
                movies, withdrawn = self._take(fields, movies=_LIST, withdrawn_movie_ids=_LIST)
                return MovieChanges([self._listing(each) for each in movies], _texts(withdrawn))
            case "erasure":
                return Erasure(*self._take(fields, tombstone=_TEXT))
        raise LookupError(kind)

    def _rating(self, fields: object) -> Rating:
        return Rating(
            *self._take(fields, movie_id=_TEXT, rating=_NUMBER_OR_NULL, time=_NUMBER_OR_NULL)
        )

    def _listing(self, fields: object) -> Listing:
        movie_id, title, year, genres = self._take(
            fields, movie_id=_TEXT, title=_TEXT, year=(int,), genres=_LIST
        )
        return Listing(movie_id, title, year, tuple(_texts(genres)))

    def _take(self, fields: Any, **kinds: tuple[type, ...]) -> list[Any]:  # noqa: ANN401
        values = []
        for name, allowed in kinds.items():
            if type(value := fields[name]) not in allowed:
                raise TypeError(name)
            values.append(value)
        self.whole &= len(fields) == len(kinds)
        return values


def _texts(values: list[Any]) -> list[str]:
    if not all(type(value) is str for value in values):
        raise TypeError(values)
    return values
