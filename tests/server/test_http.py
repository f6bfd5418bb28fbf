"""What is particular to HTTP."""

import json
import socket
import threading
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import grpc
import pytest
from google.protobuf.json_format import ParseDict
from hypothesis import given
from hypothesis import strategies as st

from matinee.server import protojson
from matinee.server.dispatcher import THREADS
from matinee.server.rpcs import Rpc
from matinee.v1 import recommender_pb2 as pb
from servers import Server
from transports import JSON, RPCS, fetch, post


def test_the_answer_is_grpcs_with_the_protos_own_names(server, client):
    reply = post(
        server, "Recommend", {"user_id": "7", "filter": {"genres": ["Drama"]}, "explain": True}
    )
    assert ParseDict(reply.json, pb.RecommendResponse()) == client.recommend(
        7, genres="Drama", explain=True
    )
    assert reply.json["unknown_movie_ids"] == []
    assert reply.headers["Content-Type"] == "application/json"


@pytest.mark.parametrize("body", [b"", b"\xef\xbb\xbf {}\r\n"])
def test_an_empty_body_or_a_marked_one(server, body):
    assert post(server, "GetModel", body).json["simulated"]


@pytest.mark.parametrize(
    ("rpc", "body", "status", "cause"),
    [
        ("Recommend", {"usr_id": "1"}, 400, "usr_id"),
        ("Recommend", {"filter": {"genre": []}}, 400, "genre"),
        ("Recommend", {"strategy": "best"}, 400, "one of STRATEGY_UNSPECIFIED"),
        ("Recommend", {"count": -1}, 400, "negative"),
        ("Recommend", '{"count": 1, "count": 2}', 400, "twice"),
        ("Recommend", {"user_id": "1", "userId": "2"}, 400, "twice"),
        ("Recommend", {"user_id": 100}, 400, "user_id takes strings"),
        ("Recommend", {"history": [{"rating": True}]}, 400, "rating cannot be true"),
        ("Recommend", {"history": [1]}, 400, "each of history must be a JSON object"),
        ("Recommend", {"filter": {"genres": "Drama"}}, 400, "genres must be in []"),
        ("Recommend", {"history": [{"time": "today"}]}, 400, "time field"),
        ("Recommend", {"count": 2**31}, 400, "count field: Value out of range"),
        ("Recommend", {"filter": []}, 400, "filter must be a JSON object"),
        ("Recommend", {"strategy": 1.5}, 400, "strategy must be one of"),
        ("Recommend", {"\ud800": 1}, 400, "not Unicode"),
        pytest.param("Recommend", {"x" * 100_000: 1}, 400, "no field", id="long name"),
        ("Recommend", "[]", 400, "JSON object"),
        ("Recommend", {"as_of_time": "2020-01-01T00:00:00.1e999Z"}, 400, ""),
        ("Recommend", "{", 400, "line 1"),
        ("Recommend", b"\xff", 400, "UTF-8"),
        pytest.param("Recommend", "[" * 1_000_000, 400, "ordinary JSON", id="deep"),
        pytest.param("Recommend", {"history": [{}] * 500_000}, 400, "values", id="wide"),
        pytest.param("Recommend", " " * (2**22 + 1), 413, "bytes", id="long"),
        ("GetUser", {"user_id": "nobody"}, 404, "unknown user"),
        ("Recomend", {}, 404, "no such method"),
    ],
)
def test_failures(server, rpc, body, status, cause):
    reply = post(server, rpc, body)
    assert (reply.status, cause in reply.json["message"]) == (status, True)
    assert len(reply.json["message"]) < 500


NAMES = st.sampled_from(
    [*pb.RecommendRequest.DESCRIPTOR.fields_by_name, "requests", "rating", "genres"]
)
LEAVES = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters(exclude_categories=()))
)


@given(
    rpc=st.sampled_from(RPCS[:2]),
    body=st.dictionaries(
        NAMES,
        st.recursive(
            LEAVES, lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner), max_leaves=6
        ),
    ),
)
def test_arbitrary_json(server, rpc, body):
    assert post(server, rpc, json.dumps(body)).status in (200, 400)


@pytest.mark.parametrize(
    "kind",
    [None, "text/plain", "application/x-www-form-urlencoded", "text/plain; application/json"],
)
def test_what_another_sites_page_can_send_is_refused(server, kind):
    assert post(server, "GetModel", {}, {"Content-Type": kind} if kind else {}).status == 415
    got = fetch(server, "/matinee.v1.Recommender/GetModel")
    assert got.status == 405
    assert "Access-Control-Allow-Origin" not in got.headers


def test_with_no_keys_the_host_must_be_ours(small):
    with Server(small, "--http-port", 0, "--http-host", "Films.test") as server:
        for host in ("localhost", "localhost:80", "[::1]:80", "127.0.0.1", "films.test:8080"):
            assert post(server, "GetModel", {}, JSON | {"Host": host}).status == 200
        for host in ("other.test", "localhost.other.test", "127.0.0.1.other.test:80", ""):
            assert post(server, "GetModel", {}, JSON | {"Host": host}).status in (400, 403)
            assert fetch(server, "/", headers={"Host": host}).status in (400, 403)
        assert fetch(server, "/metrics", headers={"Host": "other.test"}).status == 200


def test_a_client_that_freezes_mid_request_holds_up_nobody(server, client):
    thaw = threading.Event()

    def frozen():
        thaw.wait()
        yield b""

    with grpc.insecure_channel(server.target) as channel:
        stalled = channel.stream_unary("/matinee.v1.Recommender/GetModel")
        calls = [stalled.future(frozen()) for _ in range(THREADS)]
        time.sleep(0.2)
        try:
            assert client.get_model().simulated
            assert not any(call.done() for call in calls)  # They may only be slow.
        finally:
            thaw.set()


def test_senders_that_stall_hold_up_nobody(server, client):
    place = urlsplit(server.url)
    head = "POST /matinee.v1.Recommender/Recommend HTTP/1.1\r\nHost: localhost\r\n"
    head += "Content-Type: application/json\r\n"
    with ExitStack() as stack:
        for _ in range(40):
            stalled = stack.enter_context(socket.create_connection((place.hostname, place.port)))
            stalled.sendall(f"{head}Transfer-Encoding: chunked\r\n\r\n1\r\n{{".encode())
        assert post(server, "GetModel", {}).status == 200
        assert client.get_model().simulated


def test_a_map_can_be_read():
    rpc = Rpc("Echo", pb.GetModelResponse, pb.GetModelResponse, writes=False, bulk=False)
    body = b'{"search_recalls": {"any name": 0.5}, "build_time": "2025-01-31T20:00:00Z"}'
    assert protojson.request(rpc, body).search_recalls == {"any name": 0.5}
