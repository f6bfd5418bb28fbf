"""Finding movies by what people type."""

import re
import unicodedata
from collections.abc import Sequence

from rapidfuzz import fuzz, process

from matinee.core.arrays import Mask

_YEAR = re.compile(r"\(\d{4}\)\s*$")
_DATED = re.compile(r"\(((?:18|19|20)[0-9]{2})(?:[-\N{EN DASH}][0-9]{0,4})?\)")
_ALIAS = re.compile(r"\s\((?=[^()]*\)\s*(?:\(|$))")
_ARTICLES = "the|a|an|le|la|les|l|il|el|los|das|der|die"
_TRAILING_ARTICLE = re.compile(rf"(.*), ({_ARTICLES})\W*$")
_LEADING_ARTICLE = re.compile(r"^(the|an?) (?=.)")
_WORD = re.compile(r"[^\W_]+")
_MARKS = re.compile("[\u0300-\u036f'\u2019]")
_NEAR = 75  # the least similarity, of 100, that passes for a misspelling


def _fold(text: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFKD", text).casefold()).replace("&", " and ")


def _plain(name: str) -> str:
    """'lion king, the' and 'the lion king' both give 'lion king'."""
    name = _TRAILING_ARTICLE.sub(r"\2 \1", name)
    return _LEADING_ARTICLE.sub("", " ".join(_WORD.findall(name)))


def names(title: str) -> list[str]:
    """A title's main name, then any others that it gives in brackets, reduced to their words."""
    parts = _ALIAS.split(_YEAR.sub("", _fold(title)).replace("a.k.a.", ""))
    return [name for part in parts if (name := _plain(part))] or [title.strip().casefold()]


def year(title: str) -> int:
    """The last year in brackets, which a note such as "(V)" may follow. A series has its first."""
    years = _DATED.findall(title)
    return int(years[-1]) if years else 0


def search_key(title: str, year: int) -> str:
    """What `matches` scans, such as '| seven | se7en | 1995'."""
    return f"| {' | '.join(names(title))} | {year or ''}"


def matches(query: str, keys: Sequence[str], available: Mask) -> dict[int, float]:
    """The rows whose key fits `query`, scored as SearchMoviesResponse describes."""
    asked = names(query)
    dated = re.search(r"\((\d{4})\)\s*$", query)
    words = " ".join(asked).split() + ([dated[1]] if dated else [])
    rarest = max(words, key=len)
    found = {}
    for row in [row for row, key in enumerate(keys) if rarest in key and available[row]]:
        key = keys[row]
        # Scripts such as Chinese put no spaces between words, so there a word may start anywhere.
        if all(f" {word}" in key or (not word.isascii() and word in key) for word in words):
            found[row] = _fit(asked, key)
    if found:
        return found
    near = process.extract(
        " ".join(asked), keys, scorer=fuzz.ratio, processor=_main, score_cutoff=_NEAR, limit=None
    )
    return {row: 0.49 * similarity / 100 for _, similarity, row in near if available[row]}


def _main(key: str) -> str:
    return key.removeprefix("| ").partition(" |")[0]


def _fit(asked: list[str], key: str) -> float:
    *known, year = key.removeprefix("| ").split(" | ")
    if all(name in known or _plain(name.removesuffix(f" {year}")) in known for name in asked):
        return 1.0
    return 0.9 if f"{known[0]} ".startswith(f"{asked[0]} ") else 0.7 if asked[0] in key else 0.5
