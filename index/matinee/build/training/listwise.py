"""Fitting a ranker with a listwise softmax loss. Runs in the torch process."""

import numpy as np
import torch
from torch import nn

from matinee.build.parallel import threads
from matinee.build.progress import Report
from matinee.build.training.adam import Adam
from matinee.build.training.inputs import RankerInputs
from matinee.core.arrays import Floats
from matinee.models.layers import Dense
from matinee.models.ranker import Ranker

STEPS, BATCH, LEARNING_RATE = 600, 128, 0.01
MIN_EXAMPLES = 15  # with fewer, the blend stands
PULL = 20.0  # towards the starting blend, as a Gaussian prior's precision on each weight


def fit(tasks: list[RankerInputs], report: Report) -> list[Ranker]:
    """Side by side, since one fit's steps are too small to share among cores."""
    torch.set_num_threads(1)
    with threads() as pool:
        rankers = list[Ranker]()
        for ranker in pool.map(_fit, tasks):
            rankers.append(ranker)
            report(len(rankers) / len(tasks), "")
    return rankers


def _fit(task: RankerInputs) -> Ranker:
    """The fewer the examples, the closer the ranker stays to where it starts."""
    examples, untrained, units, seed = task
    if len(examples) < MIN_EXAMPLES:
        return untrained
    blend, random = untrained.linear, torch.Generator().manual_seed(seed)
    sample = np.concatenate([each.features for each in examples[:2000]])
    mean, spread = sample.mean(axis=0), sample.std(axis=0)
    spread[spread < 1e-3] = np.inf  # a constant, such as the mean rating where nothing is rated

    def padded(arrays: list[Floats], padding: float) -> torch.Tensor:
        return nn.utils.rnn.pad_sequence([torch.tensor(each) for each in arrays], True, padding)

    inputs = padded([(each.features - mean) / spread for each in examples], 0)
    gains = padded([each.gains for each in examples], 0)
    start = padded([each.features @ blend + each.log_weights for each in examples], -1e4)
    linear = torch.zeros(len(blend), requires_grad=True)
    hidden = (torch.randn(len(blend), units, generator=random) * 0.1).requires_grad_()
    bias = torch.zeros(units, requires_grad=True)
    output = (torch.randn(units, generator=random) * 0.01).requires_grad_()
    weights = linear, hidden, bias, output
    optimizers = list(map(Adam, weights))
    for step in range(STEPS):
        chosen = torch.randint(len(examples), [BATCH], generator=random)
        batch = inputs[chosen]
        scores = start[chosen] + batch @ linear + (batch @ hidden + bias).relu() @ output
        loss = -(scores.log_softmax(1) * gains[chosen]).sum() / BATCH
        size = sum((each**2).sum() for each in (linear, hidden, output))
        gradients = torch.autograd.grad(loss + PULL / 2 * size / len(examples), weights)
        for optimizer, gradient in zip(optimizers, gradients, strict=True):
            optimizer.step(gradient.contiguous(), LEARNING_RATE * (1 - step / STEPS))

    # The scaling of the inputs moves into the weights.
    weight = hidden.detach().numpy() / spread[:, None]
    return Ranker(
        blend + linear.detach().numpy() / spread,
        Dense(weight, bias.detach().numpy() - mean @ weight),
        output.detach().numpy(),
    )
