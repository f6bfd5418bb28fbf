"""Checking a write before it is logged. One bad entry refuses the whole of it."""

import re
import time
from collections.abc import Sequence

from matinee.core import titles
from matinee.core.catalog import Catalog
from matinee.core.dataset import Scale
from matinee.core.errors import InvalidRequestError, quoted
from matinee.core.events import Erasure, Feedback, Listing, MovieChanges, Rating, tombstone

CLOCK_SKEW = 60.0  # seconds by which a caller's clock may run ahead of ours
MAX_ID_LENGTH, MAX_TITLE_LENGTH, MAX_GENRES = 256, 1000, 50
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


def bounded(name: str, text: str, limit: int = MAX_ID_LENGTH) -> str:
    """`text`, which is an id or the like, if it is not too long."""
    if len(text) > limit:
        raise InvalidRequestError(f"{name} is over {limit:,} characters long")
    return text


def feedback(
    catalog: Catalog, scale: Scale, user_id: str, ratings: Sequence[Rating], removed: Sequence[str]
) -> Feedback:
    _check_text("user_id", user_id)
    if not ratings and not removed:
        raise InvalidRequestError("there are no ratings and no remove_movie_ids")
    scale.check("ratings", ratings)
    now = time.time()
    for place, (movie_id, _, when) in enumerate(ratings):
        _check_known(f"ratings[{place}]", movie_id, catalog)
        if when is not None and when > now + CLOCK_SKEW:
            raise InvalidRequestError(
                f"ratings[{place}]: the time of movie {quoted(movie_id)} is in the future"
            )
    rated = {rating.movie_id for rating in ratings}
    for place, movie_id in enumerate(removed):
        _check_known(f"remove_movie_ids[{place}]", movie_id, catalog)
        if movie_id in rated:
            raise InvalidRequestError(f"movie {quoted(movie_id)} is both rated and removed")
    return Feedback(user_id, list(ratings), list(removed), (scale.low, scale.high), now)


def movie_changes(
    catalog: Catalog, listed: Sequence[Listing], withdrawn: Sequence[str]
) -> MovieChanges:
    if not listed and not withdrawn:
        raise InvalidRequestError("there are no movies and no withdraw_movie_ids")
    for place, listing in enumerate(listed):
        _check_listing(f"movies[{place}]", listing, catalog)
    listed_ids = {listing.movie_id for listing in listed}
    for place, movie_id in enumerate(withdrawn):
        if movie_id in listed_ids:
            raise InvalidRequestError(f"movie {quoted(movie_id)} is both listed and withdrawn")
        _check_known(f"withdraw_movie_ids[{place}]", movie_id, catalog)
    dated = [each._replace(year=each.year or titles.year(each.title)) for each in listed]
    return MovieChanges(dated, list(withdrawn))


def erasure(user_id: str) -> Erasure:
    """Even of a user whom we do not know: they may be in the files of a later build."""
    if not user_id:
        raise InvalidRequestError("user_id is blank")
    return Erasure(tombstone(user_id))


def _check_listing(entry: str, listing: Listing, catalog: Catalog) -> None:
    movie_id, title, year, genres = listing
    _check_text(f"{entry}.movie_id", movie_id)
    if not title and movie_id not in catalog.rows:
        raise InvalidRequestError(f"{entry}: the id {quoted(movie_id)} is new, so it needs a title")
    if title or year or genres:
        _check_text(f"{entry}.title", title, MAX_TITLE_LENGTH)
    if not 0 <= year <= 9999:
        raise InvalidRequestError(f"{entry}: {year} is not a year")
    if len(genres) > MAX_GENRES:
        raise InvalidRequestError(f"{entry} has over {MAX_GENRES} genres")
    for genre in genres:
        _check_text(f"{entry}.genres", genre)


def _check_known(entry: str, movie_id: str, catalog: Catalog) -> None:
    if movie_id not in catalog.rows:
        raise InvalidRequestError(f"{entry}: unknown movie {quoted(movie_id)}")


def _check_text(name: str, text: str, limit: int = MAX_ID_LENGTH) -> None:
    bounded(name, text, limit)
    if not text.strip():
        raise InvalidRequestError(f"{name} is blank")
    if _CONTROL.search(text):
        raise InvalidRequestError(f"{name} {quoted(text)} has a control character")
