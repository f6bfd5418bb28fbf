"""Matinee as its users install it: with pip, in a new environment, away from the checkout."""

import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import pytest

import services

ROOT = Path(__file__).parents[1]


def run(*command, cwd):
    """The command's output. Nothing in its environment points back at the checkout."""
    env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree, so that uncommitted changes are tested too."""
    copy = tmp_path_factory.mktemp("repository")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    settings = ["user.name=Test", "user.email=test@example.com", "commit.gpgsign=false"]
    git = ["git", *(word for setting in settings for word in ("-c", setting))]
    run(*git, "init", cwd=copy)
    run(*git, "add", ".", cwd=copy)
    run(*git, "commit", "-m", "Snapshot", cwd=copy)
    return copy


@pytest.fixture
def home():
    """A folder with a new environment. Not `tmp_path`, which would keep gigabytes after the run."""
    with tempfile.TemporaryDirectory() as folder:
        run(sys.executable, "-m", "venv", "env", cwd=folder)
        yield Path(folder)


def install(home, requirement):
    constraints = ROOT / "constraints.txt"
    run(home / "env/bin/pip", "install", "--no-compile", "-c", constraints, requirement, cwd=home)


@pytest.mark.slow
def test_a_wheel_built_from_a_git_url_runs_the_demo(repository, home):
    run(home / "env/bin/pip", "wheel", "--no-deps", f"git+{repository.as_uri()}", cwd=home)
    (wheel,) = home.glob("matinee-*.whl")
    install(home, wheel)
    assert "simulated" in run(home / "env/bin/matinee", "demo", cwd=home).lower()


@pytest.mark.slow
def test_the_client_installs_alone_and_calls_a_server(repository, home, target):
    install(home, client := f"git+{repository.as_uri()}#subdirectory=client")
    frozen = run(home / "env/bin/pip", "list", "--format=freeze", cwd=home).lower().split()
    installed = {line.partition("==")[0] for line in frozen}
    assert "matinee-client" in installed
    assert not installed & {"faiss-cpu", "numpy", "pandas", "torch", "typer"}

    program = (
        f"from matinee.client import Client; print(len(Client({target!r}).recommend(1).results))"
    )
    program += f"""
import asyncio
from matinee.client import AsyncClient, requests
requests.update_movies({{"movie_id": "1", "attributes": {{"cast": ["A"], "runtime": 1}}}})
async def ask():
    async with AsyncClient({target!r}) as client:
        response = await client.recommend(1, conditions={{"attribute": "year", "min": 1}})
        print(len(response.results))
asyncio.run(ask())
"""
    assert run(home / "env/bin/python", "-c", program, cwd=home) == "10\n10\n"
    run(services.program(os.environ.get("OLD_PYTHON", "python3.12")), "-m", "venv", "old", cwd=home)
    run(home / "old/bin/pip", "install", "grpcio==1.62.0", "protobuf==4.25.0", client, cwd=home)
    assert run(home / "old/bin/python", "-c", program, cwd=home) == "10\n10\n"


def test_the_two_distributions_agree():
    full, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "client")
    )
    assert light["version"] == full["version"]
    light, full = (
        {each.partition(">")[0] for each in own["dependencies"]} for own in (light, full)
    )
    assert light <= full
