import fcntl
import os
import shutil
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

import services
from matinee.build.publish import build
from matinee.client import Client
from matinee.core.settings import Settings
from matinee.data.simulator import demo_dataset
from matinee.store.backup import back_up
from matinee.store.store import Store
from servers import Server
from tables import as_built, small_dataset

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

FIRST = "test_movielens.py", "data", "index"


def pytest_collection_modifyitems(items):
    """The first worker starts on the longest builds, or else on what needs little compiled code."""
    items.sort(key=lambda item: item.nodeid.replace("::", "/").split("/")[1] not in FIRST)


def built_once(name, dataset, epochs, tmp_path_factory):
    """A worker's own copy of a store that the first of them to need it builds."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (store := Store(folder)).find_pointer():
            build(dataset, store, Settings(epochs=epochs))
    return Store(shutil.copytree(folder, tmp_path_factory.mktemp(name) / "store"))


@pytest.fixture(scope="session")
def movielens():
    folder = os.environ.get("MATINEE_TEST_DATA")
    if not folder:
        pytest.skip("MATINEE_TEST_DATA does not name a folder of MovieLens data")
    return Path(folder)


@pytest.fixture(scope="session")
def dataset():
    return demo_dataset()


@pytest.fixture(scope="session")
def store(dataset, tmp_path_factory):
    """The demo data, built once. Copy it before changing it."""
    return built_once("demo-store", dataset, 6, tmp_path_factory)


@pytest.fixture
def copy(store, tmp_path):
    return Store(shutil.copytree(store.root, tmp_path / "store"))


@pytest.fixture(scope="session")
def small_store(tmp_path_factory):
    return built_once("small-store", small_dataset(), 1, tmp_path_factory)


@pytest.fixture
def small(small_store, tmp_path):
    """A store of `small_dataset`, which rebuilds in a moment."""
    return Store(shutil.copytree(small_store.root, tmp_path / "small"))


@pytest.fixture(scope="session")
def postgres():
    with services.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def bucket(tmp_path_factory):
    with services.s3() as url, pytest.MonkeyPatch.context() as patch:
        patch.setenv("MATINEE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield url


@pytest.fixture(scope="session")
def moved(request, tmp_path_factory):
    """Copies a store: to a folder with its log in "sqlite" or "postgres", or to "s3"."""

    def move(store, place):
        events = None if place == "sqlite" else request.getfixturevalue("postgres").database()
        root = tmp_path_factory.mktemp(place)
        if place == "s3":
            root = f"{request.getfixturevalue('bucket')}/{uuid.uuid4().hex}"
        back_up(store, copy := Store(root, events))
        return copy

    return move


@pytest.fixture(
    params=["sqlite", *(pytest.param(p, marks=pytest.mark.slow) for p in ("postgres", "s3"))]
)
def anywhere(request, moved, small_store):
    """`small`, in each kind of place."""
    return moved(small_store, request.param)


@pytest.fixture(scope="session")
def model(store):
    return store.open(store.current()).model


@pytest.fixture(scope="session")
def recommender(model):
    return as_built(model)


@pytest.fixture(scope="session")
def server(store):
    with Server(store, "--http-port", 0) as server:
        yield server


@pytest.fixture(scope="session")
def target(server):
    return server.target


@pytest.fixture(scope="session")
def client(target):
    with Client(target) as client:
        yield client
