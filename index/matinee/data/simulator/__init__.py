"""Seeded, made-up ratings: for the demo, for tests, and for benchmarks at any scale."""

from dataclasses import replace

from matinee.core.dataset import Dataset
from matinee.data.simulator.catalogue import famous_movies, invented_movies
from matinee.data.simulator.extras import with_attributes, with_plays
from matinee.data.simulator.plays import play_log
from matinee.data.simulator.viewing import simulate

__all__ = ["demo_dataset", "famous_movies", "invented_movies", "play_log", "showcase", "simulate"]


def demo_dataset(seed: int = 0) -> Dataset:
    """Some 300 well-known films, with about 25,000 ratings from 600 people who do not exist."""
    return replace(simulate(famous_movies(), 600, 25_000, seed), name="demo")


def showcase(seed: int = 0) -> Dataset:
    """What `matinee demo` serves: `demo_dataset`, with made-up attributes and a play log."""
    return with_attributes(with_plays(demo_dataset(seed), seed), seed)
