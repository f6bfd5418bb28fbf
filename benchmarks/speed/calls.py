"""Varied calls. Each is written once, and made both through the client and as raw bytes."""

import itertools
import random
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from operator import methodcaller

import numpy as np

from benchmarks.speed import load
from benchmarks.speed.processes import Server
from matinee.client import requests
from matinee.core.dataset import Dataset

VARIANTS = 3000


class Calls:
    """An endless supply. `make` gives a `methodcaller` for one of the client's methods."""

    def __init__(self, make: Callable[[], methodcaller], variants: int = VARIANTS) -> None:
        made = [make() for _ in range(variants)]
        messages = [call(requests) for call in made]
        self.rpc: str = type(messages[0]).__name__.removesuffix("Request")
        self.for_client = itertools.cycle(made)
        self.bodies: Iterator[bytes] = itertools.cycle([m.SerializeToString() for m in messages])
        kind = type(messages[0])
        if "request_id" in kind.DESCRIPTOR.fields_by_name:
            # A repeated request id would skip the write. A later field replaces an earlier one.
            self.bodies = (
                body + kind(request_id=uuid.uuid4().hex).SerializeToString() for body in self.bodies
            )

    def run(
        self, server: Server, seconds: float, in_flight: int = load.IN_FLIGHT, connections: int = 1
    ) -> load.Result:
        return load.run(server, self.rpc, self.bodies, seconds, in_flight, connections)


class Draw:
    """Seeded draws from a data set. Readers are never written to, so they stay returning users."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.random = dataset, random.Random(0)
        users = [dataset.users.ids[row] for row in np.flatnonzero(dataset.ratings.lengths)]
        self.random.shuffle(users)
        self.readers, self.writers = users[::2], users[1::2]
        self.reader = itertools.cycle(self.readers).__next__
        self.writer = itertools.cycle(self.writers).__next__
        genres = Counter(itertools.chain.from_iterable(dataset.movies.genres))
        self._genres = [genre for genre, _ in genres.most_common(3)]
        self._middle_year = float(np.median(dataset.movies.years))
        self._long = np.flatnonzero(dataset.ratings.lengths >= 20).tolist()

    def movie(self) -> str:
        """Any title, rated or not."""
        return self.random.choice(self.dataset.movies.ids)

    def movies(self, count: int) -> list[str]:
        ids = self.dataset.movies.ids
        return self.random.sample(ids, min(count, len(ids)))

    def genre(self) -> str:
        """One of the three commonest."""
        return self.random.choice(self._genres)

    def conditions(self) -> list[dict[str, object]]:
        """A common genre, and the older or the newer half of the movies."""
        year = {self.random.choice(["min", "max"]): self._middle_year}
        return [{"attribute": "genres", "any_of": self.genre()}, {"attribute": "year", **year}]

    def words(self) -> str:
        return " ".join(self.random.choice(self.dataset.movies.titles).split()[:2]) or "untitled"

    def ratings(self, count: int) -> dict[str, float]:
        """Of any titles."""
        ends = self.dataset.scale.low, self.dataset.scale.high
        return {movie: self.random.uniform(*ends) for movie in self.movies(count)}

    def history(self) -> dict[str, float]:
        """Twenty ratings in a row from the data: popular films cost more than random ones."""
        ratings, ids = self.dataset.ratings, self.dataset.movies.ids
        span = ratings.span(self.random.choice(self._long))
        start = self.random.randint(span.start, span.stop - 20)
        movies, values = ratings.movies[start : start + 20], ratings.values[start : start + 20]
        values = np.nan_to_num(values, nan=self.dataset.scale.high)
        return dict(zip([ids[movie] for movie in movies], values.tolist(), strict=True))
