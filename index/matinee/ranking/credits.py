"""Reasons from content, such as "directed by Alfred Hitchcock, like Vertigo"."""

import re

from matinee.core.attribute_index import fold
from matinee.core.catalog import Catalog
from matinee.ranking.query import Reason

# What a viewer would take for a reason, best first. A shared language or certificate is none.
_PHRASES = {
    "franchise|series|collection|belongstocollection": "from {}",
    "directors?|directedby": "directed by {}",
    "creators?|showrunners?": "created by {}",
    "cast|actors?|stars?|starring": "with {}",
    "writers?|authors?|screenplay": "written by {}",
}


class Credits:
    """For one call."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._phrases = {
            name: phrase
            for pattern, phrase in _PHRASES.items()
            for name in catalog.attributes
            if re.fullmatch(pattern, re.sub(r"[\W_]", "", name))
        }

    def shared(self, movie: int, related: list[int]) -> Reason | None:
        """The best credit that the movie shares with any of those."""
        if not self._phrases or not related or not (own := self._credits(movie)):
            return None
        others = {other: self._credits(other) for other in related}
        for credit, phrase in own.items():
            for other, theirs in others.items():
                if credit in theirs:
                    return Reason(f"{phrase}, like {self._catalog[other].title}", (other,))
        return None

    def _credits(self, movie: int) -> dict[tuple[str, str], str]:
        """The phrase for each, by its attribute and value."""
        values = {fold(name): value for name, value in self._catalog[movie].attributes.items()}
        return {
            (name, fold(text)): phrase.format(text)
            for name, phrase in self._phrases.items()
            if isinstance(value := values.get(name), str | tuple)
            for text in ((value,) if isinstance(value, str) else value)
        }
