"""The usual names of columns, and the role that each column of a table plays."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from matinee.core.errors import DataError, quoted
from matinee.data.grid import Grid, ShapeError
from matinee.data.options import NONE

_PERSON = "(user|customer|cust|member|viewer|reviewer|account|profile|subscriber|visitor|person)"
_WORK = "(movie|film|item|anime|book|product|content|video|show|series|joke|media|asset)"
_ID = "(id|no|num|number|key|code|uuid|md5|idx)"
_ACT = "(rating|rated|review|reviewed|watch|watched|view|viewed|event|play|played|interaction)"
_WHEN = "(at|on|time|date|datetime|timestamp|ts)"
_STAMP = f"((unix|epoch)?{_ACT}?(timestamp|tstamp|ts)|{_ACT}{_WHEN}|(unix|epoch){_ACT}?(time)?)"
_UNIT = "(utc|ms|millis|s|sec|seconds)?"

# Each role's names, surest first. Two columns that are equally sure are ambiguous.
_USER = (f"{_PERSON}{_ID}|uid|steamid|用户id", f"{_PERSON}(name)?|用户名?")
_MOVIE = (
    f"({_WORK}|title){_ID}|[im]id|电影id",
    "isbn|asin",
    "(imdb|tmdb)(id)?|t?const|parentasin|sku",
    f"{_WORK}|电影",
    f"(artist|track|song|album|game|app){_ID}?",
)
_TITLE = (f"({_WORK}|primary)?title|{_WORK}name|片名|电影名称?", f"name|originaltitle|{_WORK}")
_ABOUT = {
    "year": (
        f"(release|start|title|{_WORK})?year|yearof(publication|release)|年份",
        "released?(date)?",
    ),
    "genres": (f"{_WORK}?genres?(names?)?|类型", "class|categor(y|ies)|listedin"),
}
_LENGTH = "(ms|millis|milliseconds|s|secs?|seconds|mins?|minutes|hrs?|hours)"
_SEEN = "(watch|watched|play|played|playback|view|viewed|viewing|listen|listened|streamed)"
TIME_WATCHED = (
    f"(total)?({_SEEN}(time|duration|position|{_LENGTH}){_LENGTH}?|(time|duration|{_LENGTH}){_SEEN}"
    f"{_LENGTH}?|seconds|minutes|hours|position{_LENGTH}|playtimeforever)"
)
_DONE = f"({_SEEN}|completed?)"
_SHARE = "(pct|percent|percentage|ratio|rate|share|fraction|frac)"
EVENT_NAMES = {
    "user": _USER,
    "movie": _MOVIE,
    "rating": (
        f"({_PERSON}|{_WORK}|your|my|star)?(ratings?|score|stars?)(val|value)?|评分",
        "overall|rate|grade|vote|thumbs?(up)?|liked?",
    ),
    "time": (
        f"{_STAMP}{_UNIT}|date{_ACT}|(评分)?时间",
        f"(date|time|datetime|when){_UNIT}|日期",
        f"(start|started|playbackstart|sessionstart|occurred){_WHEN}{_UNIT}",
        f"(created|updated|modified){_WHEN}?",
    ),
    "event": ("event(type|name|kind)?|(action|activity|behaviou?r|feedback|interaction)type",),
    "progress": (
        f"{_SEEN}?(progress|completion){_SHARE}?|{_DONE}{_SHARE}|{_SHARE}{_DONE}",
        "pct|percent|percentage",
        "(is)?(completed?|finished)",
    ),
    "amount": (
        f"(num|n|total)?(plays|listens|watches|streams)|({_SEEN}|stream)(count|cnt)|times{_SEEN}",
        "amount|weight",
        "count|(num|n|total)?views",
    ),
    "duration": (f"({_WORK}|title|total)?(duration|runtime|length){_LENGTH}?",),
    "value": ("(event)?value",),
    "title": (_TITLE[0],),
    **_ABOUT,
}
_LICENCE = "(available|availability|licen[cs]ed?|licen[cs]ing|window|rights|valid)(window)?"
_MOMENT = f"{_WHEN}?(utc)?"
MOVIE_NAMES = {
    "movies.id": (*_MOVIE[:2], "id", *_MOVIE[2:]),
    "title": _TITLE,
    **_ABOUT,
    "available_from": (f"{_LICENCE}(from|since|starts?|begins?){_MOMENT}",),
    "available_until": (
        f"{_LICENCE}(until|till|to|ends?|expires|expiry|expiration){_MOMENT}",
        f"(expires|expiry|expiration){_MOMENT}",
    ),
}
USER_NAMES = {
    "users.id": (_USER[0], "id", _USER[1]),
    "gender": (f"{_PERSON}?(gender|sex)|性别",),
    "age": (f"{_PERSON}?age(years|group|range)?|年龄",),
    "occupation": (f"{_PERSON}?(occupation|job|profession)|职业",),
}


@dataclass(frozen=True)
class Layout:
    """What one kind of table may hold. Places count from 0."""

    names: Mapping[str, Sequence[str]]
    by_position: Callable[[Grid], dict[str, int]]  # for a file with no header

    def recognizes(self, name: str, chosen: Mapping[str, str]) -> bool:
        key = plain(name)
        usual = (pattern for patterns in self.names.values() for pattern in patterns)
        given = {plain(column) for column in chosen.values() if not column.isdecimal()}
        return key in given - {NONE} or any(re.fullmatch(pattern, key) for pattern in usual)

    def places(self, grid: Grid, chosen: Mapping[str, str]) -> dict[str, int]:
        """The column of each role that has one: the user's choice, or else the usual."""
        mine = {role: column for role, column in chosen.items() if role in self.names}
        places = {
            role: place
            for role, column in mine.items()
            if (place := _find(grid, role, column)) is not None
        }
        if grid.header is None:
            return places or {r: p for r, p in self.by_position(grid).items() if r not in mine}
        keys = list(map(plain, grid.header))
        for role in self.names:
            for pattern in () if role in mine else self.names[role]:
                free = set(range(len(keys))) - set(places.values())
                fits = sorted(place for place in free if re.fullmatch(pattern, keys[place]))
                if len(fits) > 1:
                    raise ShapeError(
                        f"{grid.source}: {' and '.join(map(grid.label, fits))} could each be the "
                        f"{role}; choose, as in --columns {role}={fits[0] + 1}"
                    )
                if fits:
                    places[role] = fits[0]
                    break
        return places


def plain(name: str) -> str:
    """A name without case, spacing, a note in brackets, or the type that RecBole adds."""
    name = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r":(token|float)(_seq)?$|\(.*\)|\[.*\]|[\W_]", "", name)


def _find(grid: Grid, role: str, column: str) -> int | None:
    header = grid.header or []
    for spell in (str, plain):
        fits = [place for place, name in enumerate(header) if spell(name) == spell(column)]
        if len(fits) == 1:
            return fits[0]
    if column == NONE:
        return None
    if column.isdecimal() and 1 <= int(column) <= grid.width:
        return int(column) - 1
    raise DataError(
        f"{grid.source}: --columns {role}={quoted(column)} does not name one of its columns, "
        f"which are {grid.labels()}"
    )
