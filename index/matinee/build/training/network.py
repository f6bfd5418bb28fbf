"""The two-tower network in torch. `matinee.models.towers` is its twin for serving."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from matinee.core.arrays import Floats
from matinee.models import towers
from matinee.models.architecture import Architecture
from matinee.models.layers import Dense
from matinee.models.vocabulary import Vocabulary

ID_WIDTH, TRAIT_WIDTH, CONTENT_WIDTH, HIDDEN = 32, 16, 16, 256


def _embedding(count: int, width: int, spread: float) -> nn.Embedding:
    """Row 0 stands for "none": it is zero, and is never trained."""
    table = torch.randn(count, width) * spread
    table[0] = 0
    return nn.Embedding(count, width, padding_idx=0, _weight=table)


def _array(tensor: Tensor) -> Floats:
    return np.array(tensor.detach().float().cpu().numpy(), order="C")


def _dense(layer: nn.Linear) -> Dense:
    return Dense(_array(layer.weight.T), _array(layer.bias))


class MovieTower(nn.Module):
    def __init__(self, architecture: Architecture, vocabulary: Vocabulary, slots: int) -> None:
        super().__init__()
        width, windows, filters = (
            architecture.width,
            architecture.title_windows,
            architecture.title_filters,
        )
        self.widest = max(windows)
        self.ids = _embedding(slots, width, 0.05)
        self.genres = _embedding(len(vocabulary.genres) + 1, 2 * CONTENT_WIDTH, 0.2)
        self.eras = _embedding(vocabulary.eras, CONTENT_WIDTH, 0.05)
        self.words = _embedding(len(vocabulary.words) + 1, CONTENT_WIDTH, 0.1)
        self.convolutions = nn.ModuleList(nn.Linear(w * CONTENT_WIDTH, filters) for w in windows)
        self.content = nn.Linear(3 * CONTENT_WIDTH + filters * len(windows), width)
        # Only training reads this head. Served ratings come from the factorization.
        self.rating = nn.Linear(width, architecture.rating_width + 1)
        nn.init.zeros_(self.content.bias)

    def forward(self, slots: Tensor, words: Tensor, genres: Tensor, eras: Tensor) -> Tensor:
        movies, starts = words.nonzero(as_tuple=True)  # a window starts at each word
        windows = functional.pad(words, (0, self.widest - 1)).unfold(1, self.widest, 1)
        found = functional.linear(
            self.words(windows[movies, starts]).flatten(1), *self._convolution()
        )
        title = found.new_zeros(len(words), found.shape[1])
        title = title.scatter_reduce(0, movies[:, None].expand_as(found), found, "amax")
        parts = (self.genres(genres).sum(1), self.eras(eras), title)
        vectors: Tensor = self.ids(slots) + self.content(torch.cat(parts, 1))
        return vectors

    def _convolution(self) -> tuple[Tensor, Tensor]:
        """Every window's filters as one layer, which is several times faster than four."""
        widest = self.widest * CONTENT_WIDTH
        layers = [layer for layer in self.convolutions if isinstance(layer, nn.Linear)]
        weights = [functional.pad(c.weight, (0, widest - c.in_features)) for c in layers]
        return torch.cat(weights), torch.cat([layer.bias for layer in layers])

    def export(self) -> towers.MovieTower:
        weight, bias = self._convolution()
        return towers.MovieTower(
            _array(self.ids.weight),
            _array(self.genres.weight),
            _array(self.eras.weight),
            _array(self.words.weight),
            Dense(_array(weight.T), _array(bias)),
            _dense(self.content),
        )


class Heads(NamedTuple):
    """`UserVectors` after each step: (users, steps, width)."""

    next: Tensor
    later: Tensor
    rating: Tensor


class UserTower(nn.Module):
    decay: Tensor

    def __init__(self, architecture: Architecture, vocabulary: Vocabulary, slots: int) -> None:
        super().__init__()
        width, history, sums = (
            architecture.width,
            architecture.history,
            len(architecture.half_lives),
        )
        self.head_widths = [width, width, architecture.rating_width + 1]
        self.ids = _embedding(slots, ID_WIDTH, 0.01)
        self.id_layer = nn.Linear(ID_WIDTH, architecture.rating_width + 1, bias=False)
        self.traits = nn.ModuleList(
            nn.Sequential(
                _embedding(size, TRAIT_WIDTH, 0.1),
                nn.Linear(TRAIT_WIDTH, TRAIT_WIDTH),
                nn.ReLU(),
                nn.Linear(TRAIT_WIDTH, HIDDEN, bias=False),  # the trait's part of `hidden`
            )
            for size in vocabulary.trait_sizes
        )
        self.gates = _embedding(6, width, 0)
        nn.init.ones_(self.gates.weight[1:])
        self.shifts = nn.Embedding(6, width, _weight=torch.randn(6, width) * 0.01)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.hidden = nn.Linear((sums + 2) * width, HIDDEN)
        self.heads = nn.Linear(HIDDEN, sum(self.head_widths))
        decay = torch.zeros(history, sums, history)
        for step, weights in enumerate(architecture.decays):
            decay[step, :, : step + 1] = torch.from_numpy(weights)
        self.register_buffer("decay", decay, persistent=False)
        self.trait_sizes = vocabulary.trait_sizes

    def forward(
        self,
        slots: Tensor,
        traits: Tensor,
        movies: Tensor,
        levels: Tensor,
        kept: Tensor | None = None,
    ) -> Heads:
        """`movies` (users, steps, width) were given `levels` stars; level 0 starts a history."""
        users, length = levels.shape
        steps = functional.rms_norm(
            movies * self.gates(levels) + self.shifts(levels), [movies.shape[-1]], eps=1e-6
        )
        if kept is not None:  # dropout, drawn by the caller so that threads share no generator
            steps = steps * kept
        if torch.is_autocast_enabled(steps.device.type):
            steps = steps.bfloat16()
        decay = self.decay[:length, :, :length].flatten(0, 1).to(steps.dtype)
        sums = torch.bmm(decay.expand(users, -1, -1).contiguous(), steps).view(users, length, -1)
        history = self.hidden(torch.cat((steps, sums, self.lstm(steps)[0].to(steps.dtype)), 2))
        profile = torch.stack([layers(traits[:, k]) for k, layers in enumerate(self.traits)]).sum(0)
        heads = self.heads((history + profile[:, None]).relu())
        following, later, rating = heads.split(self.head_widths, 2)
        # The id reaches the rating alone: it could only memorise what the other heads predict.
        return Heads(following, later, rating + self.id_layer(self.ids(slots))[:, None])

    def export(self) -> towers.UserTower:
        device, lstm = self.decay.device, self.lstm.state_dict()
        genders, ages, occupations = (
            _array(layers(torch.arange(size, device=device)))
            for layers, size in zip(self.traits, self.trait_sizes, strict=True)
        )
        return towers.UserTower(
            _array(self.id_layer(self.ids.weight)),
            genders,
            ages,
            occupations,
            _array(self.gates.weight),
            _array(self.shifts.weight),
            Dense(_array(lstm["weight_ih_l0"].T), _array(lstm["bias_ih_l0"] + lstm["bias_hh_l0"])),
            _array(lstm["weight_hh_l0"].T),
            _dense(self.hidden),
            _dense(self.heads),
        )


class Network(nn.Module):
    def __init__(
        self, architecture: Architecture, vocabulary: Vocabulary, movie_slots: int, user_slots: int
    ) -> None:
        super().__init__()
        self.movie = MovieTower(architecture, vocabulary, movie_slots)
        self.user = UserTower(architecture, vocabulary, user_slots)

    def stars(self, users: Tensor, movies: Tensor) -> Tensor:
        """The towers' dot product, plus a bias from each. `users` is the rating head."""
        rated = self.movie.rating(movies)
        product = (users[..., :-1] * rated[..., :-1]).sum(-1)
        stars: Tensor = 3.5 + (product + users[..., -1] + rated[..., -1]).float()
        return stars
