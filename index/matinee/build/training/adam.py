"""AdamW for one tensor. Runs in the torch process."""

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class Adam:
    """torch's optimizer classes import its compiler, which takes seconds, and use only one core."""

    def __init__(self, weight: Tensor, second_decay: float = 0.999) -> None:
        self._weight, self._second_decay = weight.detach(), second_decay
        self._first, self._second = torch.zeros_like(weight), torch.zeros_like(weight)
        self._steps = torch.zeros((), device=weight.device)

    def step(self, gradient: Tensor, rate: float, weight_decay: float = 0) -> None:
        adamw(
            [self._weight],
            [gradient],
            [self._first],
            [self._second],
            [],
            [self._steps],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=self._second_decay,
            lr=rate,
            weight_decay=weight_decay,
            eps=1e-8,
            maximize=False,
        )
