"""What the user chooses about a build. A version keeps it for its rebuilds."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Settings:
    epochs: int | None = None  # at most; None fits the number to the data's size
    neighbors: int = 80
    seed: int = 0
    device: str = field(default="auto", compare=False)  # or "cpu" or "cuda". This one is not kept.
