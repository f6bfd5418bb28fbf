"""Reading a title: its year, and the words that people may type for it."""

import re
import unicodedata
from collections.abc import Iterator

import regex
from anyascii import anyascii

from matinee.core.number_words import numbers_a_sequel, with_digits

type Words = tuple[str, ...]

_DATED = re.compile(r"\(((?:18|19|20)[0-9]{2})(?:[-\N{EN DASH}][0-9]{0,4})?\)")
_ALIAS = re.compile(r"\s\((?=[^()]*\)\s*(?:\(|$))")
_ARTICLES = "the|a|an|le|la|les|l|il|el|los|das|der|die"
_TRAILING_ARTICLE = re.compile(rf"(.*), ({_ARTICLES})\W*$")
_ELISION = re.compile(r"\b([dl])'(?=\w)")
_FORMAT = re.compile(r" \((?:v|tv)\)")  # video or television, as IMDb marks them
_NOTE = re.compile(  # A country, an edition or a season, in brackets, is no title.
    r"(?:u\.?s\.?a?|u\.?k|au|ca|nz|[34][dk]|u?hd|imax|(?:mini-?|tv )?series|season \d+|"
    r"dub(?:bed)?|subbed|subtitled|extended|remastered|restored|uncut|unrated|"
    r".* (?:cut|edition|version))\W*"
)
_NUMBERED = regex.compile(r"(?<=\p{L}{3})(?=\d+\b)")
_SUBTITLE = re.compile(r": | - ")
_LEADING_ARTICLES = "the", "a", "an"

# Marks that people leave out. Those of Indic scripts, Thai and kana tell words apart, and stay.
_OPTIONAL = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Cyrillic}\p{Arabic}\p{Hebrew}])\p{Mn}+|"
    r"[\p{Default_Ignorable_Code_Point}\N{ARABIC TATWEEL}]"
)
_TO_ASCII = regex.compile(r"[[\p{Latin}\d\u2019]--\p{ASCII}]+", regex.V1)
_SUPERSCRIPT = regex.compile(r"(?=\p{No})")
_UNSPACED = r"[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = r"[\p{L}\p{M}\p{N}]"
_WORD = regex.compile(rf"([{_LETTER}&&{_UNSPACED}]+)|([{_LETTER}--{_UNSPACED}]+)", regex.V1)
_INNER_PUNCTUATION = regex.compile(rf"(?<={_LETTER})[^\s{_LETTER}]+(?={_LETTER})", regex.V1)


def year(title: str) -> int:
    """The last year in brackets, which a note such as "(V)" may follow. A series has its first."""
    years = _DATED.findall(title)
    return int(years[-1]) if years else 0


def names(title: str) -> list[str]:
    """Folded, and without the year: the main name, then any others that are given in brackets."""
    bare = _FORMAT.sub("", _DATED.sub("", _fold(title)))
    parts = _ALIAS.split(bare.replace("a.k.a.", "").strip())
    return [_TRAILING_ARTICLE.sub(r"\2 \1", part) if ", " in part else part for part in parts]


def is_note(name: str) -> bool:
    """Whether one of the `names` in brackets is such as "us" or "directors cut"."""
    return bool(_NOTE.fullmatch(name))


def words(name: str) -> Words:
    """Less an English article in front. A name that is all symbols, such as "$", is one word."""
    found = list(_split(name)) or name.split()
    return tuple(found[len(found) > 1 and found[0] in _LEADING_ARTICLES :])


def equivalents(name: str, own: Words) -> set[Words]:
    """Other ways to write a name's `own` words: "m*a*s*h" as "mash", and "part ii" as "2"."""
    joined = _INNER_PUNCTUATION.sub("", name)
    found = {own, words(joined) if joined != name else own}
    return found.union(map(with_digits, found)) - {own}


def spaced(name: str) -> Words:
    """Its words, with a number apart from the word before it: "rocky2" as "rocky 2"."""
    return words(_NUMBERED.sub(" ", name))


def short_forms(name: str) -> set[Words]:
    """A numbered sequel goes without its subtitle, like "star trek iii: the search for spock"."""
    heads = [words(name[: colon.start()]) for colon in _SUBTITLE.finditer(name)]
    numbered = [head for head in heads if numbers_a_sequel(head)]
    return {*numbered, *map(with_digits, numbered)}


def _fold(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFKD", _SUPERSCRIPT.sub("-", text)).casefold()
        text = unicodedata.normalize("NFC", _OPTIONAL.sub("", text))
        text = _TO_ASCII.sub(lambda letters: anyascii(letters[0]), text)
    return _ELISION.sub(r"\1-", text.lower()).replace("'", "").replace("&", " and ")


def _split(name: str) -> Iterator[str]:
    """In a script with no spaces, a word may start anywhere, so each pair of characters is one."""
    for unspaced, word in _WORD.findall(name):
        if word:
            yield word
        else:
            yield from (unspaced[start : start + 2] for start in range(len(unspaced)))
