"""RecTools' SASRec transformer, at one setting. Longer training would raise its figures."""

import time
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pytorch_lightning import seed_everything
from rectools import Columns
from rectools.dataset import Dataset
from rectools.models import SASRecModel

from benchmarks.quality.peers.exchange import COUNT, Answer, Task

WIDTH, BLOCKS, LENGTH, EPOCHS = 64, 2, 100, 40


def answers(task: Task) -> Iterator[Answer]:
    seed_everything(0, verbose=False)
    # SASRec reads only the order, and made-up times keep ties just as Matinee has them.
    times = pd.to_datetime(np.arange(len(task.users)), unit="s")
    log = {Columns.User: task.users, Columns.Item: task.movies, Columns.Datetime: times}
    dataset = Dataset.construct(pd.DataFrame(log | {Columns.Weight: 1.0}))
    model = SASRecModel(n_factors=WIDTH, n_blocks=BLOCKS, session_max_len=LENGTH, epochs=EPOCHS)
    start = time.perf_counter()
    model.fit(dataset)
    seconds = time.perf_counter() - start

    # A user who has rated none of the movies that it trained on gets an empty list.
    found = model.recommend(
        task.asked_users, dataset, COUNT, filter_viewed=True, on_unsupported_targets="ignore"
    )
    lists = np.full((task.shape[0], COUNT), -1)
    lists[found[Columns.User].astype(int), found[Columns.Rank] - 1] = found[Columns.Item]
    setting = f"{WIDTH} wide, {BLOCKS} blocks, length {LENGTH}, {EPOCHS} epochs"
    yield Answer(setting, seconds, lists[task.asked_users])
