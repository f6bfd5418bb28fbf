"""Network layers for serving, with no torch."""

from dataclasses import dataclass

from matinee.core.arrays import Floats


@dataclass(frozen=True)
class Dense:
    weight: Floats  # (inputs, outputs)
    bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return inputs @ self.weight + self.bias
