"""Finding movies by what people type, among the titles of a build and those listed since."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from matinee.core import titles
from matinee.core.arrays import Codes, Mask, Rows
from matinee.core.title_index import EQUIVALENT, FIRST_WORDS, NEAR, WHOLE, TitleIndex
from matinee.core.titles import Words

BLOCK = 2048  # new titles to an index. The first search after a change indexes the last block.
MAX_NEAR_WORDS = 12  # in a query, past which misspellings are not looked for


@dataclass(frozen=True)
class TitleSearch:
    """Never changes. Titles are numbered in the order that they were added."""

    blocks: tuple[TitleIndex, ...]
    pending: tuple[tuple[str, int], ...] = ()

    def extended(self, movies: Iterable[tuple[str, int]]) -> TitleSearch:
        """With more titles and years."""
        pending = (*self.pending, *movies)
        if len(pending) < BLOCK:
            return TitleSearch(self.blocks, pending)
        return TitleSearch((*self.blocks, TitleIndex.of(pending)))

    def scores(self, query: str, numbers: Rows | slice, allowed: Mask) -> Codes:
        """Of the titles with these `numbers`: hundredths of what SearchMoviesResponse describes."""
        names, year = titles.names(query), titles.year(query)
        parts = [titles.words(name) for name in names]
        own, dated = sum(parts, ()), (str(year),) * bool(year)
        others = (
            {titles.spaced(names[0]), *titles.equivalents(names[0], own)} if len(names) == 1 else ()
        )
        spellings = {other + dated: EQUIVALENT for other in others} | {own + dated: WHOLE}
        scores = self._match(spellings, dated=bool(year))[numbers]
        # "Nine" is the whole of "9" only if there is no "Nine", not even one that is withdrawn.
        # A bare "9" is never the whole of "Nine", since it may as well be an id.
        if FIRST_WORDS < (best := scores.max(initial=0)) < WHOLE and not query.strip().isdecimal():
            scores[scores == best] = WHOLE
        if not (scores := scores * allowed).any() and len(own) <= MAX_NEAR_WORDS:
            misspelt = self._match(dict.fromkeys(spellings, NEAR), near=True)
            respaced = self._match(dict.fromkeys(self._respaced(own + dated), NEAR))
            near = np.maximum(misspelt, respaced)
            if year or (len(own) > 1 and titles.year(f"({own[-1]})")):  # which may be wrong
                undated = {words[:-1]: WHOLE for words in spellings}
                near[self._match(undated) > FIRST_WORDS] = NEAR
            scores = near[numbers] * allowed
        return scores

    def _match(
        self, spellings: dict[Words, int], *, dated: bool = False, near: bool = False
    ) -> Codes:
        """`spellings` have the highest score that each can give."""
        found = [np.zeros(len(index), np.uint8) for index in self._indexes]
        for index, scores in zip(self._indexes, found, strict=True):
            for words, best in spellings.items():
                if words:
                    index.match(words, scores, best, dated=dated, near=near)
        return np.concatenate(found)

    def _respaced(self, words: Words) -> Iterator[Words]:
        """With a space added or taken out, as in "starwars" and "good fellas"."""
        for place, word in enumerate(words):
            split = [((word[:cut], word[cut:]), 1) for cut in range(2, len(word) - 1)]
            joined = [((word + after,), 2) for after in words[place + 1 : place + 2]]
            for new, replaced in (*split, *joined):
                if any(all(each in index for each in new) for index in self._indexes):
                    yield (*words[:place], *new, *words[place + replaced :])

    @cached_property
    def _indexes(self) -> tuple[TitleIndex, ...]:
        return (*self.blocks, TitleIndex.of(self.pending)) if self.pending else self.blocks
