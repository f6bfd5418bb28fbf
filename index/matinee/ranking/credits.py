"""What reasons say of a movie's content, such as "directed by Alfred Hitchcock, like Vertigo"."""

import re
from typing import NamedTuple

from matinee.core.attribute_index import fold
from matinee.core.catalog import Catalog
from matinee.core.memo import Memo, once_each
from matinee.ranking.query import Reason

MAX_KEPT = 30_000  # movies and their credits, for one catalogue

# What a viewer would take for a reason, best first. A shared language or certificate is none.
_PHRASES = {
    "franchise|series|collection|belongstocollection": "from {}",
    "directors?|directedby": "directed by {}",
    "creators?|showrunners?": "created by {}",
    "cast|actors?|stars?|starring": "with {}",
    "writers?|authors?|screenplay": "written by {}",
}


class Details(NamedTuple):
    title: str
    genres: tuple[str, ...]
    credits: dict[tuple[str, str], str]  # the phrase for each, by its attribute and value


class Credits:
    """For one catalogue."""

    def __init__(self, catalog: Catalog) -> None:
        self._phrases = phrases = {
            name: phrase
            for pattern, phrase in _PHRASES.items()
            for name in catalog.attributes
            if re.fullmatch(pattern, re.sub(r"[\W_]", "", name))
        }
        self.details = Memo[int, Details](
            lambda movie: _details(catalog, phrases, movie),
            MAX_KEPT,
            lambda details: 1 + len(details.credits),
        )

    def shared(self, movie: int, related: list[int]) -> Reason | None:
        """The best credit that the movie shares with any of those."""
        if not self._phrases or not related or not (own := self.details[movie].credits):
            return None
        others = [
            other for other in related if not own.keys().isdisjoint(self.details[other].credits)
        ]
        for credit, phrase in own.items() if others else ():
            for other in others:
                if credit in (theirs := self.details[other]).credits:
                    return Reason(f"{phrase}, like {theirs.title}", (other,))
        return None

    def share_a_genre(self, movie: int, other: int) -> bool:
        """Movies that came out together are watched together, however unlike they are."""
        own, theirs = self.details[movie].genres, self.details[other].genres
        return not own or not theirs or not set(own).isdisjoint(theirs)


credits_of = once_each(Credits)


def _details(catalog: Catalog, phrases: dict[str, str], movie: int) -> Details:
    listing = catalog[movie]
    values = {fold(name): value for name, value in listing.attributes.items()} if phrases else {}
    named = {
        (name, fold(text)): phrase.format(text)
        for name, phrase in phrases.items()
        if isinstance(value := values.get(name), str | tuple)
        for text in ((value,) if isinstance(value, str) else value)
    }
    return Details(listing.title, listing.genres, named)
