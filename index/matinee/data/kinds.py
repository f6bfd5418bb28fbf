"""The words that logs use for kinds of event."""

from collections.abc import Mapping

import numpy as np

from matinee.core.arrays import Codes
from matinee.core.errors import DataError, quoted
from matinee.core.events import Kind
from matinee.data.columns import plain
from matinee.data.grid import Column, is_missing

UNSTATED, IGNORED = 0, 255  # beside the numbers of `Kind`

# Words such as "view", "start" and "purchase" mean different things in different logs.
_USUAL = {
    Kind.IMPRESSION: "impression impressions impressed shown displayed exposure",
    Kind.CLICK: "click clicks clicked select selected pageview detailview viewdetails",
    Kind.SAVE: "save saved watchlist addtowatchlist watchlistadd addtolist wishlist bookmark",
    Kind.PLAY: "play plays played playback watch watched stream streamed listen listened "
    "rewatch complete completed finish finished",
    Kind.LIKE: "like liked thumbup thumbsup upvote favorite favourite love loved",
    Kind.DISLIKE: "dislike disliked thumbdown thumbsdown downvote",
    Kind.RATE: "rate rated rating",
    Kind.REMOVE: "",
}
_TARGETS = {**{kind.name.lower(): kind.value for kind in _USUAL}, "ignore": IGNORED}
_WORDS = {word: kind.value for kind, words in _USUAL.items() for word in words.split()}
MEANINGS = {
    IGNORED: "left out",
    Kind.IMPRESSION: "shown only, which says nothing of taste",
    Kind.CLICK: "a click: some interest, but not seen",
    Kind.SAVE: "saved: interest, but not seen",
    Kind.PLAY: "watched but not rated",
    Kind.AMOUNT: "a play, liked more the larger its amount",
    Kind.LIKE: "a like",
    Kind.DISLIKE: "a dislike",
    Kind.RATE: "a rating",
    Kind.REMOVE: "taking back the movie's earlier events",
}
BY_PROGRESS = "a play, liked more the further it got"


def parse_kinds(kinds: str | Mapping[str, str]) -> dict[str, int]:
    """From "watch=play,share=ignore"."""
    entries = (
        (each.rpartition("=")[::2] for each in kinds.split(",") if each.strip())
        if isinstance(kinds, str)
        else kinds.items()
    )
    parsed = {}
    for word, kind in entries:
        if not word.strip() or kind.strip().lower() not in _TARGETS:
            raise DataError(
                f"--event-kinds: cannot read {quoted(f'{word}={kind}'.lstrip('='))}; "
                f"write WORD=KIND, where KIND is one of {', '.join(_TARGETS)}"
            )
        parsed[_key(word)] = _TARGETS[kind.strip().lower()]
    return parsed


def usual_kinds(words: Column) -> Column:
    """Those of `words` that are known without being told."""
    return words[words.map(_key).isin(_WORDS)]


def kinds_of(words: Column, stated: Mapping[str, int], place: str) -> Codes:
    """The kind of each word. An unknown one stops the build, even if bad rows may be skipped."""
    known, missing = _WORDS | dict(stated), is_missing(words).tolist()
    kinds = [
        known.get(_key(word), UNSTATED if blank else None)
        for word, blank in zip(words, missing, strict=True)
    ]
    if unknown := [word for word, kind in zip(words, kinds, strict=True) if kind is None]:
        named = ", ".join(map(quoted, unknown[:10])) + ", ..." * (len(unknown) > 10)
        example = ",".join(f"{word[:40]}=KIND" for word in unknown[:10])
        raise DataError(
            f"{place} has kinds of event that are not known: {named}. Pass --event-kinds "
            f"{example!r}, where KIND is one of {', '.join(_TARGETS)}; "
            "or if these are not kinds of event, --columns event=none"
        )
    return np.array(kinds, np.uint8)


def _key(word: str) -> str:
    return plain(word).removeprefix("eventkind") or word.strip()
