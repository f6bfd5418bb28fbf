"""More calls than the server can answer."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import grpc
import psutil
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from matinee.client import Client
from matinee.server.thread_pool import ThreadPool, current, on_pool
from matinee.v1 import recommender_pb2 as pb
from matinee.v1.recommender_pb2_grpc import RecommenderStub
from servers import Server, eventually
from transports import scrape

HEAVY = pb.BatchRecommendRequest(
    requests=[  # With a history, nothing that is cached can answer.
        {"user_id": str(n), "history": [{"movie_id": "1"}], "explain": True, "diversity": 1}
        for n in range(1, 26)
    ]
)


def test_a_job_that_finds_no_room_runs_at_once_and_knows_it():
    arrivals = []
    with ThreadPool(0, room=2) as threads:
        for _ in range(3):
            threads.submit(lambda: arrivals.append(current.arrival))
    assert arrivals == [None]


def test_calls_whose_deadline_passes_in_the_queue_are_dropped(store):
    with Server(store, "--http-port", 0) as server, grpc.insecure_channel(server.target) as channel:
        stub = RecommenderStub(channel)
        stub.GetModel(pb.GetModelRequest())
        calls = [stub.BatchRecommend.future(HEAVY, 0.3) for _ in range(400)]
        assert Counter(call.code() for call in calls)[grpc.StatusCode.DEADLINE_EXCEEDED] > 200
        eventually(lambda: not stub.GetModel.future(pb.GetModelRequest()).exception())
        counts = scrape(server)
    assert counts["matinee_calls_total", "DEADLINE_EXCEEDED", "BatchRecommend"] > 0
    assert counts["matinee_calls_total", "OK", "BatchRecommend"] < 200


def timed(call):
    began = time.monotonic()
    call()
    return time.monotonic() - began


@pytest.mark.slow
@pytest.mark.alone
def test_ten_times_its_capacity_for_a_minute(store):
    with (
        Server(store) as server,
        Client(server.target) as client,
        grpc.insecure_channel(server.target) as channel,
        grpc.insecure_channel(server.target, [("grpc.use_local_subchannel_pool", 1)]) as probe,
        ThreadPoolExecutor() as pool,
    ):
        heavy, health = RecommenderStub(channel).BatchRecommend, health_pb2_grpc.HealthStub(probe)
        process = psutil.Process(server.process.pid)

        def latency():
            return median(timed(lambda: client.recommend(1)) for _ in range(50))

        def flood():
            start = time.monotonic()
            for number in range(round(60 * 10 * capacity)):
                time.sleep(max(start + number / (10 * capacity) - time.monotonic(), 0))
                yield heavy.future(HEAVY)

        capacity, usual = 1 / min(timed(lambda: heavy(HEAVY)) for _ in range(50)), latency()
        before, began = process.memory_info().rss, time.monotonic()
        flooding, sizes, checks = pool.submit(list, flood()), [], []
        while not flooding.done():
            checks.append(timed(lambda: health.Check(health_pb2.HealthCheckRequest(), 3)))
            sizes.append((process.memory_info().rss - before) / 1e6)
            time.sleep(0.2)
        ended = time.monotonic()
        codes = Counter(call.code().name for call in flooding.result())
        eventually(lambda: latency() < 2 * usual, 10)
        recovery = time.monotonic() - ended
    early, late = max(sizes[: len(sizes) // 3]), max(sizes)
    print(
        f"capacity {capacity:.0f}/s, {dict(codes)} in {ended - began:.0f} s, +{early:.0f} MB then "
        f"+{late:.0f} MB, slowest check {max(checks):.2f} s, normal after {recovery:.1f} s"
    )
    assert codes.keys() == {"OK", "RESOURCE_EXHAUSTED"}
    assert codes["OK"] > 60 * capacity / 4
    assert late < min(early + 20, 200)
    assert recovery < 10


def test_grpcio_still_runs_a_handler_on_the_pool_that_it_names():
    def handle(_request, _context):
        return b"ours" if current.arrival else b"the server's"

    with ThreadPool(1) as pool, ThreadPoolExecutor(1) as default:
        server = grpc.server(default)
        handler = grpc.unary_unary_rpc_method_handler(on_pool(handle, pool))
        server.add_registered_method_handlers("Test", {"Call": handler})
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
                ran_on = channel.unary_unary("/Test/Call")(b"", 10)
        finally:
            server.stop(0).wait()
    assert ran_on == b"ours", (
        f"grpcio {grpc.__version__} ignores the undocumented `experimental_thread_pool`, on which "
        "the separate pools for reads, writes and health checks rest: see server/thread_pool.py"
    )
