"""Replicas that share PostgreSQL and a bucket, and nothing else."""

import itertools
import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from matinee.client import Client, UnavailableError
from matinee.core.experiment import Experiment
from servers import MATINEE, Server, eventually, swapped, where
from services import PASSWORD
from tables import ids
from transports import scrape

pytestmark = [pytest.mark.slow, pytest.mark.alone]


@pytest.fixture
def shared(store, moved):
    return moved(store, "s3")


@pytest.fixture
def replica(shared, tmp_path):
    numbers = itertools.count()
    with ExitStack() as stack:

        def start(*args):
            cache = {"MATINEE_CACHE": str(tmp_path / str(next(numbers)))}
            server = Server(shared, "--http-port", 0, *args, env=os.environ | cache)
            stack.enter_context(server).client = stack.enter_context(Client(server.target))
            return server

        yield start


def test_a_kill_a_database_restart_and_a_rebuild_under_load(shared, replica, postgres):
    servers, first = [replica() for _ in range(3)], shared.current()
    stop, numbers, acknowledged, refused, reads = threading.Event(), itertools.count(), [], [], []

    def read(client):
        for user in itertools.cycle(range(1, 100)):
            assert len(client.recommend(user, history=["1"] * (user % 2)).results) == 10
            reads.append(client.get_model().model_version)
            if stop.wait(0.005):
                return

    def write(client):
        while not stop.wait(0.02):
            user = f"w{next(numbers)}"
            try:
                client.record_feedback(user, {"1": 5, "2": 3})
                acknowledged.append(user)
            except UnavailableError as error:
                refused.append(str(error))

    def more(calls, count=50):
        enough = len(calls) + count
        eventually(lambda: len(calls) >= enough or any(each.done() for each in load))

    with Client([each.target for each in servers]) as client, ThreadPoolExecutor() as pool:
        load = [pool.submit(work, client) for work in (read, read, write, write)]
        try:
            more(acknowledged)
            assert all(scrape(each)["matinee_calls_total", "OK", "Recommend"] for each in servers)
            command = [*MATINEE, "rebuild", *where(shared)]
            with subprocess.Popen(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
            ) as rebuild:
                assert "Training" in rebuild.stderr.readline()
                servers[0].process.kill()
                more(acknowledged)
                assert not refused
                postgres.stop()
                try:
                    more(refused, 4)
                    more(reads)
                    assert scrape(servers[1])["matinee_log_lag_seconds",] > 1
                finally:
                    postgres.start()
                errors = rebuild.stderr.read()
            assert rebuild.returncode == 0, errors
            servers[0] = replica("--port", servers[0].target.split(":")[1])
            assert servers[0].client.get_user(acknowledged[-1 - 50]).rating_count == 2
            for server in servers:
                swapped(server.client, shared)
            more(acknowledged)
        finally:
            stop.set()
        for each in load:
            each.result()
    print(f"{2 * len(reads)} reads, {len(acknowledged)} writes, {len(refused)} refused")
    assert set(reads) == {first, shared.current()} != {first}
    assert {each.partition(": ")[2] for each in refused} == {"the event log is unavailable"}

    time.sleep(1)
    users = [*acknowledged, *map(str, range(1, 50))]
    answers = [[ids(each.client.recommend(user)) for user in users] for each in servers]
    assert answers[0] == answers[1] == answers[2]
    assert len({each.client.get_model().user_count for each in servers}) == 1
    for server in servers:
        assert all(server.client.get_user(user).rating_count == 2 for user in acknowledged)
        assert PASSWORD not in "".join(server.log)


def test_feedback_shows_at_once_on_its_replica_and_soon_on_another(replica):
    here, there, waits = replica("--workers", 2).client, replica().client, []
    for count in range(1, 21):
        here.record_feedback("new", str(count))
        began = time.monotonic()
        assert here.get_user("new").rating_count == count
        eventually(lambda: str(count) not in ids(there.recommend("new", movie_ids=count)))  # noqa: B023
        waits.append(time.monotonic() - began)
    print(f"slowest {max(waits):.2f} s")
    assert max(waits) < 1
    here.update_movies({"movie_id": "fresh", "title": "Fresh"})
    assert not there.record_feedback("new", "fresh").repeated


def test_a_database_that_hangs_stops_only_the_writes(replica, postgres):
    server = replica()
    server.client.record_feedback("unread", "1")  # so that the next read looks at the log
    with (
        postgres.frozen(),
        Client(server.target, timeout=2) as impatient,
        ThreadPoolExecutor() as pool,
    ):
        write = pool.submit(server.client.record_feedback, "new", "1")
        while not write.done():
            assert impatient.recommend(1).results
            assert impatient.get_model().user_count
            time.sleep(0.05)
        with pytest.raises(UnavailableError):
            write.result()
    eventually(lambda: scrape(server)["matinee_log_lag_seconds",] < 1)
    assert server.client.record_feedback("new", "1").model_version


def test_replicas_agree_on_the_arms_and_their_counts_add_up_across_a_kill(shared, replica):
    shared.start_experiment(Experiment("trial", 0.5, strategy="popular"))
    doomed, survivor = replica(), replica()

    def visit(server, users):
        arms = {user: server.client.recommend(user).arm for user in users}
        plays = [{"user_id": user, "movie_id": 1, "kind": "play"} for user in users if user % 2]
        server.client.record_events(plays)
        return arms

    def users():
        status = survivor.client.get_experiment()
        return status.control_users + status.treatment_users

    arms = visit(doomed, range(200))
    assert visit(survivor, range(100)).items() <= arms.items()
    eventually(lambda: users() == 200)
    arms |= visit(doomed, range(200, 300))
    doomed.process.kill()  # It may not have recorded these yet.
    later = visit(survivor, range(200, 400)) | visit(replica(), range(150, 250))
    assert all(arms.get(user, arm) == arm for user, arm in later.items())
    arms, status = arms | later, survivor.client.get_experiment()
    for arm in ("control", "treatment"):
        own = [user for user in arms if arms[user] == arm]
        assert getattr(status, f"{arm}_users") == len(own)
        assert getattr(status.measures[1], arm) == sum(user % 2 for user in own) / len(own)
