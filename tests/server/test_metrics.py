import time

import psutil
import pytest

from matinee.client import Client
from servers import Server, eventually
from transports import by_http, request, scrape


@pytest.mark.slow
def test_counts_are_summed_over_workers_and_transports_and_outlive_a_worker(small):
    with Server(small, "--http-port", 0, "--workers", 2) as server, Client(server.target) as client:
        for user in ["viewer-1"] * 30 + ["stranger"] * 10:  # Each has a connection of its own.
            by_http(server, "Recommend", request("Recommend", user_id=user))
        client.batch_recommend(["viewer-1", "stranger"])
        client.record_feedback("new", "m0")
        with pytest.raises(LookupError):
            client.get_user("stranger")
        expected = {
            ("matinee_calls_total", "OK", "Recommend"): 40,
            ("matinee_calls_total", "NOT_FOUND", "GetUser"): 1,
            ("matinee_call_seconds_count", "Recommend"): 40,
            ("matinee_call_seconds_bucket", "10.0", "Recommend"): 40,
            ("matinee_lists_total", "true"): 31,
            ("matinee_lists_total", "false"): 11,
        }
        for _ in range(8):
            assert scrape(server).items() >= expected.items()
        eventually(lambda: scrape(server)["matinee_pending_events",] == 1)
        age = time.time() - small.manifest(small.current()).build_time
        assert scrape(server)["matinee_model_age_seconds",] == pytest.approx(age, abs=5)

        worker = next(
            c for c in psutil.Process(server.process.pid).children() if c.net_connections()
        )
        worker.kill()
        eventually(lambda: any("Replacing" in line for line in server.log))
        eventually(lambda: scrape(server)["matinee_log_lag_seconds",] > 0.8)
        eventually(lambda: scrape(server)["matinee_log_lag_seconds",] < 0.5)
        assert scrape(server).items() >= expected.items()
