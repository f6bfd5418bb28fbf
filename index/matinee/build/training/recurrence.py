"""The user tower's decayed sums, and their gradient. Runs in the torch process.

A loop over the steps would be slow in torch, so both are compiled, and always run on the CPU.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from matinee.core.arrays import Floats, Rows
from matinee.core.compiled import compiled
from matinee.models.towers import RMS_FLOOR


def decayed_sums(
    steps: Tensor, decays: Tensor, admits: Tensor, gaps: Tensor, levels: Tensor
) -> Tensor:
    """(users, steps, 1 + sums, width): each step, then each sum so far, scaled to an RMS of 1.

    At each step, a sum becomes `decays[gap] * sum + admits[level] * step`.
    """
    inputs = (each.cpu().contiguous() for each in (steps.float(), decays, admits, gaps, levels))
    states: Tensor = _DecayedSums.apply(*inputs)  # type: ignore[no-untyped-call]
    return states.to(steps.device)


class _DecayedSums(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, *inputs: Tensor) -> Tensor:  # noqa: ANN401
        steps, decays, admits, gaps, levels = (each.detach().numpy() for each in inputs)
        states = torch.empty(*gaps.shape, 1 + decays.shape[1], steps.shape[2])
        sizes = _forward(steps, decays, admits, gaps, levels, states.numpy())
        context.save_for_backward(states, torch.from_numpy(sizes), *inputs[1:])
        return states

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor | None, ...]:  # noqa: ANN401
        arrays = (
            each.detach().numpy() for each in (slopes[0].contiguous(), *context.saved_tensors)
        )
        return *map(torch.from_numpy, _backward(*arrays)), None, None


@compiled(nogil=True, fastmath=True, error_model="numpy")
def _forward(
    steps: Floats, decays: Floats, admits: Floats, gaps: Rows, levels: Rows, states: Floats
) -> Floats:
    """Fills `states`, and returns the RMS that each sum was divided by."""
    (users, length), (_, count, width) = gaps.shape, decays.shape
    sizes = np.empty((users, length, count), np.float32)
    for user in range(users):
        sums = np.zeros((count, width), np.float32)
        for t in range(length):
            gap, level = gaps[user, t], levels[user, t]
            for i in range(width):
                states[user, t, 0, i] = steps[user, t, i]
            for k in range(count):
                squares = np.float32(0)
                for i in range(width):
                    value = sums[k, i] * decays[gap, k, i] + steps[user, t, i] * admits[level, k, i]
                    sums[k, i] = value
                    squares += value * value
                size = sizes[user, t, k] = np.float32(np.sqrt(squares / width + RMS_FLOOR))
                for i in range(width):
                    states[user, t, k + 1, i] = sums[k, i] / size
    return sizes


@compiled(nogil=True, fastmath=True, error_model="numpy")
def _backward(
    slopes: Floats,
    states: Floats,
    sizes: Floats,
    decays: Floats,
    admits: Floats,
    gaps: Rows,
    levels: Rows,
) -> tuple[Floats, Floats, Floats]:
    """From the gradient of the states, those of the steps, the decays and the admits."""
    (users, length), (_, count, width) = gaps.shape, decays.shape
    of_steps = np.empty((users, length, width), np.float32)
    of_decays, of_admits = np.zeros_like(decays), np.zeros_like(admits)
    for user in range(users):
        of_sums = np.zeros((count, width), np.float32)
        for t in range(length - 1, -1, -1):
            gap, level = gaps[user, t], levels[user, t]
            for i in range(width):
                of_steps[user, t, i] = slopes[user, t, 0, i]
            for k in range(count):
                along = np.float32(0)
                for i in range(width):
                    along += slopes[user, t, k + 1, i] * states[user, t, k + 1, i]
                along, size = along / np.float32(width), sizes[user, t, k]
                for i in range(width):
                    across = slopes[user, t, k + 1, i] - along * states[user, t, k + 1, i]
                    of_sums[k, i] += across / size
                for i in range(width):
                    of_steps[user, t, i] += of_sums[k, i] * admits[level, k, i]
                for i in range(width):
                    of_admits[level, k, i] += of_sums[k, i] * states[user, t, 0, i]
                before = sizes[user, t - 1, k] if t else np.float32(0)
                for i in range(width):
                    of_decays[gap, k, i] += of_sums[k, i] * states[user, t - 1, k + 1, i] * before
                for i in range(width):
                    of_sums[k, i] *= decays[gap, k, i]
    return of_steps, of_decays, of_admits
