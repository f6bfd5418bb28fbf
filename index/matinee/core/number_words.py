"""Numbers in titles: "twelve", "xii" and "12" are the same."""

from itertools import pairwise

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6}
_CARDINALS = {word: value for value, word in enumerate(_SMALL.split())}
_CARDINALS |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)} | _SCALES

# Only up to 39: past that, Roman numerals are more often words, such as "li" and "mix".
_ROMAN_UNITS = "", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"
_ROMAN = {"x" * (n // 10) + _ROMAN_UNITS[n % 10]: str(n) for n in range(1, 40)}
_IN_DIGITS = _ROMAN | {
    word: f"{n}{ {1: 'st', 2: 'nd', 3: 'rd'}.get(n, 'th') }"
    for n, word in enumerate(_ORDINALS.split(), 1)
}
_PARTS = {"part", "chapter", "episode", "vol", "volume"}
_TO_CHANGE = {*_CARDINALS, *_IN_DIGITS, *_PARTS}


def with_digits(words: tuple[str, ...]) -> tuple[str, ...]:
    """Lower-case words, with each number in digits, and with no "part" or the like before one."""
    if _TO_CHANGE.isdisjoint(words):
        return words
    found, place = list[str](), 0
    while place < len(words):
        value, length = _cardinal(words[place:])
        word = words[place]
        initial = not place and word in _ROMAN  # as in "I, Robot", "X-Men" and "xXx"
        found.append(str(value) if length else word if initial else _IN_DIGITS.get(word, word))
        place += length or 1
    rest = pairwise([*found[1:], ""])
    return found[0], *(word for word, after in rest if not (word in _PARTS and after.isdecimal()))


def numbers_a_sequel(words: tuple[str, ...]) -> bool:
    """As the end of "rocky iv" does, but not that of "fantastic four" or "district 13"."""
    if len(words) < 2 or not (number := with_digits(words)[-1]).isdecimal():
        return False
    return words[-2] in _PARTS or (len(number) == 1 and words[-1] not in _CARDINALS)


def _cardinal(words: tuple[str, ...]) -> tuple[int, int]:
    """The number that they start with, and how many of them it takes, which may be none."""
    total = group = length = 0
    room = 100  # The next word must be worth less, so that "one two three" is three numbers.
    for place, word in enumerate(words):
        value = _CARDINALS.get(word)
        if word in _SCALES and (group or not place):
            group, room = (group or 1) * _SCALES[word], 100
            if word != "hundred":
                total, group = total + group, 0
        elif value is not None and value < room:
            group, room = group + value, 10 if value >= 20 else 0
        elif word == "and" and place and words[place - 1] in _SCALES:
            continue
        else:
            break
        length = place + 1
    return total + group, length
