"""The bodies of test_network.py's tests."""

import sys
from copy import deepcopy

import numpy as np
import pytest
import torch

from matinee.build.training.inputs import TrainingInputs
from matinee.build.training.softmax import sampled_softmax
from matinee.build.training.trainer import Trainer, choose_device
from matinee.core.errors import BuildError
from matinee.data.simulator import demo_dataset
from matinee.models.architecture import Architecture

ARCHITECTURE = Architecture()


def trainer():
    dataset = demo_dataset()
    everything = np.ones(len(dataset.ratings), bool)
    return Trainer(
        TrainingInputs.of(dataset, everything, ~everything, ARCHITECTURE, 1, 0), lambda *_: None
    )


def every_part_learns():
    fitted = trainer()
    fitted.optimizer.param_groups[0]["weight_decay"] = 0  # which would move an unused weight too
    before = deepcopy(fitted.network.state_dict())
    fitted.fine_tune(1)
    after = fitted.network.state_dict()
    assert sum(name.startswith("movie.convolutions") for name in after) == 8
    assert [name for name in after if torch.equal(before[name], after[name])] == []
    assert not after["movie.genres.weight"][0].any()


def numpy_agrees():
    fitted = trainer()
    towers, inputs, network = fitted.fine_tune(1), fitted.inputs, fitted.network.cpu().eval()
    vectors = towers.movie(inputs.features, inputs.movie_slots)
    with torch.no_grad():
        movies = network.movie(*map(torch.tensor, (inputs.movie_slots, *inputs.features)))
        np.testing.assert_allclose(vectors, movies, atol=1e-5)
        levels = np.random.default_rng(0).integers(1, 6, 150)
        heads = network.user(
            torch.tensor([3]),
            torch.tensor([[1, 2, 3]]),
            movies[None, :151],
            torch.tensor([[0, *levels]]),
        )
    recent = ARCHITECTURE.lstm_steps
    for length in (0, 1, recent - 1, 150):
        served = towers.user(
            ARCHITECTURE, 3, (1, 2, 3), vectors[1 : length + 1], levels[:length].astype(np.float32)
        )
        for ours, theirs in zip(served, heads, strict=True):
            # Past recent steps, the served LSTM forgets the oldest.
            np.testing.assert_allclose(
                ours, theirs[0, length], atol=1e-4 if length < recent else 0.02
            )


def softmax_gradient():
    torch.manual_seed(0)
    inputs = [torch.randn(*shape, requires_grad=True) for shape in [(2, 3, 4), (2, 3, 4), (5, 4)]]
    masked, counted = torch.rand(2, 3, 5) < 0.3, torch.rand(2, 3) < 0.8
    queries, right, wrong = inputs
    others = (queries @ wrong.T).masked_fill(masked, -torch.inf)[..., 1:]
    logits = torch.cat(((queries * right).sum(2, keepdim=True), others), 2)
    expected = -(logits.log_softmax(2)[..., 0] * counted).sum()
    loss = sampled_softmax(*inputs, masked, counted)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(
        torch.autograd.grad(loss, inputs), torch.autograd.grad(expected, inputs)
    )


def an_unusable_gpu():
    """A torch with no CUDA that claims a GPU fails as one with no kernels for it does."""
    if torch.cuda.is_available():
        return
    torch.cuda.is_available, notes = lambda: True, []
    assert choose_device("auto", lambda _, note: notes.append(note)).type == "cpu"
    assert "runs on the CPU" in notes[0]
    with pytest.raises(BuildError, match="pass --device cpu"):
        choose_device("cuda", print)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    assert "faiss" not in sys.modules
