"""The store's one changing file, which says what is served and what is waiting."""

from typing import NamedTuple, Self

_ROLLED_BACK = "rolled back"


class Pointer(NamedTuple):
    version: str
    rolled_back: bool = False
    staged: str = ""  # a version that serves nobody until it is promoted
    replaced: str = ""  # after a promotion: the version that was current before

    @classmethod
    def parse(cls, text: str) -> Self:
        version, *notes = (line.strip() for line in text.strip().split("\n"))
        names = dict(note.partition(" ")[::2] for note in notes)
        return cls(
            version, _ROLLED_BACK in notes, names.get("staged", ""), names.get("replaced", "")
        )

    def __str__(self) -> str:
        lines = [
            self.version,
            _ROLLED_BACK * self.rolled_back,
            self.staged and f"staged {self.staged}",
            self.replaced and f"replaced {self.replaced}",
        ]
        return "".join(f"{line}\n" for line in lines if line)
