"""An inverted index of the words in titles, which scores each title against a query's words."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from operator import itemgetter
from typing import Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from matinee.core import titles
from matinee.core.arrays import Codes, Mask, Offsets, Rows, freeze, offsets, owners
from matinee.core.compiled import compiled
from matinee.core.titles import Words

# Scores, in hundredths. A near spelling has less than `NEAR`, by how many edits it needs.
WHOLE, EQUIVALENT, SHORT_FORM = 100, 95, 93
FIRST_WORDS, START, PHRASE, EVERY_WORD, NEAR = 90, 80, 70, 50, 49
_PER_EDIT, _PARTIAL, _MAX_EDITS = 8, 4, 3

# How a query's word fits a term. With 0 it does not, and each edit takes 1 from `_PREFIX`.
_SAME, _PREFIX, _LEFT_OUT = 4, 3, 1
SHORT, LONG = 3, 8  # letters. A short word may be left out, and a long one may have two edits.


@dataclass(frozen=True)
class TitleIndex:
    """A title has several names: as written, its aliases, and the equivalents of those."""

    terms: list[str]  # every word, sorted
    posting_starts: Offsets  # of each term
    postings: Rows  # the names that have it
    name_starts: Offsets
    name_terms: Rows  # each name's words, and then its movie's year or ""
    name_titles: Rows
    name_scores: Codes  # what a match with the whole of each name gives

    def __post_init__(self) -> None:
        freeze(self.posting_starts, self.postings, self.name_starts, self.name_terms)
        freeze(self.name_titles, self.name_scores)

    @classmethod
    def of(cls, movies: Iterable[tuple[str, int]]) -> Self:
        """From titles and years."""
        numbers = defaultdict[str, int](count().__next__)
        entries, starts, rows, scores = array("i"), array("q", [0]), array("i"), array("B")
        for row, (title, year) in enumerate(movies):
            for name, score in _names(title).items():
                entries.extend([numbers[word] for word in (*name, str(year or ""))])
                starts.append(len(entries))
                rows.append(row)
                scores.append(score)
        terms, ranks = sorted(numbers), np.empty(len(numbers), np.int32)
        ranks[[numbers[term] for term in terms]] = np.arange(len(terms))
        name_starts, name_terms = np.array(starts), ranks[np.array(entries)]
        postings = owners(name_starts)[np.argsort(name_terms, kind="stable")]
        return cls(
            terms,
            offsets(name_terms, len(terms)),
            postings,
            name_starts,
            name_terms,
            np.array(rows),
            np.array(scores),
        )

    def __len__(self) -> int:
        return self.name_titles.item(-1) + 1 if len(self.name_titles) else 0

    def __contains__(self, word: str) -> bool:
        place = bisect_left(self.terms, word)
        return self.terms[place : place + 1] == [word]

    def match(self, words: Words, scores: Codes, best: int, *, dated: bool, near: bool) -> None:
        """Raise the `scores` of the titles that have all the words, to no more than `best`.

        If `dated`, the last word can only be a year.
        """
        optional = np.array([near and len(word) <= SHORT for word in words])
        optional &= not optional.all()
        fits, needed = np.zeros((len(words), len(self.terms)), np.uint8), []
        for word, own, spare in zip(words, fits, optional, strict=True):
            first, last = self._starting_with(word)
            postings = [self._postings(first, last)]
            for term, edits in self._near(word, alone=len(words) == 1) if near else ():
                own[term] = _PREFIX - edits
                postings.append(self._postings(term, term + 1))
            own[first:last] = _PREFIX
            own[first : first + (word in self)] = _SAME
            if not spare:
                if not (size := sum(map(len, postings))):
                    return
                needed.append((size, postings))
        # The rarest word's names, once each and in order, which is far kinder to the cache.
        candidates = np.zeros(len(self.name_titles), bool)
        candidates.put(np.concatenate(min(needed, key=itemgetter(0))[1]), True)
        tables = self.name_starts, self.name_terms, self.name_titles, self.name_scores
        _match(np.flatnonzero(candidates), fits, optional, best, dated, *tables, scores)

    def _postings(self, first: int, last: int) -> Rows:
        return self.postings[self.posting_starts.item(first) : self.posting_starts.item(last)]

    def _starting_with(self, word: str) -> tuple[int, int]:
        """A span of the terms. A number starts no other, or "rocky 1" would find "Rocky (1976)"."""
        end = word + ("\0" if word.isdecimal() else "\U0010ffff")
        return bisect_left(self.terms, word), bisect_left(self.terms, end)

    def _near(self, word: str, *, alone: bool) -> list[tuple[int, int]]:
        """The terms that it could be a misspelling of, and the edits to each."""
        if word.isdecimal() or (len(word) <= SHORT and (alone or not word.isascii())):
            return []
        edits, (lengths, letters) = 1 + (len(word) >= LONG), self._sketches
        # An edit changes the length by at most 1, and the set of letters by at most 2.
        possible = np.bitwise_count(letters ^ _sketches([word])[1]) <= 2 * edits
        rows = np.flatnonzero(possible & (np.abs(lengths - len(word)) <= edits)).tolist()
        terms = [self.terms[row] for row in rows]
        found = process.extract(word, terms, scorer=OSA.distance, score_cutoff=edits, limit=None)
        return [(rows[place], distance) for _, distance, place in found]

    @cached_property
    def _sketches(self) -> tuple[Rows, NDArray[np.uint32]]:
        return _sketches(self.terms)


def _names(title: str) -> dict[Words, int]:
    """Each, with the score of a match with the whole of it."""
    names, found = titles.names(title), dict[Words, int]()
    written = [titles.words(name) for name in names]
    for place, (name, own) in enumerate(zip(names, written, strict=True)):
        if not (place and titles.is_note(name)):
            found |= dict.fromkeys(sorted(titles.short_forms(name)), SHORT_FORM)
            found |= dict.fromkeys([*sorted(titles.equivalents(name, own)), own], EQUIVALENT)
    return found | dict.fromkeys([written[0], sum(written, ())], WHOLE)


def _sketches(words: list[str]) -> tuple[Rows, NDArray[np.uint32]]:
    """Each one's length, and its letters as a set of 32 bits."""
    lengths = np.fromiter(map(len, words), np.int32, len(words))
    points = np.frombuffer(" ".join([*words, ""]).encode("utf-32-le"), np.uint32)
    starts = np.cumsum(lengths + 1) - lengths - 1
    return lengths, np.bitwise_or.reduceat(np.uint32(1) << points % 32, starts)


@compiled(nogil=True)
def _match(
    names: Rows,
    fits: Codes,
    optional: Mask,
    best: int,
    dated: bool,
    starts: Offsets,
    terms: Rows,
    name_titles: Rows,
    name_scores: Codes,
    scores: Codes,
) -> None:
    """`fits` is (the query's words, terms)."""
    words, needed = len(fits), len(fits) - optional.sum()
    for name in names:
        first, end, edits, score = starts[name], starts[name + 1], 0, EVERY_WORD
        if end - first < needed:
            continue
        for word in range(words):
            fit = _LEFT_OUT * optional[word]
            for place in range(first, end):
                fit = max(fit, fits[word, np.uint32(terms[np.uint64(place)])])
            edits += max(_PREFIX - fit, 0)
            if not fit or edits > _MAX_EDITS:
                score = 0
                break
        if score and edits:
            score = NEAR - _PER_EDIT * edits - _PARTIAL * (end - first > words + 1)
        elif score:
            for place in range(first, end - words + 1):
                fit = _SAME
                for word in range(words):
                    fit = min(fit, fits[word, terms[place + word]])
                if fit:
                    score = PHRASE if place > first else FIRST_WORDS if fit == _SAME else START
                    break
            if score == FIRST_WORDS and end - first <= words + (not dated):
                score = name_scores[name]
        scores[name_titles[name]] = max(scores[name_titles[name]], min(score, best))
