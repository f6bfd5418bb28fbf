"""Which column of a table of events plays which role, where names alone cannot tell."""

import re
from collections.abc import Mapping

from matinee.data import times
from matinee.data.columns import EVENT_NAMES, TIME_WATCHED, Layout, plain
from matinee.data.grid import Grid, ShapeError
from matinee.data.kinds import usual_kinds
from matinee.data.numerals import NUMBER
from matinee.data.tables import require

_VERDICT = "(thumbs?.)?(up|down)|(dis)?liked?|true|false|👍|👎"
_CATALOGUE_ID = r"tt\d{7,}|B[0-9A-Z]{9}|\d{9}[\dX]"  # IMDb, Amazon and ISBN
_SIGNALS = ("rating", "event", "progress", "amount")


def _by_position(grid: Grid) -> dict[str, int]:
    places = grid.filled()
    problem = ""
    if len(places) > 4:
        problem = f"has {len(places)} columns, where one rating a row needs at most 4"
    elif len(places) < 2:
        return {}
    elif grid.looks_like(places[0], _CATALOGUE_ID) > grid.looks_like(places[1], _CATALOGUE_ID):
        problem = "its first column looks like movies, not users"
    elif len(places) == 4 and grid.separator == "," and grid.looks_like(places[3], r"\d\d?"):
        problem = "its last column is too small for times, and may be the decimals of the ratings"
    elif any(_has_plays(grid, place) for place in places[2:]):
        problem = "it has kinds of event, which take the role `event`"
    if problem:
        raise ShapeError(
            f"{grid.source}: has no header, and {problem}; "
            "give the order, as in --columns movie,user,rating,time"
        )
    timed = len(places) > 2 and grid.looks_like(places[2], times.LOOKS_LIKE)
    rest = ("time", "rating") if timed else ("rating", "time")
    return dict(zip(("user", "movie", *rest), places, strict=False))


LAYOUT = Layout(EVENT_NAMES, _by_position)


def event_places(grid: Grid, chosen: Mapping[str, str]) -> dict[str, int]:
    names = list(map(plain, grid.header or []))
    hints: dict[str, str] = {}
    for place, name in enumerate(names):
        if re.fullmatch(TIME_WATCHED, name) and not grid.looks_like(place, times.LOOKS_LIKE):
            hints.setdefault("amount", str(place + 1))  # `watch_time` may be when, or how long
    taken = {plain(column) for column in chosen.values()}
    hints = {r: at for r, at in hints.items() if not {at, names[int(at) - 1]} & taken}
    places = LAYOUT.places(grid, {**hints, **chosen})
    if "movie" not in places and "title" in places:
        places["movie"] = places["title"]
    require(grid, places, "user", "movie")
    if "event" not in places and "event" not in chosen:
        places |= _event_column(grid, names, places)
    if "event" not in places:
        places.pop("value", None)
    elif "value" not in places and "value" not in chosen:  # It may have another role as well.
        places |= {"value": names.index("eventvalue")} if "eventvalue" in names else {}
    if "duration" not in chosen and not (
        "amount" in places and re.fullmatch(TIME_WATCHED, names[places["amount"]] if names else "")
    ):
        if "rating" not in chosen:
            _check_duration(grid, names, places)
        places.pop("duration", None)
    if not any(role in places for role in _SIGNALS) and "rating" not in chosen:
        _check_unrated(grid, places)
    return places


def _check_duration(grid: Grid, names: list[str], places: Mapping[str, int]) -> None:
    """In Netflix's exports, and others, it is all that tells a trailer from a film."""
    place = places.get("duration")
    measured = any(role in places for role in ("rating", "progress", "amount", "value"))
    if place is not None and not measured and names[place].startswith("duration"):
        raise ShapeError(
            f"{grid.source}: {grid.label(place)} may be the time watched; pass --columns "
            f"amount={place + 1} if so, or --columns duration=none if it is the movie's length"
        )


def _has_plays(grid: Grid, place: int) -> bool:
    """Whether it has a known kind of event that could not be a rating."""
    return not usual_kinds(grid.sample(place)).str.fullmatch(f"(?i)(?:{_VERDICT})").all()


def _event_column(grid: Grid, names: list[str], places: Mapping[str, int]) -> dict[str, int]:
    """By a name that other columns have too: `action` is also a genre, and `type` may be "TV"."""
    for place, name in enumerate(names):
        if place in places.values():
            continue
        if re.fullmatch("action|activity|behaviou?r|interaction", name):
            if not grid.looks_like(place, f"(?i)(?:{NUMBER}|true|false)"):
                return {"event": place}
        elif name in ("type", "kind") and len(usual_kinds(grid.sample(place))):
            return {"event": place}
    for place in range(len(names)):
        sample = grid.sample(place) if place not in places.values() else None
        known = () if sample is None else usual_kinds(sample)
        if sample is not None and 2 * len(known) > len(sample) and len(set(known)) > 1:
            raise ShapeError(
                f"{grid.source}: {grid.label(place)} may hold kinds of event; "
                f"pass --columns event={place + 1} if so, or --columns event=none"
            )
    return {}


def _check_unrated(grid: Grid, places: dict[str, int]) -> None:
    """Ratings under a name that we do not know would otherwise all count as likes."""
    for place, name in enumerate(grid.header or []):
        if (
            place not in places.values()
            and not plain(name).endswith(("id", "index", "unnamed0"))
            and plain(name)
            and grid.looks_like(place, f"(?i)(?:{NUMBER}|{_VERDICT})")
            and not grid.looks_like(place, times.LOOKS_LIKE)
        ):
            raise ShapeError(
                f"{grid.source}: {grid.label(place)} may hold the ratings; pass --columns "
                f"rating={place + 1} if so, amount={place + 1} for plays or time watched, "
                f"progress={place + 1} for the share watched, or else rating=none"
            )
