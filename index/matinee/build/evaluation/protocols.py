"""The ways of measuring a model. docs/quality.md defines them."""

from enum import StrEnum


class Protocol(StrEnum):
    NEXT = "next"
    LIKED = "liked"
    CUTOFF = "cutoff"
    REPLAY = "replay"
    RATING = "rating"
