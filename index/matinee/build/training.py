"""Training the towers. Runs in the torch worker."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from matinee.build.course import Course, Trained
from matinee.build.lessons import LATER_STRIDE, Batch, Lessons
from matinee.build.network import Network
from matinee.build.progress import Report
from matinee.build.softmax import sampled_softmax
from matinee.index.errors import BuildError
from matinee.index.records import Epoch
from matinee.index.towers import WIDTH, Towers

LEARNING_RATE = 3e-3
DECAY_EPOCHS = 12  # weight decay forgets over this many epochs, so small data gets more of it
LATER_WEIGHT, RATING_WEIGHT = 0.8, 0.5
WARM_UP = 30  # steps
PATIENCE = 2  # epochs with no gain on the held-out ratings
BATCHES_A_STEP = 2
DROPOUT = 0.2
ID_DROPOUT = 0.5  # so that the user tower also works for a user it has not met


def train(course: Course, report: Report) -> Trained:
    """Learn from the past until the held-out loss stops falling, then settle on every rating."""
    torch.manual_seed(course.seed)
    torch.set_num_threads(max(1, torch.get_num_threads() // (2 * BATCHES_A_STEP)))
    trainer = Trainer(course, report)
    rehearsed, epochs = trainer.rehearse()
    return Trained(rehearsed, trainer.settle(math.ceil(epochs / 3)), trainer.curve)


class Trainer:
    def __init__(self, course: Course, report: Report) -> None:
        self.course, self.report = course, report
        self.random = np.random.default_rng(course.seed)
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        abilities = torch.cpu.get_capabilities()
        # bfloat16 is many times faster on a processor that has it, and slower on one that has not.
        self.halved = self.device.type == "cpu" and bool(abilities.get("avx512_bf16"))
        slots = (int(slots.max()) + 1 for slots in (course.movie_slots, course.user_slots))
        self.network = Network(course.vocabulary, *slots).to(self.device)
        size = len(course.dataset.ratings)
        self.batch_steps = int(np.clip(size // 96, 768, 3072))
        steps = max(size / (self.batch_steps * BATCHES_A_STEP), 40)
        self.optimizer = torch.optim.AdamW(
            self.network.parameters(),
            weight_decay=1 / (LEARNING_RATE * steps * DECAY_EPOCHS),
            betas=(0.9, 0.98),
            fused=True,
        )
        self.steps = 0
        self.curve: list[Epoch] = []

    def rehearse(self) -> tuple[Towers, int]:
        """The towers at their best, and how many epochs that took."""
        course = self.course
        past = course.dataset.where(course.past)
        lessons = Lessons(past, self.batch_steps, past.rating_counts)
        exams = Lessons(course.dataset, self.batch_steps, past.rating_counts)
        # A movie that the past does not have could only be got right by luck.
        counted = course.exam & (past.rating_counts[course.dataset.ratings.movies] > 0)
        exam = list(exams.exam(counted, self.random))
        # A running mean of the weights gains what a falling learning rate would, with no set end.
        memory = float(np.clip(len(past.ratings) / self.batch_steps / BATCHES_A_STEP, 2, 300))
        update = get_ema_multi_avg_fn(1 - 1 / memory)  # type: ignore[no-untyped-call]
        average = AveragedModel(self.network, multi_avg_fn=update)
        best, best_epoch, lowest = deepcopy(self.network), 0, math.inf
        for epoch in range(course.epochs):
            loss = 0.0
            for share, done in self._learn(lessons, lambda _: 1.0):
                loss += share
                average.update_parameters(self.network)
                self.report(0.75 * (epoch + done) / course.epochs, "")
            tested = self._examine(average.module, exam) if exam else loss
            note = f"epoch {epoch + 1}: loss {loss:.3f}" + bool(exam) * f", held out {tested:.3f}"
            self.report(0.75 * (epoch + 1) / course.epochs, note)
            self.curve.append(Epoch(loss=loss, held_out_loss=tested if exam else None, kept=False))
            if tested <= lowest:
                best_epoch, lowest = epoch, tested
                best.load_state_dict(average.module.state_dict())
            elif epoch - best_epoch >= PATIENCE:
                break
        self.network.load_state_dict(best.state_dict())
        self.curve[best_epoch]["kept"] = True
        return self._export(), best_epoch + 1

    def settle(self, epochs: int) -> Towers:
        dataset = self.course.dataset
        lessons = Lessons(dataset, self.batch_steps, dataset.rating_counts)
        for epoch in range(epochs):
            for _, done in self._learn(lessons, lambda done: 1 - (epoch + done) / epochs):  # noqa: B023
                self.report(0.75 + 0.25 * (epoch + done) / epochs, "")
        return self._export()

    def _learn(
        self, lessons: Lessons, pace: Callable[[float], float]
    ) -> Iterator[tuple[float, float]]:
        """One epoch. Yields each step's loss and the share done, which also sets the `pace`.

        A step's batches run side by side, a thread each. Torch's own threads would meet at every
        operation, and train many times slower whenever anything else, such as a server, is running.
        """
        batches, done = lessons.epoch(self.random), 0.0
        weights = list(self.network.train().parameters())
        with ThreadPoolExecutor(BATCHES_A_STEP) as pool:
            while step := list(islice(batches, BATCHES_A_STEP)):
                losses, gradients = zip(
                    *pool.map(self._gradients, step, self.random.spawn(len(step))), strict=True
                )
                for weight, first, *others in zip(weights, *gradients, strict=True):
                    weight.grad = sum(others, first)
                self.steps += 1
                self.optimizer.param_groups[0]["lr"] = LEARNING_RATE * min(
                    pace(done), self.steps / WARM_UP
                )
                self.optimizer.step()
                done += sum(int(batch.counted.sum()) for batch in step) / len(lessons.ratings)
                yield sum(losses) / len(lessons.ratings), done

    def _gradients(
        self, batch: Batch, random: np.random.Generator
    ) -> tuple[float, tuple[Tensor, ...]]:
        following, later, rating = self._losses(self.network, batch, random)
        loss = (following + LATER_WEIGHT * later + RATING_WEIGHT * rating) / self.batch_steps
        if not loss.isfinite():
            raise BuildError("training diverged: the loss is not a number")
        return following.item(), torch.autograd.grad(loss, list(self.network.parameters()))

    @torch.no_grad()
    def _examine(self, network: torch.nn.Module, exam: list[Batch]) -> float:
        assert isinstance(network, Network)
        total = sum(self._losses(network, batch)[0].item() for batch in exam)
        return total / sum(int(batch.counted.sum()) for batch in exam)

    def _losses(
        self, network: Network, batch: Batch, dropout: np.random.Generator | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Summed over the batch: for the next movie, a later liked one, and the next rating."""
        course, on = self.course, self._tensor
        slots, kept = course.user_slots[batch.users], None
        if dropout:
            slots = slots * (dropout.random(len(slots)) > ID_DROPOUT)
            kept = on(dropout.random((*batch.inputs.shape, WIDTH), np.float32) > DROPOUT) / (
                1 - DROPOUT
            )
        described = (on(table[batch.movies]) for table in (course.movie_slots, *course.features))
        movies = network.movie(*described)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.halved):
            inputs, targets, later, negatives = (
                torch.embedding(movies, on(places))
                for places in (batch.inputs, batch.targets, batch.later, batch.negatives)
            )
            heads = network.user(
                on(slots), on(course.traits[batch.users]), inputs, on(batch.levels), kept
            )
            # What the user has seen is never offered, so it need not be learned as wrong.
            steps = on(np.arange(batch.inputs.shape[1], dtype=np.int16))
            seen = on(batch.met)[:, None] <= steps[:, None]
            sparse = slice(None), slice(None, None, LATER_STRIDE)
            errors = network.stars(heads.rating, targets) - on(np.nan_to_num(batch.stars))
            return (
                sampled_softmax(heads.next, targets, negatives, seen, on(batch.counted)),
                sampled_softmax(
                    heads.later[sparse], later, negatives, seen[sparse], on(batch.later_counted)
                ),
                (errors**2 * on(batch.counted & ~np.isnan(batch.stars))).sum(),
            )

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _export(self) -> Towers:
        course, network = self.course, self.network
        return Towers(
            course.vocabulary,
            course.movie_slots,
            course.user_slots,
            network.movie.export(),
            network.user.export(),
        )
