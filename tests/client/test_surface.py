"""What a caller sees before any call: methods, signatures, types and imports."""

import inspect
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import pytest

from matinee.client import AsyncClient, Client
from matinee.v1 import recommender_pb2 as pb

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("kind", [Client, AsyncClient])
@pytest.mark.parametrize("rpc", pb.DESCRIPTOR.services_by_name["Recommender"].methods_by_name)
def test_every_rpc_has_a_method(kind, rpc):
    method = getattr(kind, re.sub(r"(?<!^)(?=[A-Z])", "_", rpc).lower())
    assert inspect.signature(method).return_annotation is getattr(pb, f"{rpc}Response")
    assert inspect.iscoroutinefunction(method) == (kind is AsyncClient)
    assert method.__doc__


def test_help_shows_the_arguments():
    assert "exclude_genres" in pydoc.render_doc(Client)
    assert list(inspect.signature(AsyncClient().predict_ratings).parameters) == [
        "user_id",
        "movie_ids",
    ]


def test_the_target_comes_from_the_argument_then_the_environment(monkeypatch):
    monkeypatch.delenv("MATINEE_TARGET", raising=False)
    assert AsyncClient().target == "127.0.0.1:50051"
    monkeypatch.setenv("MATINEE_TARGET", "127.0.0.1:1234")
    assert AsyncClient().target == "127.0.0.1:1234"
    assert AsyncClient("127.0.0.1:5678").target == "127.0.0.1:5678"


@pytest.mark.slow
def test_mypy_checks_a_callers_arguments(tmp_path):
    program = """
from matinee.client import AsyncClient, Client

async def main(client: Client, later: AsyncClient) -> None:
    client.recommend(196, history=[(1, 5.0), "2"], profile={"age": 3}).results[0].movie.title
    client.batch_recommend([1, "2"], count=3, genres="Drama").responses
    (await later.user_favorite("1")).seen
    client.recommend(196, cuont=3)
    client.batch_recommend([1], diversity="high")
    (await later.get_model()).results
"""
    (tmp_path / "caller.py").write_text(program)
    command = [sys.executable, "-m", "mypy", "--cache-dir", tmp_path, tmp_path / "caller.py"]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False).stdout
    assert re.findall(r":(\d+): error", report) == ["8", "9", "10"], report
