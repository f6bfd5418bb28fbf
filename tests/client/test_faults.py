"""Deadlines, retries and error kinds, against a small server that misbehaves on cue."""

import asyncio
import pickle
import socketserver
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import grpc
import pytest
from grpc import StatusCode

from matinee.client import (
    DEFAULT_TIMEOUT,
    AsyncClient,
    Client,
    ClientError,
    DeadlineExceededError,
    InvalidArgumentError,
    NotFoundError,
    UnavailableError,
)
from matinee.v1 import recommender_pb2 as pb
from matinee.v1 import recommender_pb2_grpc as rpc


class Scripted(rpc.RecommenderServicer):
    """Fails with each of `failures` in turn, and then answers."""

    def __init__(self, *failures, hang=False, version="v1"):
        self.failures = list(failures)
        self.hang = hang
        self.version = version
        self.deadlines = []

    def GetModel(self, request, context):
        self.deadlines.append(context.time_remaining())
        if self.failures:
            context.abort(self.failures.pop(0), "as scripted")
        ended = threading.Event()
        if self.hang and context.add_callback(ended.set):
            ended.wait()
        return pb.GetModelResponse(model_version=self.version)


@contextmanager
def serving(servicer, address="127.0.0.1:0"):
    server = grpc.server(ThreadPoolExecutor(2))
    rpc.add_RecommenderServicer_to_server(servicer, server)
    port = server.add_insecure_port(address)
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(None).wait()


def call_blocking(target, **options):
    with Client(target, **options) as client:
        return client.get_model()


def call_async(target, **options):
    client = AsyncClient(target, **options)  # Made before its event loop, as a global would be.

    async def call():
        async with client:
            return await client.get_model()

    return asyncio.run(call())


@pytest.fixture(params=[call_blocking, call_async])
def get_model(request):
    return request.param


def test_a_call_has_a_deadline_by_default(get_model):
    with serving(servicer := Scripted()) as target:
        get_model(target)
    assert servicer.deadlines == [pytest.approx(DEFAULT_TIMEOUT, abs=5)]


def test_a_hung_server_exceeds_the_deadline(get_model):
    with serving(Scripted(hang=True)) as target, pytest.raises(DeadlineExceededError, match=target):
        get_model(target, timeout=0.2)


def test_unavailable_is_retried(get_model):
    with serving(servicer := Scripted(*[StatusCode.UNAVAILABLE] * 2)) as target:
        assert get_model(target).model_version == "v1"
    assert len(servicer.deadlines) == 3


def test_retries_end(get_model):
    servicer = Scripted(*[StatusCode.UNAVAILABLE] * 10)
    with serving(servicer) as target, pytest.raises(UnavailableError, match=target):
        get_model(target)
    assert len(servicer.deadlines) == 5


def test_a_call_outlasts_a_restart():
    with serving(Scripted()) as target:
        client = Client(target)
        client.get_model()
    with client, ThreadPoolExecutor(1) as pool:
        answer = pool.submit(client.get_model)
        with pytest.raises(TimeoutError):
            answer.result(timeout=0.2)
        with serving(Scripted(version="v2"), target):
            assert answer.result().model_version == "v2"


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        (StatusCode.INVALID_ARGUMENT, InvalidArgumentError),
        (StatusCode.NOT_FOUND, NotFoundError),
        (StatusCode.INTERNAL, ClientError),
    ],
)
def test_other_failures_have_a_kind_and_are_not_retried(get_model, code, kind):
    with serving(Scripted(code)) as target, pytest.raises(ClientError) as caught:
        get_model(target)
    # A process pool sends its workers' errors home by pickle.
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (type(error), error.code, str(error)) == (kind, code, "as scripted")


def test_a_response_may_pass_grpcs_default_size(get_model):
    large = "v" * 5 * 2**20
    with serving(Scripted(version=large)) as target:
        assert len(get_model(target).model_version) == len(large)


def test_loopback_calls_skip_the_proxy(get_model, monkeypatch):
    with serving(Scripted()) as target, serving(Scripted()) as not_a_proxy:
        for name in ("no_proxy", "no_grpc_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("grpc_proxy", f"http://{not_a_proxy}")
        assert get_model(target).model_version == "v1"


def test_a_large_request_is_retried():
    class Once(Scripted):
        def UpdateMovies(self, request, context):
            self.GetModel(request, context)
            return pb.UpdateMoviesResponse()

    with serving(servicer := Once(StatusCode.UNAVAILABLE)) as target, Client(target) as client:
        client.update_movies([{"movie_id": n, "title": "x" * 900} for n in range(4000)])
    assert len(servicer.deadlines) == 2


class NameServer(socketserver.BaseRequestHandler):
    """Gives 127.0.0.1 for any name, once its server is `up`."""

    def handle(self):
        query, connection = self.request
        question = query[12 : query.index(b"\0", 12) + 5]
        found = self.server.up and question[-4:-2] == b"\0\1"
        head = query[:2] + struct.pack(">5H", 0x8180 if self.server.up else 0x8183, 1, found, 0, 0)
        record = b"\xc0\x0c" + struct.pack(">2HIH4B", 1, 1, 1, 4, 127, 0, 0, 1)
        connection.sendto(head + question + record * found, self.client_address)


@pytest.mark.slow
@pytest.mark.alone
def test_calls_go_on_as_soon_as_a_name_is_back():
    """By then, gRPC's own pause between look-ups has grown to several seconds."""
    with (
        socketserver.UDPServer(("127.0.0.1", 0), NameServer) as names,
        serving(Scripted()) as target,
    ):
        names.up = False
        threading.Thread(target=names.serve_forever, daemon=True).start()
        port = target.rpartition(":")[2]
        with Client(f"dns://127.0.0.1:{names.server_address[1]}/matinee.test:{port}") as client:
            end = time.monotonic() + 11
            while time.monotonic() < end:
                with pytest.raises(UnavailableError):
                    client.get_model()
                time.sleep(0.05)
            names.up, end = True, time.monotonic() + 2.5
            while True:
                with suppress(UnavailableError):
                    assert client.get_model().model_version == "v1"
                    break
                assert time.monotonic() < end
        names.shutdown()
