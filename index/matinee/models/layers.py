"""Network layers for serving, with no torch."""

from dataclasses import dataclass

import numba
import numpy as np

from matinee.core.arrays import Floats
from matinee.core.compiled import compiled


@dataclass(frozen=True)
class Dense:
    weight: Floats  # (inputs, outputs)
    bias: Floats

    def __call__(self, inputs: Floats) -> Floats:
        return inputs @ self.weight + self.bias


@compiled(fastmath=True, error_model="numpy")
def lstm_state(inputs: Floats, recurrent: Floats) -> Floats:
    """The LSTM's last state. `inputs`, which it overwrites, are each step's part of the gates."""
    width = len(recurrent)
    state, cell = np.zeros(width, np.float32), np.zeros(width, np.float32)
    for step in range(len(inputs)):
        gates = inputs[step]
        for i in range(0, width, 4):
            a, b, c, d = recurrent[i], recurrent[i + 1], recurrent[i + 2], recurrent[i + 3]
            p, q, r, s = state[i], state[i + 1], state[i + 2], state[i + 3]
            for j in range(len(gates)):
                gates[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
        admit, forget, fresh, output = gates, gates[width:], gates[2 * width :], gates[3 * width :]
        for i in range(width):
            cell[i] = _sigmoid(forget[i]) * cell[i] + _sigmoid(admit[i]) * _tanh(fresh[i])
            state[i] = _sigmoid(output[i]) * _tanh(cell[i])
    return state


@numba.njit(inline="always")
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction, good to 1e-4. Unlike the library's, it runs 16 at a time."""
    f = np.float32
    x = min(max(x, f(-4.97)), f(4.97))
    s = x * x
    return (
        x
        * (f(135135) + s * (f(17325) + s * (f(378) + s)))
        / (f(135135) + s * (f(62370) + s * (f(3150) + s * f(28))))
    )


@numba.njit(inline="always")
def _sigmoid(x: np.float32) -> np.float32:
    return np.float32(0.5) * (np.float32(1) + _tanh(np.float32(0.5) * x))
