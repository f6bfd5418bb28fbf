"""From a dataset to a model.

A build fits everything twice. The validation fit holds some ratings out, and uses them to stop the
network's training, to fit the rankers and to measure the result. The model that is served then
learns from every rating.
"""

import math
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from matinee.build.evaluation import splits
from matinee.build.evaluation.measure import case_scores, measure_build
from matinee.build.fitting.ease import tune_ease
from matinee.build.fitting.live_ranker import fit_live_ranker
from matinee.build.fitting.models import fit_models, gibbs_sweeps
from matinee.build.fitting.rankers import BLENDS, fit_rankers
from matinee.build.precompute import precompute
from matinee.build.progress import Progress, silent
from matinee.build.training.inputs import Trained, TrainingInputs
from matinee.build.training.worker import TorchProcess
from matinee.core.attribute_index import AttributeIndex
from matinee.core.dataset import Dataset
from matinee.core.errors import BuildError, DataError
from matinee.core.settings import Settings
from matinee.core.title_index import TitleIndex
from matinee.models.architecture import Architecture
from matinee.models.model import Model
from matinee.store.model_files import parts

MAX_EPOCHS = 16
BUDGET = 12_000_000  # ratings to train on in the validation fit, over all its epochs
ARCHITECTURE = Architecture()


def fit(
    dataset: Dataset,
    settings: Settings,
    progress: Progress = silent,
    architecture: Architecture = ARCHITECTURE,
) -> Model:
    if not len(dataset.ratings):
        raise DataError(f"{dataset.name} has no ratings to learn from")
    with threadpool_limits(1, "blas"):  # as in the server: most products are too small to share
        return _fit(dataset, settings, progress, architecture)


def _fit(
    dataset: Dataset, settings: Settings, progress: Progress, architecture: Architecture
) -> Model:
    random = np.random.default_rng(settings.seed)
    dataset = dataset.shuffled(random)
    validation = splits.validation(dataset, random)
    epochs = settings.epochs or min(MAX_EPOCHS, math.ceil(BUDGET / len(dataset.ratings)))
    stopping, sweeps = validation.for_stopping(dataset.ratings), gibbs_sweeps(dataset)
    inputs = TrainingInputs.of(
        dataset, validation.train, stopping, architecture, epochs, settings.seed
    )
    inputs = replace(inputs, device=settings.device)
    head, tail, live, quality, scores = BLENDS, BLENDS, None, [], {}
    ease = tune_ease(dataset, validation)
    with TorchProcess() as torch:
        with progress("Training the towers") as report:
            trained: Trained = torch.run("matinee.build.training.trainer:train", inputs, report)
        if not validation.train.all():
            with progress("Fitting for validation") as report:
                train = dataset.where(validation.train)
                model = fit_models(
                    train, trained.validated, inputs.features, settings, ease, sweeps // 3, report
                )
            with progress("Fitting the rankers") as report:
                head, tail = fit_rankers(model, dataset, validation, torch, settings.seed, report)
                model = replace(model, head_rankers=head, tail_rankers=tail)
                live = fit_live_ranker(model, dataset, validation.late, settings.seed)
            with progress("Measuring"):
                quality = measure_build(model, dataset, validation)
                scores = case_scores(model, dataset, validation)
            del model, train
    with progress("Fitting the other models") as report:
        model = fit_models(dataset, trained.final, inputs.features, settings, ease, sweeps, report)
    model = replace(
        model, head_rankers=head, tail_rankers=tail, live_ranker=live or model.live_ranker
    )
    _check_finite(model)
    titles = zip(dataset.movies.titles, dataset.movies.years.tolist(), strict=True)
    model = replace(
        model,
        title_index=TitleIndex.of(titles),
        attribute_index=AttributeIndex.of(dataset.movies),
        quality=quality,
        case_scores=scores,
        training=trained.epochs,
    )
    return precompute(model, random, progress)


def _check_finite(model: Model) -> None:
    for name, value in parts(model):
        if isinstance(value, np.ndarray) and not np.isfinite(value).all():
            raise BuildError(f"training failed: {name} holds values that are not numbers")
