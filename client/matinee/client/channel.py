"""How both clients connect: the address, the deadline and the retry policy."""

import json
import os

DEFAULT_TARGET = "127.0.0.1:50051"
DEFAULT_TIMEOUT = 30.0  # Seconds: room for the largest batch on a busy server.

# Five attempts, the most that gRPC allows, span about 1.5 s.
_RETRY_POLICY = {
    "maxAttempts": 5,
    "initialBackoff": "0.1s",
    "maxBackoff": "1s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_SERVICE_CONFIG = json.dumps(
    {
        "methodConfig": [
            {"name": [{"service": "matinee.v1.Recommender"}], "retryPolicy": _RETRY_POLICY}
        ]
    }
)


def resolve_target(target: str | None) -> str:
    return target or os.environ.get("MATINEE_TARGET") or DEFAULT_TARGET


def channel_options(target: str) -> list[tuple[str, str | int]]:
    loopback = target.rpartition(":")[0] in {"127.0.0.1", "localhost", "[::1]"}
    return [
        ("grpc.service_config", _SERVICE_CONFIG),
        # By default gRPC waits from 1 s to 2 minutes to reconnect, and retries meanwhile just fail.
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
        # A full batch with explanations can pass the default of 4 MiB.
        ("grpc.max_receive_message_length", 64 * 2**20),
        # gRPC would send even a loopback call to `http_proxy`.
        ("grpc.enable_http_proxy", int(not loopback)),
    ]
