"""The two-tower network in torch. `matinee.models.towers` is its twin for serving."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from matinee.build.training.recurrence import decayed_sums
from matinee.core.arrays import Floats
from matinee.models import towers
from matinee.models.architecture import Architecture
from matinee.models.layers import Dense
from matinee.models.towers import GAPS, LEVELS, RMS_FLOOR, TIES
from matinee.models.vocabulary import Vocabulary

ID_WIDTH, TRAIT_WIDTH, CONTENT_WIDTH = 32, 16, 16
DECAY_PACE = 4  # how much faster than other weights the decays' logits learn


def _embedding(count: int, width: int, spread: float, *, sparse: bool = False) -> nn.Embedding:
    """Row 0 stands for "none": it is zero, and is never trained."""
    table = torch.randn(count, width) * spread
    table[0] = 0
    return nn.Embedding(count, width, padding_idx=0, sparse=sparse, _weight=table)


def _array(tensor: Tensor) -> Floats:
    return np.array(tensor.detach().float().cpu().numpy(), order="C")


def _dense(*layers: nn.Linear) -> Dense:
    """One layer that gives all of their outputs."""
    weight = torch.cat([layer.weight for layer in layers])
    return Dense(_array(weight.T), _array(torch.cat([layer.bias for layer in layers])))


class MovieTower(nn.Module):
    def __init__(self, architecture: Architecture, vocabulary: Vocabulary, slots: int) -> None:
        super().__init__()
        width, windows, filters = (
            architecture.width,
            architecture.title_windows,
            architecture.title_filters,
        )
        self.widest = max(windows)
        self.ids = _embedding(slots, width, 0.05, sparse=True)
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


class Steps(NamedTuple):
    """Histories, as (users, steps)."""

    movies: Tensor  # their vectors, along a third axis
    levels: Tensor  # their stars, or 0 for the step that starts a history
    gaps: Tensor  # these two are from `towers.timing`
    ties: Tensor


class Heads(NamedTuple):
    """`UserVectors` after each step: (users, steps, width)."""

    next: Tensor
    later: Tensor  # after every `stride`th
    rating: Tensor


class UserTower(nn.Module):
    """Row 0 of each table of gaps is zero, so a gap that the data lacks is read as unknown."""

    start_decays: Tensor

    def __init__(self, architecture: Architecture, vocabulary: Vocabulary, slots: int) -> None:
        super().__init__()
        width, hidden, sums = architecture.width, architecture.hidden, len(architecture.half_lives)
        self.trait_sizes = vocabulary.trait_sizes
        self.ids = _embedding(slots, ID_WIDTH, 0.01, sparse=True)
        self.id_layer = nn.Linear(ID_WIDTH, architecture.rating_width + 1, bias=False)
        self.traits = nn.ModuleList(
            nn.Sequential(
                _embedding(size, TRAIT_WIDTH, 0.1),
                nn.Linear(TRAIT_WIDTH, TRAIT_WIDTH),
                nn.ReLU(),
                nn.Linear(TRAIT_WIDTH, hidden, bias=False),  # the trait's part of `hidden`
            )
            for size in vocabulary.trait_sizes
        )
        self.gates = _embedding(LEVELS, width, 0)
        nn.init.ones_(self.gates.weight[1:])
        self.level_shifts = nn.Parameter(torch.randn(LEVELS, width) * 0.01)
        self.gap_shifts = nn.Parameter(torch.zeros(GAPS - 1, width))
        decays = 0.5 ** (1 / torch.tensor(architecture.half_lives))
        self.register_buffer("start_decays", decays.logit()[:, None], persistent=False)
        self.decays = nn.Parameter(torch.zeros(sums, width))
        self.gap_decays = nn.Parameter(torch.zeros(GAPS - 1, sums, width))
        self.shared_gap_decays = nn.Parameter(torch.zeros(GAPS - 1, sums, 1))
        self.admits = nn.Parameter(torch.zeros(LEVELS, sums, width))
        self.last_gaps = nn.Parameter(torch.zeros(GAPS - 1, hidden))
        self.last_ties = nn.Parameter(torch.zeros(TIES - 1, hidden))
        self.hidden = nn.Linear((sums + 1) * width, hidden)
        self.next, self.later = nn.Linear(hidden, width), nn.Linear(hidden, width)
        self.rating = nn.Linear(hidden, architecture.rating_width + 1)

    def forward(
        self,
        slots: Tensor,
        traits: Tensor,
        history: Steps,
        stride: int = 1,
        kept: Tensor | None = None,
    ) -> Heads:
        movies, levels, gaps, ties = history
        shifts, decays, timings = self._tables()
        steps = movies * self.gates(levels) + _rows(shifts, levels, gaps)
        steps = functional.rms_norm(steps, [steps.shape[-1]], eps=RMS_FLOOR)
        if kept is not None:  # dropout, drawn by the caller so that threads share no generator
            steps = steps * kept
        hidden = self.hidden(decayed_sums(steps, decays, 1 + self.admits, gaps, levels).flatten(2))
        profile = torch.stack([layers(traits[:, k]) for k, layers in enumerate(self.traits)]).sum(0)
        hidden = _rows(timings, gaps, ties).add_(hidden).add_(profile[:, None]).relu_()
        # The id reaches the rating alone: it could only memorise what the other heads predict.
        rating = self.rating(hidden) + self.id_layer(self.ids(slots))[:, None]
        return Heads(self.next(hidden), self.later(hidden[:, ::stride]), rating)

    def _tables(self) -> tuple[Tensor, Tensor, Tensor]:
        """`shifts`, `decays` and `ties`, as `towers.UserTower` has them."""
        learned = self.decays + _led_by_zero(self.gap_decays + self.shared_gap_decays)
        return (
            self.level_shifts[:, None] + _led_by_zero(self.gap_shifts),
            (self.start_decays + DECAY_PACE * learned).sigmoid(),
            _led_by_zero(self.last_gaps)[:, None] + _led_by_zero(self.last_ties),
        )

    def export(self) -> towers.UserTower:
        genders, ages, occupations = (
            _array(layers(torch.arange(size, device=self.decays.device)))
            for layers, size in zip(self.traits, self.trait_sizes, strict=True)
        )
        shifts, decays, timings = map(_array, self._tables())
        return towers.UserTower(
            _array(self.id_layer(self.ids.weight)),
            genders,
            ages,
            occupations,
            timings,
            _array(self.gates.weight),
            shifts,
            decays,
            _array(1 + self.admits),
            _dense(self.hidden),
            _dense(self.next, self.later, self.rating),
        )


def _led_by_zero(table: Tensor) -> Tensor:
    return torch.cat((torch.zeros_like(table[:1]), table))


def _rows(table: Tensor, first: Tensor, second: Tensor) -> Tensor:
    """`table[first, second]`, with a far faster gradient."""
    return torch.embedding(table.flatten(0, 1), first * table.shape[1] + second)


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
