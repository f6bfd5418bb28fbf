"""`matinee serve` as an operator meets it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from matinee.client import Client
from servers import Server, eventually, matinee


def one_line(result):
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    return line


def test_health_and_reflection(target):
    assert target.startswith("127.0.0.1:")
    with grpc.insecure_channel(target) as channel:
        for service in ("", "matinee.v1.Recommender"):
            check = health_pb2_grpc.HealthStub(channel).Check(
                health_pb2.HealthCheckRequest(service=service)
            )
            assert check.status == check.SERVING
        database = ProtoReflectionDescriptorDatabase(channel)
        assert database.FindFileContainingSymbol("matinee.v1.Recommender").package == "matinee.v1"


@pytest.mark.parametrize("workers", [1, 2])
def test_a_taken_port_is_an_error_even_if_it_could_be_shared(store, workers):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        result = matinee(
            "serve", "--store", store.root, "--port", port, "--workers", workers, timeout=30
        )
    assert "Address already in use): choose another" in one_line(result)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_missing_store(tmp_path, workers):
    result = matinee("serve", "--store", tmp_path / "none", "--port", 0, "--workers", workers)
    assert "run `matinee build DATA` first" in one_line(result)


def test_a_damaged_or_newer_store(store, tmp_path):
    version = shutil.copytree(store.root, tmp_path / "store") / "versions" / store.current()
    index = version / "model.movie_vectors.index.faiss"
    index.write_bytes(index.read_bytes()[:-4] + b"oops")
    serve = "serve", "--store", tmp_path / "store", "--port", 0
    assert f"damaged ({index.name} fails its checksum)" in one_line(matinee(*serve, timeout=30))
    (version / "manifest.json").write_text(json.dumps({"format": 99}))
    assert "upgrade Matinee" in one_line(matinee(*serve, timeout=30))


@pytest.mark.parametrize("workers", [1, 2])
def test_sigterm_finishes_the_calls_in_flight(store, workers):
    with (
        Server(store.root, "--workers", workers) as server,
        Client(server.target) as client,
        ThreadPoolExecutor() as pool,
    ):
        client.get_model()
        heavy = {"history": range(1, 200), "explain": True, "diversity": 1}
        call = pool.submit(client.batch_recommend, range(1000), **heavy)
        time.sleep(0.2)
        assert not call.done()
        server.process.send_signal(signal.SIGTERM)
        assert len(call.result().responses) == 1000
        assert server.process.wait(30) == 0


def listeners(server):
    children = psutil.Process(server.process.pid).children()
    return [c for c in children if any(each.status == "LISTEN" for each in c.net_connections())]


@pytest.mark.slow
def test_workers_share_a_port_are_replaced_and_end_with_their_supervisor(store):
    with Server(store.root, "--workers", 2) as server, Client(server.target) as client:
        first, second = listeners(server)
        port = server.target.split(":")[1]
        assert "in use" in one_line(
            matinee("serve", "--store", store.root, "--port", port, "--workers", 2, timeout=30)
        )
        first.kill()
        assert client.recommend(1).personalized
        eventually(lambda: any("Replacing a worker" in line for line in server.log))
        now = eventually(lambda: len(found := listeners(server)) == 2 and found)
        assert second in now
        server.process.kill()
        eventually(lambda: all(not w.is_running() or w.status() == "zombie" for w in now))


def test_serving_loads_neither_torch_nor_pandas(store):
    script = """
import sys
from matinee.client import Client
from matinee.store.store import Store
from matinee.server.listener import listening
from matinee.server.options import Options
with listening(Store(sys.argv[1]), Options()) as server:
    Client(server.address(server.ports.grpc)).recommend(1, explain=True)
print(sorted({"torch", "pandas", "faiss", "psycopg", "s3fs"} & set(sys.modules)))
"""
    assert (
        subprocess.check_output([sys.executable, "-c", script, store.root], text=True)
        == "['faiss']\n"
    )


def test_no_first_call_waits_for_compiled_code(copy, tmp_path):
    """Numba reports each function that it loads or compiles, which can take seconds."""
    env = os.environ | {"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"}
    with (
        (report := tmp_path / "numba.log").open("w") as file,
        Server(copy, env=env, stdout=file) as server,
        Client(server.target) as client,
    ):
        assert "[cache]" in (at_start := report.read_text())
        for _ in ("as built", "after writes"):
            for user in ("1", "2", "visitor"):
                for strategy in ("default", "neural", "user-cf", "trending", "newest", "continue"):
                    client.recommend(user, strategy=strategy, explain=True)
                client.recommend(user, genres="Comedy", min_year=1990, diversity=0.5)
                client.recommend(user, movie_ids=["3", "4"], history={"5": 5, "6": 5, "7": 1})
                client.recommend(user, like_movie_id="3", with_user_ids="3")
            client.batch_recommend(["1", "2"], distinct=True)
            client.recommend_users("3")
            client.similar_items("3", genres="Comedy")
            client.similar_users("1")
            client.similar_users("1", strategy="user-cf")
            client.user_favorite("1")
            client.predict_ratings("1", ["3", "4"])
            client.get_user("1")
            for query in ("toy story", "toy stroy"):
                assert client.search_movies(query).results
            client.update_movies([{"movie_id": "new", "title": "New", "genres": ["Comedy"]}])
            client.record_feedback("1", {"new": 5})
            client.record_events([{"user_id": "visitor", "movie_id": "3", "kind": "play"}])
            client.delete_user("4")
        assert report.read_text().removeprefix(at_start) == ""
