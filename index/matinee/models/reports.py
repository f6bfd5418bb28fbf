"""What a build records about itself."""

from typing import TypedDict


class Metric(TypedDict):
    """One measurement, with its 95% confidence interval."""

    protocol: str
    strategy: str
    metric: str
    value: float
    low: float
    high: float
    sample_size: int


class Epoch(TypedDict):
    """The network's loss on the next movie, in one pass of the validation fit."""

    loss: float
    held_out_loss: float | None
    kept: bool  # training went on from this one
