"""Muon for the user tower's dense layers, and AdamW for the rest. Runs in the torch process."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import torch
from torch import Tensor

from matinee.build.training.network import Network

MOMENTUM = 0.9
UPDATE_RMS = 0.2  # about that of AdamW's updates, so that one learning rate suits both
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # Muon's usual coefficients
ITERATIONS = 5


class Optimizer:
    """torch's own Muon works in bfloat16, which is very slow on a processor that lacks it."""

    def __init__(self, network: Network, weight_decay: float) -> None:
        user = network.user
        matrices = [layer.weight for layer in (user.hidden, user.next, user.later, user.rating)]
        self.weights, self.weight_decay = list(network.parameters()), weight_decay
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        others = [weight for weight in self.weights if weight not in self._momenta]
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), fused=True)
        for weight in self.weights:
            weight.grad = torch.zeros_like(weight)

    def step(self, gradients: Sequence[Sequence[Tensor]], rate: float, pool: Executor) -> None:
        """`gradients` has each batch's, in the order of `weights`. They may be sparse."""
        for weight, *parts in zip(self.weights, *gradients, strict=True):
            assert weight.grad is not None
            weight.grad.zero_()
            for part in parts:
                weight.grad.add_(part)
        updates = pool.map(partial(self._muon, rate=rate), self._momenta)
        self._adam.param_groups[0].update(lr=rate, weight_decay=self.weight_decay)
        self._adam.step()
        list(updates)

    @torch.no_grad()
    def _muon(self, matrix: Tensor, rate: float) -> None:
        assert matrix.grad is not None
        momentum = self._momenta[matrix].mul_(MOMENTUM).add_(matrix.grad)
        update = _orthogonalized(matrix.grad + MOMENTUM * momentum)
        size = rate * UPDATE_RMS * max(matrix.shape) ** 0.5
        matrix.mul_(1 - rate * self.weight_decay).sub_(update, alpha=size)


def _orthogonalized(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalized(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
