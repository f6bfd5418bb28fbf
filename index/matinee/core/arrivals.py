"""When movies joined the catalogue, and about how many people have been shown the new ones."""

import math
from hashlib import blake2b
from typing import NamedTuple

BUCKETS = 1024


class Arrival(NamedTuple):
    time: float | None = None  # None: it was there from the start, and its licence began later
    shown: int = 0  # a bit for each bucket of users, one of whom was shown it

    @property
    def audience(self) -> float:
        """How many were shown it, by linear counting. Each counts once, and none is named."""
        return -BUCKETS * math.log(1 - self.shown.bit_count() / (BUCKETS + 1))


def bucket(user_id: str, movie_id: str) -> int:
    return (
        int.from_bytes(blake2b(f"{movie_id}\0{user_id}".encode(), digest_size=2).digest()) % BUCKETS
    )
