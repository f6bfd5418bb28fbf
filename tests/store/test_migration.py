"""A store of format 1, in each kind of place. tests/fixtures/format-1 says what it holds."""

import io
import itertools
import json
import os
import re
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from google.protobuf.json_format import MessageToDict

from matinee.build.publish import build, rebuild, rebuild_if_due, roll_back
from matinee.client import Client, NotFoundError
from matinee.core.errors import StoreError
from matinee.core.settings import Settings
from matinee.data.simulator import invented_movies, simulate
from matinee.store.backends.sqlite import Sqlite
from matinee.store.store import Store
from servers import MATINEE, Server, connected, eventually, killed_at, matinee, where
from tables import entries, ids

ROOT = Path(__file__).parents[2]
FIXTURE = ROOT / "tests/fixtures/format-1"
ANSWERS = json.loads((FIXTURE / "answers.json").read_text("utf-8"))
RELEASE = "9a50c4d"
SETTINGS = Settings(epochs=2, neighbors=12, seed=7)
slow = pytest.mark.slow


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(FIXTURE / "store.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Store(tmp_path / "store")


@pytest.fixture(params=["folder", *(pytest.param(p, marks=slow) for p in ("postgres", "s3"))])
def old(request, folder, moved):
    return folder if request.param == "folder" else moved(folder, request.param)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The environment in which `matinee` is the release."""
    archive = subprocess.run(
        ["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False
    )
    if archive.returncode:
        pytest.skip(f"this clone lacks commit {RELEASE}")
    source = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(source, filter="data")
    # The release came before Python 3.15, which wants this argument by name.
    sqlite = source / "index/matinee/index/storage/sqlite.py"
    sqlite.write_text(sqlite.read_text().replace('?mode=rw",', '?mode=rw", timeout='))
    roots = (str(source / root) for root in ("client", "index", "protos", "server"))
    return os.environ | {"PYTHONPATH": os.pathsep.join(roots)}


def as_dict(message):
    return MessageToDict(message, preserving_proto_field_name=True)


def to_the_millisecond(user):
    """Ratings that came in one call with no times are now a microsecond apart, in their order."""
    return json.loads(re.sub(r"(\.\d{3})\d+Z", r"\1Z", json.dumps(user)))


def check_whole(store):
    """Against what the release answered. It brings the withdrawn movies back, as that did."""
    movie_ids = [movie["movie_id"] for movie in ANSWERS["movies"]]
    with connected(store) as client:
        for tag, gone in (("absorbed", "4"), ("pending", "14")):
            assert client.update_movies("1", request_id=f"{tag}-movies").repeated
            newcomer = f"{tag}-newcomer"
            assert client.record_feedback(newcomer, "1", request_id=f"{tag}-feedback").repeated
            assert client.record_feedback(gone, "1", request_id=f"{tag}-before-erasure").repeated
            assert client.delete_user(gone, request_id=f"{tag}-erasure").repeated
        assert client.get_movies(movie_ids).unknown_movie_ids == ANSWERS["withdrawn"]
        assert len(client.recommend("1").results) == 10

        client.update_movies(ANSWERS["withdrawn"])
        assert list(map(as_dict, client.get_movies(movie_ids).movies)) == ANSWERS["movies"]
        for user, expected in ANSWERS["users"].items():
            assert (
                to_the_millisecond(as_dict(client.get_user(user, 1000))).items()
                >= to_the_millisecond(expected).items()
            )
        for user in ANSWERS["erased"]:
            with pytest.raises(NotFoundError):
                client.get_user(user)
        model = client.get_model()
        assert (model.user_count, model.movie_count) == (len(ANSWERS["users"]), len(movie_ids))
        assert (model.min_rating, model.max_rating, model.simulated) == (1, 5, True)


def test_a_rebuild_migrates_it_whole(old):
    assert matinee("rebuild", *where(old)).returncode == 0
    assert old.manifest(old.current()).settings == SETTINGS
    check_whole(old)


def test_before_that_it_can_be_listed_and_backed_up_but_not_served(old, tmp_path):
    (listed,) = json.loads(matinee("versions", *where(old), "--json").stdout)["versions"]
    assert listed.items() >= {"current": True, "ratings": 288, "events": 11}.items()
    for command in (["serve", "--port", 0], ["export", tmp_path / "lists.csv"]):
        result = matinee(*command, *where(old), timeout=30)
        (line,) = result.stderr.splitlines()
        assert (result.returncode, "run `matinee rebuild`" in line) == (1, True)
    assert matinee("backup", tmp_path / "backup", *where(old)).returncode == 0
    backup = Store(tmp_path / "backup")
    assert backup.verify(backup.current()) == old.manifest(old.current())
    assert str(entries(backup.any_log())) == str(entries(old.any_log()))  # NaN != NaN


@slow
@pytest.mark.parametrize("option", [["--if-due"], ["--every", "1h"]], ids=["if due", "every"])
def test_it_is_due_even_if_nothing_has_happened(folder, option):
    first = folder.current()
    Sqlite(folder.root / "events.db").query("DELETE FROM matinee_events WHERE position > 11")
    with subprocess.Popen([*MATINEE, "rebuild", *option, *where(folder)]) as process:
        try:
            eventually(lambda: folder.current() != first, 120)
        finally:
            process.terminate()
    assert len(folder.open(folder.current()).model.dataset.ratings) == 288
    assert rebuild_if_due(folder) is None


@slow
def test_its_tombstones_and_writes_hold_in_a_build_from_files(folder):
    build(simulate(invented_movies(40, 1), 30, 360, 1), folder, SETTINGS)
    check_whole(folder)


@slow
def test_a_scheduled_migration_keeps_a_rollback(folder):
    (folder.root / "CURRENT").write_text(f"{folder.current()}\nrolled back\n")
    assert rebuild_if_due(folder).manifest.log.position == 11
    assert folder.pointer().rolled_back
    assert rebuild_if_due(folder) is None
    check_whole(folder)


@slow
def test_a_version_from_before_the_migration_can_be_rolled_back_to(folder):
    assert rebuild(folder).manifest.sizes["ratings"] != 288
    assert roll_back(folder).sizes["ratings"] == 288
    assert folder.pointer().rolled_back
    with pytest.raises(StoreError, match="no version before"):
        roll_back(folder)
    roll_back(folder, folder.current())
    assert folder.pointer().rolled_back
    check_whole(folder)


@slow
@pytest.mark.parametrize("step", ["writing", "naming", "pointing"])
def test_a_killed_migration_leaves_the_store_as_it_was(folder, step):
    def state():
        current = folder.current()
        return folder.verify(current), str(entries(folder.any_log()))

    before = state()
    killed_at(step, "rebuild", *where(folder))
    assert state() == before
    assert rebuild_if_due(folder)
    check_whole(folder)


@slow
def test_a_server_of_the_release_answers_throughout_and_loses_no_write(old, release):
    first, stop, numbers, written = old.current(), threading.Event(), itertools.count(), []

    def use(client):
        while not stop.wait(0.02):
            user = f"w{next(numbers)}"
            assert client.record_feedback(user, {"1": 5}).model_version == first
            written.append(user)
            assert "1" not in ids(client.recommend(user, 100))

    with (
        Server(old, env=release) as server,
        Client(server.target) as client,
        ThreadPoolExecutor() as pool,
    ):
        load = pool.submit(use, client)
        try:
            eventually(lambda: written)
            assert matinee("rebuild", *where(old)).returncode == 0
            eventually(lambda: any("upgrade Matinee" in line for line in server.log))
            enough = len(written) + 10
            eventually(lambda: len(written) >= enough or load.done())
            client.delete_user(written[0])
        finally:
            stop.set()
        load.result()
    with connected(old) as client:
        assert client.get_model().model_version != first
        assert not client.recommend(written[0]).personalized
        assert {client.get_user(user).rating_count for user in written[1:]} == {1}
