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
        "stopped_and_unordered_movies",
        "sums_gradient",
        "softmax_gradient",
        "an_unusable_gpu",
    ],
)
def test_in_torch(check):
    subprocess.run([sys.executable, Path(__file__).with_name("torch_checks.py"), check], check=True)
