"""No legal call, and no slow or silent client, holds up the others."""

import json
import os
import resource
import shutil
import socket
import sqlite3
import stat
import struct
import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import urlsplit

import grpc
import psutil
import pytest
from google.protobuf.json_format import MessageToJson

from matinee.client import Client, ResourceExhaustedError
from matinee.core import arrays
from matinee.server.thread_pool import ThreadPool, current
from matinee.v1 import recommender_pb2 as pb
from matinee.v1.recommender_pb2_grpc import RecommenderStub
from servers import Server, connected, eventually, matinee
from transports import JSON, post, scrape

HISTORY = [{"movie_id": str(number)} for number in range(1, 40)]
HEAVY = pb.BatchRecommendRequest(
    requests=[
        {"user_id": str(n), "count": 20, "explain": True, "diversity": 1, "history": HISTORY}
        for n in range(1000)
    ]
)
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"


@pytest.fixture
def own(copy):
    with Server(copy, "--http-port", 0) as server, Client(server.target, timeout=10) as client:
        yield server, client


def ports(server):
    return int(server.target.rpartition(":")[2]), urlsplit(server.url).port


def cpu_in(server, seconds):
    process = psutil.Process(server.process.pid)
    before = sum(process.cpu_times()[:2])
    time.sleep(seconds)
    return (sum(process.cpu_times()[:2]) - before) / seconds


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def raw_call(stream, rpc, request):
    fields = {":method": "POST", ":scheme": "http", ":path": f"/matinee.v1.Recommender/{rpc}"}
    fields |= {":authority": "localhost", "content-type": "application/grpc", "te": "trailers"}
    head = b"".join(
        bytes([0, len(k)]) + k.encode() + bytes([len(v)]) + v.encode() for k, v in fields.items()
    )
    body = request.SerializeToString()
    return frame(1, 4, stream, head) + frame(0, 1, stream, struct.pack(">BI", 0, len(body)) + body)


def raw_post(rpc, body):
    head = f"POST /matinee.v1.Recommender/{rpc} HTTP/1.1\r\nHost: localhost\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
    return f"{head}\r\n{body}".encode()


def test_a_job_is_shed_on_time_though_no_thread_comes_free():
    arrivals = []
    with ThreadPool(0, max_wait=0.05) as threads:
        threads.submit(lambda: arrivals.append(current.arrival))
        assert eventually(lambda: arrivals) == [None]


def test_heavy_batches_give_way_and_stop_when_their_callers_go(own):
    server, client = own
    with grpc.insecure_channel(server.target) as channel:
        calls = [RecommenderStub(channel).BatchRecommend.future(HEAVY) for _ in range(16)]
        time.sleep(0.5)
        for user in range(1, 21):
            assert len(client.recommend(user, history=["1"]).results) == 10
        assert len(client.batch_recommend([1, 2]).responses) == 2
        assert not any(call.done() for call in calls)
    eventually(
        lambda: scrape(server).get(("matinee_calls_total", "CANCELLED", "BatchRecommend")) == 16, 5
    )
    assert cpu_in(server, 0.5) < 0.2


def test_a_batch_over_http_stops_when_its_caller_goes(own):
    server, _ = own
    body = MessageToJson(HEAVY, indent=None)
    with socket.create_connection(("127.0.0.1", ports(server)[1])) as connection:
        connection.sendall(raw_post("BatchRecommend", body))
        time.sleep(0.3)
    eventually(lambda: ("matinee_calls_total", "CANCELLED", "BatchRecommend") in scrape(server), 5)


def test_a_reply_past_the_limit_is_refused_with_advice(own):
    server, client = own
    client.update_movies({"movie_id": "1", "title": "Long", "attributes": {"plot": "word " * 6000}})
    for ask in (
        lambda n: client.get_movies(["1"] * n),
        lambda n: client.batch_recommend([""] * n, movie_ids="1", attributes="plot"),
    ):
        assert ask(130).ByteSize() < 4 * 2**20
        with pytest.raises(ResourceExhaustedError, match="over 4 MiB: ask for fewer"):
            ask(1000)
    assert post(server, "GetMovies", {"movie_ids": ["1"] * 10_000}, JSON).status == 400


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["grpc", "http"])
@pytest.mark.alone
def test_unread_replies_take_bounded_memory(own, transport):
    server, client = own
    client.update_movies({"movie_id": "1", "title": "Long", "attributes": {"plot": "word " * 6000}})
    process, asked = psutil.Process(server.process.pid), {"movie_ids": ["1"] * 130}
    before, sizes = process.memory_info().rss, []
    with ExitStack() as stack:

        def send(port, data):
            connection = stack.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.connect(("127.0.0.1", port))
            connection.sendall(data)

        if transport == "grpc":
            calls = (
                raw_call(2 * n + 1, "GetMovies", pb.GetMoviesRequest(**asked)) for n in range(200)
            )
            send(ports(server)[0], PREFACE + frame(4, 0, 0) + b"".join(calls))
        for _ in range(200 * (transport == "http")):
            send(ports(server)[1], raw_post("GetMovies", json.dumps(asked)))

        def settled():
            sizes.append(process.memory_info().rss - before)
            return cpu_in(server, 0.3) < 0.1

        eventually(settled)
        time.sleep(2)
        assert len(client.get_movies(["1"] * 130).movies) == 130
        assert max(*sizes, process.memory_info().rss - before) < 300e6  # of 780 MB asked for


@pytest.mark.slow
@pytest.mark.alone
def test_idle_sockets_leave_files_for_the_log(copy):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))

    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 4096), hard))
    with (
        Server(copy, "--http-port", 0, preexec_fn=limit) as server,
        Client(server.target) as client,
        ExitStack() as stack,
    ):
        client.get_model()
        for port in ports(server):
            for _ in range(1100):
                stack.enter_context(socket.create_connection(("127.0.0.1", port)))
        client.record_feedback("new", {"1": 5})
        assert post(server, "GetModel", {}).status == 200
        assert psutil.Process(server.process.pid).num_fds() < 900
        with grpc.insecure_channel(
            server.target, [("grpc.use_local_subchannel_pool", 1)]
        ) as channel:
            RecommenderStub(channel).GetModel(pb.GetModelRequest(), 20, wait_for_ready=True)
    assert len(server.log) < 10, server.log[-1]


def test_calls_that_send_no_body_shed_nobody(own):
    server, client = own
    thaw = threading.Event()

    def frozen():
        thaw.wait()
        yield b""

    with grpc.insecure_channel(server.target) as channel, ExitStack() as stack:
        stack.callback(thaw.set)
        stalled, calls = channel.stream_unary("/matinee.v1.Recommender/GetModel"), []
        for _ in range(60):
            calls.append(stalled.future(frozen()))
            assert client.get_model().simulated
            time.sleep(0.02)
        eventually(calls[0].done)


@pytest.mark.parametrize("greeting", [b"", PREFACE + frame(4, 0, 0)])
def test_a_silent_socket_does_not_hold_up_a_stop(own, greeting):
    server, _ = own
    with ExitStack() as stack:
        for port, data in zip(ports(server), (greeting, b"GET /"), strict=True):
            stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(data)
        time.sleep(0.1)
        server.process.terminate()
        assert server.process.wait(4) == 0


def test_refused_calls_do_not_use_up_their_connection(own):
    with grpc.insecure_channel(own[0].target) as channel:
        ask, wrong = RecommenderStub(channel).SimilarItems, pb.SimilarItemsRequest(movie_id="none")
        calls = [ask.future(wrong) for _ in range(3000)]
        assert {call.code() for call in calls} == {grpc.StatusCode.NOT_FOUND}


def test_a_stop_lets_a_request_finish_arriving(own):
    server, _ = own
    request = raw_post("GetMovies", json.dumps({"movie_ids": ["1"]}))
    with socket.create_connection(("127.0.0.1", ports(server)[1])) as connection:
        connection.sendall(request[:-5])
        time.sleep(0.3)
        server.process.terminate()
        time.sleep(0.7)
        connection.sendall(request[-5:])
        assert connection.recv(12) == b"HTTP/1.1 200"


def test_closed_connections_do_not_push_out_an_open_one(copy):
    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (600, 600))

    with (
        Server(copy, "--http-port", 0, preexec_fn=limit) as server,
        socket.create_connection(("127.0.0.1", ports(server)[1])) as connection,
    ):
        connection.sendall((request := raw_post("GetModel", "{}"))[:-1])
        for _ in range(100):
            assert post(server, "GetModel", {}).status == 200
        connection.sendall(request[-1:])
        assert connection.recv(12) == b"HTTP/1.1 200"


def test_a_read_does_not_wait_for_a_locked_log(own, copy):
    _, client = own
    client.record_feedback("new", {"1": 5})
    with closing(sqlite3.connect(copy.root / "events.db", isolation_level=None)) as database:
        database.execute("BEGIN EXCLUSIVE")
        client.timeout = 3
        assert all(len(client.recommend(user).results) == 10 for user in range(1, 20))


@pytest.mark.slow
@pytest.mark.parametrize("shared", [False, True])
def test_stores_backups_and_exports_are_private(small, tmp_path, shared):
    for path in (small.root, *small.root.rglob("*")):  # as an earlier release left them
        path.chmod(0o755 if path.is_dir() else 0o644)
    small.root.chmod(0o2770 if shared else 0o755)
    made = small.root, tmp_path / "backup", tmp_path / "lists.csv"
    for command in (["rebuild"], ["backup", made[1]], ["export", made[2]]):
        assert matinee(*command, "--store", small.root, umask=0).returncode == 0
    with connected(made[1]) as client:
        client.record_feedback("new", {"m1": 5})
    inside = [*small.root.glob("*"), *(small.root / "versions" / small.current()).glob("*")]
    modes = {path.stat().st_mode & (stat.S_IRGRP | stat.S_IRWXO) for path in inside}
    assert modes == {stat.S_IRGRP * shared}
    assert not any(path.stat().st_mode & 0o77 for path in (*made[1:], *made[1].rglob("*")))


@pytest.mark.slow
def test_it_serves_with_nowhere_to_cache_compiled_code(small, tmp_path):
    """Root can write anywhere, so a file stands where each folder would be made."""
    source = shutil.copytree(
        Path(arrays.__file__).parents[2],
        tmp_path / "index",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for folder in {path.parent for path in source.rglob("*.py")}:
        (folder / "__pycache__").touch()
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    env |= {"PYTHONPATH": str(source), "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    with Server(small, env=env) as server, Client(server.target) as client:
        assert client.recommend("viewer-1").personalized
