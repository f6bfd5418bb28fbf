"""Muon for the user tower's dense layers, and AdamW for the rest. Runs in the torch process."""

from collections.abc import Sequence
from concurrent.futures import Executor

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from matinee.build.training.adam import Adam
from matinee.build.training.network import Network

MOMENTUM = 0.9
UPDATE_RMS = 0.2  # about that of AdamW's updates, so that one learning rate suits both
NEWTON_SCHULZ = 3.4445, -4.775, 2.0315  # Muon's usual coefficients
ITERATIONS = 5
PIECE = 2**18  # weights that AdamW updates in one go, on one core


class Optimizer:
    def __init__(self, network: Network, weight_decay: float) -> None:
        user = network.user
        matrices = [layer.weight for layer in (user.hidden, user.next, user.later, user.rating)]
        dense = set(matrices)
        others = [each for each in network.parameters() if each not in dense]
        self.weights, self.weight_decay = matrices + others, weight_decay
        # The others become views of one vector, which is cut into equal pieces whatever they are.
        vector = parameters_to_vector(others).detach()
        vector_to_parameters(vector, others)
        total, totals = torch.zeros_like(vector), [torch.zeros_like(each) for each in matrices]
        parts = torch.split(total, [each.numel() for each in others])
        self._totals = [*totals, *map(Tensor.view_as, parts, others, strict=True)]
        adams = [Adam(piece, 0.98) for piece in torch.split(vector, PIECE)]
        self._pieces: list[tuple[_Muon | Adam, Tensor]] = [
            *zip(map(_Muon, matrices), totals, strict=True),
            *zip(adams, torch.split(total, PIECE), strict=True),
        ]

    def step(self, gradients: Sequence[Sequence[Tensor]], rate: float, pool: Executor) -> None:
        """`gradients` has each batch's, in the order of `weights`. They may be sparse."""
        for total, *parts in zip(self._totals, *gradients, strict=True):
            for part in parts:
                total.add_(part)

        def update(piece: tuple[_Muon | Adam, Tensor]) -> None:
            rule, gradient = piece
            rule.step(gradient, rate, self.weight_decay)
            gradient.zero_()

        list(pool.map(update, self._pieces))


class _Muon:
    """torch's own works in bfloat16, which is very slow on a processor that lacks it."""

    def __init__(self, matrix: Tensor) -> None:
        self._matrix, self._momentum = matrix.detach(), torch.zeros_like(matrix)

    def step(self, gradient: Tensor, rate: float, weight_decay: float) -> None:
        self._momentum.mul_(MOMENTUM).add_(gradient)
        update = _orthogonalized(gradient + MOMENTUM * self._momentum)
        size = rate * UPDATE_RMS * max(update.shape) ** 0.5
        self._matrix.mul_(1 - rate * weight_decay).sub_(update, alpha=size)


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
