"""Which of the catalogue's movies a request allows."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from matinee.core.arrays import Mask, without
from matinee.core.attribute_index import BUILT_IN, GENRES, MOVIE_ID, NUMBER, YEAR, Condition, fold
from matinee.core.catalog import Catalog
from matinee.core.errors import InvalidRequestError, quoted

CACHE_SIZE = 64  # masks that are kept for reuse

_ALIASES = {"id": MOVIE_ID, "genre": GENRES}  # unless the catalogue has an attribute of that name


class Filter(NamedTuple):
    movie_ids: Sequence[str] = ()
    exclude_movie_ids: Sequence[str] = ()
    genres: tuple[str, ...] = ()
    exclude_genres: tuple[str, ...] = ()
    min_year: int = 0
    max_year: int = 0
    conditions: tuple[Condition, ...] = ()
    include_seen: bool = False


NO_FILTER = Filter()


def allowed(catalog: Catalog, wanted: Filter) -> Mask:
    """The available movies that pass, seen or not. The mask may be shared: copy it to change it."""
    if wanted is NO_FILTER:
        return catalog.available
    _, _, genres, exclude_genres, min_year, max_year, conditions, _ = wanted
    key, masks = (genres, exclude_genres, min_year, max_year, conditions), catalog.masks
    if (mask := masks.get(key)) is None:
        if len(masks) >= CACHE_SIZE:
            masks.clear()
        mask = masks[key] = _matching(catalog, wanted)
    if wanted.movie_ids:
        mask = mask & _among(catalog, wanted.movie_ids)
    if wanted.exclude_movie_ids:
        mask = without(mask, catalog.known(wanted.exclude_movie_ids))
    return mask


def in_genres(catalog: Catalog, genres: Sequence[str]) -> Mask:
    """A stored profile may name a genre that no movie has any longer."""
    return catalog.passing(Condition(GENRES, tuple(genres)))


def check_genres(catalog: Catalog, genres: Sequence[str]) -> None:
    known = catalog.genres if genres else {}
    for genre in genres:
        if fold(genre) not in known:
            listed = _listed(sorted(known.values()))
            raise InvalidRequestError(f"unknown genre {quoted(genre)}; the genres are {listed}")


def check_attributes(catalog: Catalog, names: Iterable[str], also: Sequence[str] = ()) -> None:
    known = catalog.attributes
    for name in names:
        if fold(name) not in known and fold(name) not in also:
            listed = _listed([*also, *(written for written, _ in known.values())])
            raise InvalidRequestError(
                f"unknown attribute {quoted(name)}; the attributes are {listed}"
            )


def _matching(catalog: Catalog, wanted: Filter) -> Mask:
    min_year, max_year = wanted.min_year, wanted.max_year
    if min_year < 0 or max_year < 0:
        raise InvalidRequestError("min_year and max_year cannot be negative")
    if max_year and min_year > max_year:
        raise InvalidRequestError(f"min_year {min_year} is after max_year {max_year}")
    check_genres(catalog, (*wanted.exclude_genres, *wanted.genres))
    mask = catalog.available.copy()
    if wanted.genres:
        mask &= in_genres(catalog, wanted.genres)
    if wanted.exclude_genres:
        mask &= ~in_genres(catalog, wanted.exclude_genres)
    if min_year or max_year:
        mask &= catalog.passing(Condition(YEAR, min=min_year, max=max_year or None))
    for condition in wanted.conditions:
        mask &= _passing(catalog, condition)
    return mask


def _passing(catalog: Catalog, condition: Condition) -> Mask:
    given, any_of, none_of, low, high = condition
    attributes, name, subject = catalog.attributes, fold(given), f"the condition on {quoted(given)}"
    name = name if name in attributes else _ALIASES.get(name, name)
    if name not in BUILT_IN:
        check_attributes(catalog, [given], BUILT_IN)
    bounds = [bound for bound in (low, high) if bound is not None]
    if not (any_of or none_of or bounds):
        raise InvalidRequestError(f"{subject} tests nothing: its any_of and none_of are empty")
    if any(map(math.isnan, bounds)):
        raise InvalidRequestError(f"{subject} has a bound that is NaN")
    if bounds != sorted(bounds):
        raise InvalidRequestError(f"{subject} has a min of {low:g}, over its max of {high:g}")
    if bounds and name != YEAR and (name in BUILT_IN or attributes[name][1] != NUMBER):
        raise InvalidRequestError(f"{subject} has a min or a max, but no movie's value is a number")
    if name != MOVIE_ID:
        return catalog.passing(condition._replace(attribute=name))
    mask = _among(catalog, any_of) if any_of else catalog.available
    return without(mask, catalog.known(none_of))


def _among(catalog: Catalog, movie_ids: Iterable[str]) -> Mask:
    mask = np.zeros(len(catalog), bool)
    mask[catalog.known(movie_ids)] = True
    return mask


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names)[:1000] or "none"
