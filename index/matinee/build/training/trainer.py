"""Training the towers. Runs in the torch process."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from matinee.build.progress import Report
from matinee.build.training.batches import LATER_STRIDE, Batch, BatchSampler, Draw
from matinee.build.training.inputs import Trained, TrainingInputs
from matinee.build.training.network import Network, Steps
from matinee.build.training.optimizer import Optimizer
from matinee.build.training.softmax import sampled_softmax
from matinee.core.arrays import Rows
from matinee.core.dataset import Ratings
from matinee.core.errors import BuildError
from matinee.models.reports import Epoch
from matinee.models.towers import Towers

LEARNING_RATE = 3e-3
DECAY_EPOCHS = 12  # weight decay forgets over this many epochs, so small data gets more of it
UNDATED_DECAY_EPOCHS = 3  # with no sequences, there is less to learn and more to overfit
LATER_WEIGHT, RATING_WEIGHT = 0.8, 0.5
WARM_UP = 30  # steps
PATIENCE = 2  # of early stopping, in epochs with no gain on the held-out ratings
STEP_SIZES = 1536, 6144  # the ratings in a step, on small and on large data
MIN_BATCH = 768  # ratings; on fewer, a thread spends its time waiting for the GIL
DROPOUT = 0.2
ID_DROPOUT = 0.5  # so that the user tower also works for a user it has not met


def train(inputs: TrainingInputs, report: Report) -> Trained:
    """Fit until the held-out loss stops falling, then fine-tune on every rating."""
    torch.manual_seed(inputs.seed)
    trainer = Trainer(inputs, report)
    torch.set_num_threads(1)
    validated, epochs = trainer.fit()
    return Trained(validated, trainer.fine_tune(math.ceil(epochs / 3)), trainer.curve)


def choose_device(wanted: str, report: Report) -> torch.device:
    """torch calls a GPU available even if it has no kernels for it, so this tries some."""
    if wanted == "cpu" or (wanted == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    try:
        torch.nn.Linear(4, 4).to("cuda")(torch.ones(2, 4, device="cuda")).relu().sum().backward()
        torch.cuda.synchronize()
    except (RuntimeError, AssertionError) as error:  # The second is from a torch with no CUDA.
        cause = str(error).strip().partition("\n")[0]
        if wanted != "auto":
            raise BuildError(f"cannot train on the GPU ({cause}): pass --device cpu") from None
        report(0, f"the GPU cannot be used ({cause}), so this runs on the CPU")
        return torch.device("cpu")
    return torch.device("cuda")


class Trainer:
    def __init__(self, inputs: TrainingInputs, report: Report) -> None:
        self.inputs, self.report = inputs, report
        self.random = np.random.default_rng(inputs.seed)
        self.device = choose_device(inputs.device, report)
        abilities = torch.cpu.get_capabilities()
        # bfloat16 is many times faster on a processor that has it, and slower on one that has not.
        self.bfloat16 = self.device.type == "cpu" and bool(abilities.get("avx512_bf16"))
        slots = (int(slots.max()) + 1 for slots in (inputs.movie_slots, inputs.user_slots))
        self.network = Network(inputs.architecture, inputs.vocabulary, *slots).to(self.device)
        size = len(inputs.ratings)
        self.step_size = int(np.clip(size // 48, *STEP_SIZES))
        # A step is shared out as one batch a core.
        cores = torch.get_num_threads() if self.device.type == "cpu" else 1
        self.batches = max(2, min(cores, self.step_size // MIN_BATCH))
        memory = DECAY_EPOCHS if inputs.ratings.dated else UNDATED_DECAY_EPOCHS
        decay = 1 / (LEARNING_RATE * max(size / self.step_size, 40) * memory)
        self.optimizer = Optimizer(self.network, decay)
        self.steps = 0
        self.curve: list[Epoch] = []

    def fit(self) -> tuple[Towers, int]:
        """The towers at their best, and how many epochs that took."""
        inputs = self.inputs
        train = inputs.ratings.where(inputs.train)
        sampler = self._sampler(train, train)
        held_out = self._sampler(inputs.ratings, train)
        # A movie that the training part lacks could only be got right by luck.
        counted = inputs.validation & (self._counts(train)[inputs.ratings.movies] > 0)
        validation = list(held_out.validation(counted, self.random))
        # A running mean of the weights gains what a falling learning rate would, with no set end.
        memory = float(np.clip(len(train) / self.step_size, 2, 300))
        update = get_ema_multi_avg_fn(1 - 1 / memory)  # type: ignore[no-untyped-call]
        average = AveragedModel(self.network, multi_avg_fn=update)
        best, best_epoch, lowest = deepcopy(self.network), 0, math.inf
        for epoch in range(inputs.epochs):
            loss = 0.0
            for share, done in self._epoch(sampler, lambda _: 1.0, average):
                loss += share
                self.report(0.75 * (epoch + done) / inputs.epochs, "")
            tested = self._validate(average.module, validation) if validation else loss
            note = (
                f"epoch {epoch + 1}: loss {loss:.3f}"
                + bool(validation) * f", held out {tested:.3f}"
            )
            self.report(0.75 * (epoch + 1) / inputs.epochs, note)
            self.curve.append(
                Epoch(loss=loss, held_out_loss=tested if validation else None, kept=False)
            )
            if tested <= lowest:
                best_epoch, lowest = epoch, tested
                best.load_state_dict(average.module.state_dict())
            elif epoch - best_epoch >= PATIENCE:
                break
        self.network.load_state_dict(best.state_dict())
        self.curve[best_epoch]["kept"] = True
        return self._export(), best_epoch + 1

    def fine_tune(self, epochs: int) -> Towers:
        sampler = self._sampler(self.inputs.ratings, self.inputs.ratings)
        for epoch in range(epochs):
            for _, done in self._epoch(sampler, lambda done: 1 - (epoch + done) / epochs):  # noqa: B023
                self.report(0.75 + 0.25 * (epoch + done) / epochs, "")
        return self._export()

    def _sampler(self, ratings: Ratings, negatives_from: Ratings) -> BatchSampler:
        size, window = self.step_size // self.batches, self.inputs.architecture.history
        return BatchSampler(ratings, self._counts(negatives_from), size, window)

    def _counts(self, ratings: Ratings) -> Rows:
        return np.bincount(ratings.movies, minlength=len(self.inputs.movie_slots))

    def _epoch(
        self,
        sampler: BatchSampler,
        schedule: Callable[[float], float],
        average: AveragedModel | None = None,
    ) -> Iterator[tuple[float, float]]:
        """One epoch. Yields each step's loss and the share done, which also sets the `schedule`.

        A step's batches run side by side, a thread each. Torch's own threads would meet at every
        operation, and train many times slower whenever anything else, such as a server, is running.
        """
        draws, done = sampler.epoch(self.random), 0.0
        with ThreadPoolExecutor(self.batches) as pool:
            while step := list(islice(draws, self.batches)):
                running = pool.map(self._gradients, step, self.random.spawn(len(step)))
                if average and done:  # This is for the last step, and need not hold up the next.
                    average.update_parameters(self.network)
                losses, sizes, gradients = zip(*running, strict=True)
                self.steps += 1
                rate = LEARNING_RATE * min(schedule(done), self.steps / WARM_UP)
                self.optimizer.step(gradients, rate, pool)
                done += sum(sizes) / len(sampler.ratings)
                yield sum(losses) / len(sampler.ratings), done
        if average:
            average.update_parameters(self.network)

    def _gradients(
        self, draw: Draw, random: np.random.Generator
    ) -> tuple[float, int, tuple[Tensor, ...]]:
        """A batch's summed loss on the next movie, its number of ratings, and its gradients."""
        batch = draw(random)
        following, later, rating = self._losses(self.network, batch, random)
        loss = (following + LATER_WEIGHT * later + RATING_WEIGHT * rating) / self.step_size
        if not loss.isfinite():
            raise BuildError("training diverged: the loss is not a number")
        gradients = torch.autograd.grad(loss, self.optimizer.weights)
        return following.item(), int(batch.counted.sum()), gradients

    @torch.no_grad()
    def _validate(self, network: torch.nn.Module, validation: list[Batch]) -> float:
        assert isinstance(network, Network)
        total = sum(self._losses(network, batch)[0].item() for batch in validation)
        return total / sum(int(batch.counted.sum()) for batch in validation)

    def _losses(
        self, network: Network, batch: Batch, dropout: np.random.Generator | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Summed over the batch: for the next movie, a later liked one, and the next rating."""
        inputs, on = self.inputs, self._tensor
        slots, kept = inputs.user_slots[batch.users], None
        if dropout:
            slots = slots * (dropout.random(len(slots)) > ID_DROPOUT)
            shape = (*batch.inputs.shape, inputs.architecture.width)
            draws = np.frombuffer(dropout.bytes(math.prod(shape)), np.uint8).reshape(shape)
            kept = on((draws >= 256 * DROPOUT) * np.float32(1 / (1 - DROPOUT)))
        described = (on(table[batch.movies]) for table in (inputs.movie_slots, *inputs.features))
        movies = network.movie(*described)
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bfloat16):
            history, targets, later, negatives = (
                torch.embedding(movies, on(places))
                for places in (batch.inputs, batch.targets, batch.later, batch.negatives)
            )
            steps = Steps(history, on(batch.levels), on(batch.gaps), on(batch.ties))
            heads = network.user(
                on(slots), on(inputs.traits[batch.users]), steps, LATER_STRIDE, kept
            )
            # What the user has seen is never recommended, so it need not be learned as wrong.
            met = on(batch.met)
            errors = network.stars(heads.rating, targets) - on(np.nan_to_num(batch.stars))
            return (
                sampled_softmax(heads.next, targets, negatives, met, on(batch.counted)),
                sampled_softmax(
                    heads.later, later, negatives, met / LATER_STRIDE, on(batch.later_counted)
                ),
                (errors**2 * on(batch.counted & ~np.isnan(batch.stars))).sum(),
            )

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def _export(self) -> Towers:
        inputs, network = self.inputs, self.network
        return Towers(
            inputs.architecture,
            inputs.vocabulary,
            inputs.movie_slots,
            inputs.user_slots,
            network.movie.export(),
            network.user.export(),
        )
