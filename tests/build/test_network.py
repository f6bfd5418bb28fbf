"""These import torch, so each runs in a process that has no FAISS."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "check",
    [
        pytest.param("every_part_learns", marks=pytest.mark.slow),
        "numpy_agrees",
        pytest.param("stopped_and_unordered_movies", marks=pytest.mark.slow),
        pytest.param("sums_gradient", marks=pytest.mark.slow),
        "softmax_gradient",
        pytest.param("an_unusable_gpu", marks=pytest.mark.slow),
    ],
)
def test_in_torch(check):
    subprocess.run([sys.executable, Path(__file__).with_name("torch_checks.py"), check], check=True)
