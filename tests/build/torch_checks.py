"""The bodies of test_network.py's tests."""

import sys
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

from matinee.build.training.inputs import TrainingInputs
from matinee.build.training.network import Steps
from matinee.build.training.recurrence import decayed_sums
from matinee.build.training.softmax import sampled_softmax
from matinee.build.training.trainer import Trainer, choose_device
from matinee.core.aggregation import Evidence
from matinee.core.errors import BuildError
from matinee.core.events import TICK
from matinee.core.user import Profile, UserContext
from matinee.data.simulator import demo_dataset
from matinee.models.architecture import Architecture
from matinee.models.towers import RMS_FLOOR, timing

ARCHITECTURE = Architecture()
WEEK = 7 * 86_400


def trainer():
    dataset = demo_dataset()
    weeks = dataset.ratings.times // WEEK * WEEK  # so that there are ties to learn from
    dataset = replace(dataset, ratings=replace(dataset.ratings, times=weeks))
    everything = np.ones(len(dataset.ratings), bool)
    return Trainer(
        TrainingInputs.of(dataset, everything, ~everything, ARCHITECTURE, 1, 0), lambda *_: None
    )


def every_part_learns():
    fitted = trainer()
    fitted.optimizer.weight_decay = 0  # which would move an unused weight too
    before = deepcopy(fitted.network.state_dict())
    fitted.fine_tune(1)
    after = fitted.network.state_dict()
    assert sum(name.startswith("movie.convolutions") for name in after) == 8
    assert [name for name in after if torch.equal(before[name], after[name])] == []
    assert not after["movie.genres.weight"][0].any()


def viewer(length):
    """Their gaps are of every kind, and more of them are ties than are counted."""
    random = np.random.default_rng(0)
    gaps = np.exp(random.uniform(0, 16, length)) * (random.random(length) < 0.5)
    gaps[:2], gaps[10:25] = 1e4, 0
    stars = random.integers(1, 6, length).astype(np.float32)
    movies, evidence = np.arange(length, dtype=np.int32), np.full(length, Evidence.RATED, np.uint8)
    return UserContext(movies, stars, stars, evidence, gaps.cumsum(), Profile(), 3)


def numpy_agrees():
    fitted = trainer()
    network, inputs = fitted.network.cpu().eval(), fitted.inputs
    with torch.no_grad():
        for weight in network.user.parameters():
            if not weight.any():  # At zero, a slip would not show.
                weight.normal_(std=0.1)
        towers = fitted._export()
        vectors = towers.movie(inputs.features, inputs.movie_slots)
        movies = network.movie(*map(torch.tensor, (inputs.movie_slots, *inputs.features)))
        np.testing.assert_allclose(vectors, movies, atol=1e-5)

    profile = Profile(min(towers.vocabulary.genders), 30, min(towers.vocabulary.occupations))
    whole = viewer(ARCHITECTURE.history + 30)._replace(profile=profile)
    undated = whole._replace(times=whole.times * np.nan)
    for user in (*map(whole.first, (0, 1, 2, 24, 199, 200, 230)), undated.first(20)):
        columns = (user.movies, user.stars, *timing(user.times))
        rows, *rest = (
            torch.tensor([[0, *each]]).long()[:, -ARCHITECTURE.history :] for each in columns
        )
        slots, traits = [towers.user_slots.item(3)], [towers.traits(profile)]
        heads = network.user(torch.tensor(slots), torch.tensor(traits), Steps(movies[rows], *rest))
        for ours, theirs in zip(
            towers.user_vectors(user, vectors[user.movies]), heads, strict=True
        ):
            np.testing.assert_allclose(ours, theirs[0, -1].detach(), atol=1e-4)


def stopped_and_unordered_movies():
    fitted = trainer()
    towers = fitted.fine_tune(1)
    vectors = towers.movie(fitted.inputs.features, fitted.inputs.movie_slots)

    def heads(user, places, **changes):
        columns = {name: getattr(user, name)[places] for name in UserContext._fields[:5]}
        user = user._replace(**columns | changes)
        return np.concatenate(towers.user_vectors(user, vectors[user.movies]))

    user = viewer(8)
    user.evidence[[2, 7]] = Evidence.STOPPED
    np.testing.assert_array_equal(heads(user, slice(None)), heads(user, [0, 1, 3, 4, 5, 6]))
    assert not np.allclose(heads(user, [2]), heads(user, []))  # With nothing else, they count.

    turns = [heads(user, np.roll([3, 4, 5], turn), times=np.full(3, np.nan)) for turn in range(3)]
    named = heads(user, [5, 4, 3], times=np.arange(3.0))
    np.testing.assert_allclose(named, np.mean(turns, axis=0), atol=1e-5)

    untimed = heads(user, slice(None), times=np.full(8, np.nan))
    listed = heads(user, slice(None), times=2e9 + TICK * np.arange(8))
    np.testing.assert_array_equal(listed, untimed)
    assert not np.allclose(heads(user, slice(None), times=np.full(8, 2e9)), untimed)


def sums_gradient():
    torch.manual_seed(0)
    inputs = [torch.rand(*shape, requires_grad=True) for shape in [(2, 7, 5), (3, 2, 5), (4, 2, 5)]]
    gaps, levels, slopes = (
        torch.randint(3, (2, 7)),
        torch.randint(4, (2, 7)),
        torch.randn(2, 7, 3, 5),
    )
    steps, decays, admits = inputs
    sums = [0]
    for t in range(7):
        sums.append(decays[gaps[:, t]] * sums[-1] + admits[levels[:, t]] * steps[:, t, None])
    scaled = torch.rms_norm(torch.stack(sums[1:], 1), [5], eps=RMS_FLOOR)
    expected, states = (
        torch.cat((steps[:, :, None], scaled), 2),
        decayed_sums(*inputs, gaps, levels),
    )
    torch.testing.assert_close(states, expected)
    torch.testing.assert_close(
        torch.autograd.grad(states, inputs, slopes), torch.autograd.grad(expected, inputs, slopes)
    )


def softmax_gradient():
    torch.manual_seed(0)
    inputs = [torch.randn(*shape, requires_grad=True) for shape in [(2, 3, 4), (2, 3, 4), (5, 4)]]
    met, counted = torch.randint(-2, 8, (2, 5)) / 2, torch.rand(2, 3) < 0.8
    masked = met[:, None] <= torch.arange(3)[:, None]
    queries, right, wrong = inputs
    others = (queries @ wrong.T).masked_fill(masked, -torch.inf)[..., 1:]
    logits = torch.cat(((queries * right).sum(2, keepdim=True), others), 2)
    expected = -(logits.log_softmax(2)[..., 0] * counted).sum()
    loss = sampled_softmax(*inputs, met, counted)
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
