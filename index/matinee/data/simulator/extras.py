"""Made-up attributes and a play log, so that the demo can show every feature with no data."""

from dataclasses import replace

import numpy as np
import pandas as pd

from matinee.core.dataset import Dataset
from matinee.core.events import RECORD, Kind
from matinee.core.movies import Attributes, Movies
from matinee.data.simulator.plays import play_log

_LOGGED = 10  # of each user's latest films, that are in the play log
_STILL_RATED = 0.3  # of those, that keep their ratings too
_COUNTRIES = ("BR", "DE", "FR", "GB", "IN", "US")
_LICENSED = 0.7  # the chance that a film may be shown in a country


def with_attributes(dataset: Dataset, seed: int = 0) -> Dataset:
    """The films may be real, so each attribute's name says that its values are not."""
    rng = np.random.default_rng(seed)
    listings = (each._replace(attributes=_attributes(each.genres, rng)) for each in dataset.movies)
    return replace(dataset, movies=Movies.of(listings))


def with_plays(dataset: Dataset, seed: int = 0) -> Dataset:
    """Each user's latest ratings become clicks, saves, plays and thumbs. A few stay beside them."""
    rng, ratings = np.random.default_rng(seed), dataset.ratings
    latest = ratings.places >= ratings.lengths[ratings.users] - _LOGGED
    log = play_log(dataset.where(latest), seed)
    log = log[log["event"] != "impression"]
    records = np.empty(len(log), RECORD)
    records["movie"] = pd.Index(dataset.movies.ids).get_indexer(pd.Index(log["movie_id"]))
    records["kind"] = [Kind[name.upper()] for name in log["event"]]
    records["value"], records["time"] = log["progress"], log["time"]
    users = pd.Index(dataset.users.ids).get_indexer(pd.Index(log["user_id"])).astype(np.int32)
    rated = dataset.where(~latest | (rng.random(len(ratings)) < _STILL_RATED)).events
    events = rated.combined(len(dataset.users.ids), users, records, in_order=True)
    return dataset.with_events(events)


def _attributes(genres: tuple[str, ...], rng: np.random.Generator) -> Attributes:
    certificates = ["PG", "PG-13", "R"]
    if "Children" in genres:
        certificates = ["G", "PG"]
    elif not {"Crime", "Horror", "Thriller", "War"}.isdisjoint(genres):
        certificates = ["PG-13", "R", "R"]
    countries = tuple(each for each in _COUNTRIES if rng.random() < _LICENSED)
    return {
        "simulated_certificate": str(rng.choice(certificates)),
        "simulated_countries": countries or _COUNTRIES,
        "simulated_runtime": float(rng.integers(80, 160)),
    }
