"""Rebuilds, rollbacks, pruning, erasure and backups, beside a running server."""

import json
import shutil
import subprocess
import time
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

from matinee.build import publish
from matinee.build.apply_log import apply_log
from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.splits import validation
from matinee.build.publish import build, rebuild, rebuild_if_due
from matinee.client import Client, NotFoundError
from matinee.core.errors import BuildError, StoreError
from matinee.core.settings import Settings
from matinee.core.validation import erasure
from matinee.online.loader import ModelLoader
from matinee.store.backends.sqlite import Sqlite
from matinee.store.backup import back_up
from matinee.store.store import Store
from servers import MATINEE, Server, connected, eventually, killed_at, matinee, swapped, where
from tables import dataset_of, entries, rated, small_dataset, small_rows

QUICK = Settings(epochs=1)


def ratings(client, user):
    return {rating.movie_id: rating.rating for rating in client.get_user(user, 1000).ratings}


def rate(store, user, movie, value, when=None):
    store.any_log().append([rated(user, movie, value, when or time.time())])


def republish(store):
    """A new version with no training."""
    with store.writing():
        manifest, model = store.open(store.current())
        store.publish(model, manifest.settings, manifest.log, store.pointer())
        return store.prune()


@pytest.mark.slow
def test_events_during_a_rebuild_count_once_and_survive_a_rollback(anywhere):
    with connected(anywhere) as client:
        first = anywhere.current()
        client.record_feedback("new", {"m0": 5})

        def meanwhile(stage):
            if stage == "Training the towers":
                client.record_feedback("new", {"m1": 2})
            return nullcontext(lambda *_: None)

        rebuild(anywhere, meanwhile)
        published = time.monotonic()
        swapped(client, anywhere)
        print(f"swapped in {time.monotonic() - published:.2f} s")
        assert ratings(client, "new") == {"m0": 5, "m1": 2}
        assert (client.get_model().rating_count, client.get_model().pending_event_count) == (33, 1)

        assert matinee("rollback", *where(anywhere)).returncode == 0
        swapped(client, anywhere)
        assert anywhere.current() == first
        assert ratings(client, "new") == {"m0": 5, "m1": 2}
        listed = json.loads(matinee("versions", *where(anywhere), "--json").stdout)
        assert [each["current"] for each in listed["versions"]] == [True, False]

        assert rebuild_if_due(anywhere) is None
        assert rebuild(anywhere).manifest.sizes["ratings"] == 34
        assert not anywhere.pointer().rolled_back


@pytest.mark.slow
def test_a_rollback_during_a_rebuild_stands(anywhere):
    first = anywhere.current()
    republish(anywhere)

    def meanwhile(stage):
        if stage == "Publishing":
            anywhere.roll_back()
        return nullcontext(lambda *_: None)

    with pytest.raises(StoreError, match="rolled back meanwhile"):
        rebuild(anywhere, meanwhile)
    assert anywhere.current() == first


@pytest.mark.slow
def test_every_rebuilds_only_when_something_has_happened(anywhere):
    first, command = (
        anywhere.current(),
        [*MATINEE, "rebuild", "--every", "0.2s", *where(anywhere)],
    )
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            assert "Nothing has happened" in process.stderr.readline()
            rate(anywhere, "new", "m0", 5)
            eventually(lambda: anywhere.current() != first, 60)
            process.terminate()
            process.wait(30)
        finally:
            process.kill()
    assert process.returncode == 0
    assert len(anywhere.names()) == 2


@pytest.mark.slow
def test_a_purge_leaves_no_trace_and_no_build_brings_the_user_back(small):
    def traces():
        files = (path for path in small.root.rglob("*") if path.is_file())
        return [path.name for path in files if b"viewer-3" in path.read_bytes()]

    with connected(small) as client:
        for step in range(300):
            client.record_feedback(
                f"viewer-{2 + step % 2}", {f"m{step % 12}": 3}, request_id=f"viewer-3 {step}"
            )
        rebuild(small)
        client.delete_user("viewer-3")
        small.roll_back()
        swapped(client, small)
        with pytest.raises(NotFoundError):
            client.get_user("viewer-3")
        assert traces()

        assert matinee("rebuild", "--purge", "--store", small.root).returncode == 0
        assert traces() == []
        assert small.names() == [client.get_model().model_version]
        assert client.record_feedback("viewer-3", {"m1": 3}, request_id="viewer-3 1").repeated

        build(small_dataset(), small, QUICK)
        assert traces() == []
        assert len(ratings(client, "viewer-2")) >= 6


@pytest.mark.slow
def test_new_files_keep_feedback_unless_they_have_a_later_rating(anywhere):
    rate(anywhere, "viewer-0", "m0", 5, when=1000)
    rate(anywhere, "viewer-0", "m1", 5, when=1000)
    rate(anywhere, "new", "m2", 3)
    build(dataset_of([*small_rows(), ("viewer-0", "m1", 3, 2000)]), anywhere, QUICK)
    with connected(anywhere) as client:
        assert ratings(client, "viewer-0").items() >= {"m0": 5, "m1": 3}.items()
        build(
            dataset_of([(u, m, 2.5 * (r - 1), t) for u, m, r, t in small_rows()]),
            anywhere,
            QUICK,
            force=True,
        )
        swapped(client, anywhere)
        assert ratings(client, "new") == {"m2": 5}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (small_rows()[:10], "32 ratings would shrink to 10"),
        (
            [(u, f"tt{m}", r, t) for u, m, r, t in small_rows()],
            "only 0 of the store's 12 rated movies",
        ),
        ([(f"x{u}", m, r, t) for u, m, r, t in small_rows()], "only 0 of the store's 8 users"),
        ([(u, m, 2 * r, t) for u, m, r, t in small_rows()], "from 1 to 10"),
    ],
)
def test_suspect_files_are_refused(small, rows, cause):
    with pytest.raises(BuildError, match=f"{cause}.*--force"):
        build(dataset_of(rows), small, QUICK)
    assert len(small.names()) == 1


def test_a_model_clearly_worse_than_popularity_needs_force(copy, model, monkeypatch):
    # No data makes a fit this bad at will, so a good one's figures are swapped with popularity's.
    other = {"default": "popular", "popular": "default"}
    quality = [figure | {"strategy": other.get(figure["strategy"], "")} for figure in model.quality]
    monkeypatch.setattr(publish, "fit", lambda *_: replace(model, quality=quality, case_scores={}))
    with pytest.raises(BuildError, match="clearly worse than popularity"):
        rebuild(copy)
    assert len(copy.names()) == 1
    assert rebuild(copy, force=True).manifest.name == copy.current()


def test_a_model_half_as_good_is_refused_but_holds_up_no_erasure(copy, model, monkeypatch, caplog):
    halved = {key: score / 2 for key, score in model.case_scores.items()}
    monkeypatch.setattr(publish, "fit", lambda *_: replace(model, case_scores=halved))
    first = copy.current()
    assert rebuild(copy, purge=True).manifest.name == first
    copy.any_log().append([erasure("1")])
    with pytest.raises(BuildError, match="clearly worse than the version in service"):
        rebuild(copy)
    with monkeypatch.context() as later:
        later.setattr(publish, "MAX_ERASURE_DELAY", 0)
        rebuild(copy)
    copy.roll_back()
    rebuild(copy, purge=True)
    assert len(copy.names()) == 1
    assert caplog.text.count("Publishing so that deleted users are erased") == 2


def test_new_accounts_change_none_of_the_cases_that_builds_are_compared_on(dataset, copy):
    for number in range(400):
        rate(copy, f"bomber-{number}", "1", 1)
    bombed = apply_log(dataset, copy.any_log())[0]
    before, after = (
        set(validation(each, np.random.default_rng(seed)).for_testing(Protocol.NEXT))
        for seed, each in enumerate((dataset, bombed))
    )
    assert len(before) >= 50
    assert before <= after


def test_a_damaged_version_is_logged_and_the_old_one_goes_on(small):
    first = small.current()
    republish(small)
    second = small.current()
    small.roll_back()
    (small.root / "versions" / second / "model.precomputed.heads.targets.npy").write_bytes(b"oops")
    with pytest.raises(StoreError, match="damaged"):
        small.roll_back(second)
    with Server(small.root) as server, Client(server.target) as client:
        (small.root / "CURRENT").write_text(second)
        eventually(lambda: any("is damaged" in line for line in server.log))
        assert client.record_feedback("new", {"m0": 5}).model_version == first
        republished = small.roll_back().name
        assert client.recommend("new").model_version == republished == first


def test_old_versions_are_pruned_but_not_from_under_a_server(small):
    first, server = small.current(), ModelLoader(small)
    for _ in range(5):
        in_use = republish(small)
    assert in_use == [first]
    assert len(small.names()) == 5
    with server.watching():
        eventually(lambda: server.tailer.snapshot().manifest.name == small.current())
        republish(small)
    assert [name.partition("-")[0] for name in small.names()] == ["4", "5", "6", "7"]


def test_a_version_is_pruned_a_month_after_it_was_replaced(small):
    republish(small)
    (small.root / "versions" / small.current()).rename(
        small.root / "versions" / "2-20200101-000000"
    )
    (small.root / "CURRENT").write_text("2-20200101-000000")
    assert small.prune() == []
    assert small.names() == ["2-20200101-000000"]


@pytest.mark.slow
def test_a_backup_of_a_store_in_use_serves_and_rebuilds(anywhere, tmp_path):
    with connected(anywhere) as client:
        client.record_feedback("new", {"m0": 5})
        assert matinee("backup", tmp_path / "backup", *where(anywhere)).returncode == 0
        client.record_feedback("new", {"m1": 5})
    assert "not empty" in matinee("backup", tmp_path / "backup", *where(anywhere)).stderr
    restored = Store(shutil.copytree(tmp_path / "backup", tmp_path / "restored"))
    rebuild(restored)
    with connected(restored) as client:
        assert ratings(client, "new") == {"m0": 5}


def test_a_log_that_is_missing_foreign_or_behind_is_refused(small):
    log = small.root / "events.db"
    early = log.read_bytes()
    rate(small, "new", "m0", 5)
    rebuild(small)
    for spoil, cause in [
        (lambda: log.write_bytes(early), "older than version"),
        (lambda: Sqlite(log).create("another"), "another store"),
        (log.unlink, "is missing"),
    ]:
        spoil()
        with pytest.raises(StoreError, match=cause):
            ModelLoader(small)
        with pytest.raises(StoreError, match=cause):
            build(small_dataset(), small, QUICK)


def test_a_damaged_version_does_not_lift_the_guards(small):
    (small.root / "versions" / small.current() / "data.users.json").write_bytes(b"oops")
    with pytest.raises(StoreError, match=r"no intact version.*--force"):
        build(small_dataset(), small, QUICK)


def test_a_log_that_goes_back_under_a_server_makes_it_reload(small):
    early = (small.root / "events.db").read_bytes()
    with Server(small) as server, Client(server.target) as client:
        client.record_feedback("new", {"m0": 5})
        client.record_feedback("new", {"m1": 5})
        client.get_model()
        (small.root / "events.db").write_bytes(early)
        client.record_feedback("new", {"m2": 5})
        assert ratings(client, "new") == {"m2": 5}
        eventually(lambda: any("lost writes" in line for line in server.log))


def test_rollback_passes_over_a_rejected_version_and_stray_folders(small):
    first = small.current()
    shutil.copytree(small.root / "versions" / first, small.root / "versions" / f"{first}.bak")
    republish(small)
    small.roll_back()
    republish(small)
    assert small.roll_back().name == first


def test_a_scheduled_purge_runs_even_with_nothing_to_rebuild(anywhere):
    republish(anywhere)
    assert rebuild_if_due(anywhere, purge=True) is None
    assert anywhere.names() == [anywhere.current()]


@pytest.mark.parametrize("step", ["writing", "naming"])
def test_a_backup_that_was_killed_can_be_run_again(small, tmp_path, step):
    rate(small, "new", "m1", 5)
    killed_at(step, "backup", tmp_path / "backup", "--store", small.root)
    manifest = back_up(small, copy := Store(tmp_path / "backup"))
    assert entries(copy.log_of(manifest)) == entries(small.any_log())
    with pytest.raises(StoreError, match="not empty"):
        back_up(small, copy)


def test_no_store_is_built_on_the_log_of_an_unfinished_backup(small, tmp_path):
    killed_at("writing", "backup", tmp_path / "backup", "--store", small.root)
    with pytest.raises(StoreError, match="holds an unfinished backup"):
        Store(tmp_path / "backup").any_log()
