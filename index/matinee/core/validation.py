"""Checking what a caller sends, and making the writes to log."""

import time
from collections.abc import Iterable, Sequence

from matinee.core import filters, movie_limits, titles
from matinee.core.attribute_index import fold
from matinee.core.catalog import Catalog
from matinee.core.errors import InvalidRequestError, quoted
from matinee.core.events import CLOCK_SKEW, MAX_VALUE, Event, Kind, dated
from matinee.core.movies import Listing
from matinee.core.scale import Scale
from matinee.core.texts import check_text
from matinee.core.user import Profile
from matinee.core.writes import (
    Activity,
    Erasure,
    Merge,
    MovieChanges,
    ProfileChange,
    Write,
    tombstone,
)

MAX_AGE = 150


def check_event(catalog: Catalog, scale: Scale, user_id: str, event: Event) -> None:
    check_text("user_id", user_id)
    _check_value(scale, event)
    if event.movie_id not in catalog.rows:
        raise InvalidRequestError(f"unknown movie {quoted(event.movie_id)}")
    if event.time is not None and event.time > time.time() + CLOCK_SKEW:
        raise InvalidRequestError(f"the time of movie {quoted(event.movie_id)} is in the future")


def check_history(scale: Scale, history: Sequence[Event]) -> None:
    low, high = scale
    for place, event in enumerate(history):
        try:
            if not low <= event.value <= high:  # Only then can a rating or a bare play be wrong.
                _check_value(scale, event)
        except InvalidRequestError as error:
            raise InvalidRequestError(f"history[{place}]: {error}") from None


def activities(scale: Scale, events: Iterable[tuple[str, Event]]) -> list[Activity]:
    """A write for each user, of events that have been checked. No time is later than now."""
    by_user: dict[str, list[Event]] = {}
    for user_id, event in events:
        if event.kind is not Kind.IMPRESSION:
            by_user.setdefault(user_id, []).append(event)
    now = time.time()
    return [Activity(user_id, dated(own, now), scale, now) for user_id, own in by_user.items()]


def feedback(
    catalog: Catalog, scale: Scale, user_id: str, ratings: Sequence[Event], removed: Sequence[str]
) -> list[Activity]:
    """One bad entry refuses the whole of it."""
    check_text("user_id", user_id)
    if not ratings and not removed:
        raise InvalidRequestError("there are no ratings and no remove_movie_ids")
    removals = [Event(movie_id, Kind.REMOVE) for movie_id in removed]
    for name, events in (("ratings", ratings), ("remove_movie_ids", removals)):
        for place, event in enumerate(events):
            try:
                check_event(catalog, scale, user_id, event)
            except InvalidRequestError as error:
                raise InvalidRequestError(f"{name}[{place}]: {error}") from None
    if both := {rating.movie_id for rating in ratings}.intersection(removed):
        raise InvalidRequestError(f"movie {quoted(min(both))} is both rated and removed")
    return activities(scale, ((user_id, event) for event in (*ratings, *removals)))


def check_profile(catalog: Catalog, profile: Profile) -> None:
    if profile.age < 0:
        raise InvalidRequestError(f"age {profile.age} is negative")
    filters.check_genres(catalog, profile.genres)


def user_changes(
    catalog: Catalog, user_id: str, profile: Profile | None, merged_user_id: str
) -> list[Write]:
    check_text("user_id", user_id)
    if profile is None and not merged_user_id:
        raise InvalidRequestError("there is no profile and no merge_user_id")
    writes: list[Write] = []
    if merged_user_id == user_id:
        raise InvalidRequestError("merge_user_id is the same as user_id")
    if merged_user_id:
        check_text("merge_user_id", merged_user_id)
        now = time.time()
        writes += Merge(user_id, merged_user_id, now), Erasure(tombstone(merged_user_id), now)
    if profile is not None:
        check_profile(catalog, profile)
        if profile.age > MAX_AGE:
            raise InvalidRequestError(f"age {profile.age} is over {MAX_AGE}")
        for name, text in (("gender", profile.gender), ("occupation", profile.occupation)):
            if text:
                check_text(name, text)
        writes.append(ProfileChange(user_id, profile))
    return writes


def movie_changes(
    catalog: Catalog, listed: Sequence[Listing], withdrawn: Sequence[str], *, synced: bool
) -> MovieChanges:
    if not listed and not withdrawn:
        raise InvalidRequestError("there are no movies and no withdraw_movie_ids")
    types = {key: kind for key, (_, kind) in catalog.attributes.items()}
    checked: set[tuple[str, ...]] = set()
    for place, listing in enumerate(listed):
        try:
            if (names := tuple(listing.attributes)) not in checked:
                movie_limits.check_names(list(names))
                checked.add(names)
            _check_change(listing, catalog)
            if not synced:  # A table settles its own types.
                movie_limits.check_types(listing.attributes, types)
        except InvalidRequestError as error:
            raise InvalidRequestError(f"movies[{place}]: {error}") from None
    folded = {fold(name) for names in checked for name in names}
    if not folded <= catalog.attributes.keys():
        movie_limits.check_name_count(len(folded | catalog.attributes.keys()))
    listed_ids = {listing.movie_id for listing in listed}
    for place, movie_id in enumerate(withdrawn):
        if movie_id in listed_ids:
            raise InvalidRequestError(f"movie {quoted(movie_id)} is both listed and withdrawn")
        if movie_id not in catalog.rows:
            raise InvalidRequestError(
                f"withdraw_movie_ids[{place}]: unknown movie {quoted(movie_id)}"
            )
    with_years = [each._replace(year=each.year or titles.year(each.title)) for each in listed]
    return MovieChanges(with_years, list(withdrawn), synced, time.time())


def erasure(user_id: str) -> Erasure:
    """Even of a user whom we do not know: they may be in the files of a later build."""
    if not user_id:
        raise InvalidRequestError("user_id is blank")
    return Erasure(tombstone(user_id), time.time())


def _check_change(listing: Listing, catalog: Catalog) -> None:
    check_text("movie_id", listing.movie_id)
    if listing != Listing(listing.movie_id):
        movie_limits.check_listing(listing)
    elif not catalog.has(listing.movie_id):
        raise InvalidRequestError(
            f"the id {quoted(listing.movie_id)} has no details yet, so it needs a title"
        )


def _check_value(scale: Scale, event: Event) -> None:
    movie_id, kind, value, _ = event
    if kind is Kind.RATE and not scale.low <= value <= scale.high:
        raise InvalidRequestError(
            f"the rating {value:g} of movie {quoted(movie_id)} is off the scale, {scale}"
        )
    if kind is Kind.PLAY and (value < 0 or value > 1):
        raise InvalidRequestError(f"progress {value:g} is not from 0 to 1")
    if kind is Kind.AMOUNT and not 0 <= value <= MAX_VALUE:
        raise InvalidRequestError(f"amount {value:g} is not from 0 to {MAX_VALUE:g}")
