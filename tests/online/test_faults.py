"""Kills, full disks and a hundred swaps, with real processes."""

import itertools
import random
import shlex
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import psutil
import pytest

from matinee.build.publish import build, rebuild
from matinee.client import Client, ClientError
from matinee.core.settings import Settings
from servers import KILLS, Server, connected, eventually, killed_at, swapped
from tables import ids

pytestmark = pytest.mark.slow


def test_a_killed_server_loses_no_acknowledged_write(anywhere):
    chance, numbers, acknowledged = random.Random(0), itertools.count(), []

    def write(client):
        for number in numbers:
            try:
                client.record_feedback(f"w{number}", {"m0": 5})
            except ClientError:
                return
            acknowledged.append(f"w{number}")

    for _ in range(12):
        with (
            Server(anywhere) as server,
            Client(server.target, timeout=0.5) as client,
            ThreadPoolExecutor() as pool,
        ):
            writers = [pool.submit(write, client) for _ in range(4)]
            time.sleep(chance.uniform(0.05, 0.4))
            server.process.kill()
            for writer in writers:
                writer.result()
    print(f"{len(acknowledged)} acknowledged writes")
    assert len(acknowledged) > 100
    with connected(anywhere) as client:
        assert all(client.get_user(user).rating_count == 1 for user in acknowledged)


@pytest.mark.parametrize("stage", KILLS)
def test_a_killed_rebuild_leaves_a_store_that_serves_and_rebuilds(small, stage):
    with connected(small) as client:
        client.record_feedback("new", {"m0": 5})
        killed_at(stage, "rebuild", "--purge", "--store", small.root)
    with connected(small) as client:
        assert client.get_user("new").rating_count == 1
        assert rebuild(small).manifest.sizes["ratings"] == 33
        swapped(client, small)
    assert not (small.root / "versions" / ".staging").exists()


def on_own_disk(store, disk, then):
    """A command prefix that runs on a private 16 MB disk holding a copy of the store."""
    if subprocess.run("unshare -rm true", shell=True, check=False, capture_output=True).returncode:
        pytest.skip("this machine cannot mount a private disk")
    disk.mkdir()
    source, place = shlex.quote(str(store.root)), shlex.quote(str(disk))
    steps = f"mount -t tmpfs -o size=16m none {place} && cp -r {source}/. {place} && cd {place}"
    return ["unshare", "-rm", "sh", "-c", f'{steps} && {{ {then}; exec "$@"; }}', "sh"]


def test_a_full_disk_refuses_writes_until_there_is_room_and_reads_go_on(small, tmp_path):
    disk = tmp_path / "disk"
    under = on_own_disk(small, disk, "cat /dev/zero > filler")
    with Server(disk, under=under) as server, Client(server.target) as client:
        with pytest.raises(ClientError, match="disk is full") as failure:
            client.record_feedback("new", {"m0": 5})
        assert failure.value.code is grpc.StatusCode.RESOURCE_EXHAUSTED
        assert client.recommend("viewer-1").personalized
        assert not client.recommend("new").personalized
        Path(f"/proc/{server.process.pid}/cwd/filler").unlink()
        client.record_feedback("new", {"m0": 5})
        assert client.recommend("new").personalized


def test_a_read_only_store_refuses_writes_and_reads_go_on(small, tmp_path):
    with connected(small) as client:
        client.record_feedback("new", {"m0": 5})
    disk = tmp_path / "disk"
    under = on_own_disk(small, disk, "mount -o remount,bind,ro .")
    with Server(disk, under=under) as server, Client(server.target) as client:
        with pytest.raises(ClientError, match="read-only") as failure:
            client.delete_user("new")
        assert failure.value.code is grpc.StatusCode.FAILED_PRECONDITION
        assert client.recommend("new").personalized


@pytest.mark.alone
def test_a_hundred_swaps_under_load(copy, dataset):
    names = [copy.current(), build(dataset, copy, Settings(epochs=1, seed=1)).manifest.name]
    users, stop, answers = range(1, 6), threading.Event(), set()

    def ask(client):
        batch = client.batch_recommend(users, history=["1"])
        assert {each.model_version for each in batch.responses} == {batch.model_version}
        return batch.model_version, tuple(tuple(ids(each)) for each in batch.responses)

    def load(client):
        calls = 0
        while not stop.is_set():
            answers.add(ask(client))
            calls += 1
        return calls

    with Server(copy.root) as server, Client(server.target) as client, ThreadPoolExecutor() as pool:
        process, sizes, waits = psutil.Process(server.process.pid), [], []
        loads = [pool.submit(load, client) for _ in range(3)]
        try:
            for swap in range(100):
                copy.roll_back(names[swap % 2])
                started = time.monotonic()
                swapped(client, copy)
                waits.append(time.monotonic() - started)
                sizes.append((process.memory_info().rss, process.num_fds()))
        finally:
            stop.set()
        calls = sum(each.result() for each in loads)
        eventually(lambda: process.num_fds() <= min(files for _, files in sizes[:20]))
    early, late = (min(rss for rss, _ in part) / 2**20 for part in (sizes[10:20], sizes[90:]))
    print(f"{calls} calls, slowest swap {max(waits):.2f} s, {early:.0f} MB then {late:.0f} MB")
    assert sorted(version for version, _ in answers) == names  # one answer for each version
    assert late < early + 10
