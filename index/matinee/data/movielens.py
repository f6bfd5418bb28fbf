"""A MovieLens split, such as `u1.test`, row by row."""

from pathlib import Path

from matinee.data import ratings
from matinee.data.options import Options


def read_ratings(file: Path) -> ratings.RatingLog:
    return ratings.read_ratings(file, Options())
