"""How both clients connect: the addresses, the balancing and the retry policy."""

import json
import socket
from collections.abc import Iterable
from ipaddress import ip_address

from matinee.client.errors import InvalidArgumentError, UnavailableError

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
        "loadBalancingConfig": [{"round_robin": {}}],
        "methodConfig": [
            {"name": [{"service": "matinee.v1.Recommender"}], "retryPolicy": _RETRY_POLICY}
        ],
    }
)


def addresses(target: str | Iterable[str]) -> list[str]:
    parts = target.split(",") if isinstance(target, str) else target
    if not (found := [part.strip() for part in parts if part.strip()]):
        raise InvalidArgumentError("The target names no server.")
    if any(each.startswith(("http://", "https://")) for each in found):
        raise InvalidArgumentError("A target is HOST:PORT, with no http:// or https://.")
    return found


def host(address: str) -> str:
    return address.removeprefix("dns:///").rpartition(":")[0].strip("[]")


def is_loopback(address: str) -> bool:
    try:
        return host(address) == "localhost" or ip_address(host(address)).is_loopback
    except ValueError:
        return False


def is_name(listed: list[str]) -> bool:
    """Whether gRPC itself looks the target up."""
    try:
        ip_address(host(listed[0]))
    except ValueError:
        return len(listed) == 1 and not is_loopback(listed[0])
    return False


def grpc_target(listed: list[str]) -> str:
    """gRPC follows one name to all its addresses, but takes a list only as numbers."""
    if len(listed) == 1:
        return listed[0]
    found = []
    for address in listed:
        if not (port := address.rpartition(":")[2]).isdecimal() or int(port) > 65535:
            raise InvalidArgumentError(f"{address!r} is not HOST:PORT.")
        try:
            entries = socket.getaddrinfo(host(address), None, type=socket.SOCK_STREAM)
        except OSError:
            continue  # A replica that is down may have lost its name.
        numbers = [str(entry[4][0]) for entry in entries]
        found += [f"[{each if ':' in each else f'::ffff:{each}'}]:{port}" for each in numbers]
    if not found:
        raise UnavailableError(f"{','.join(listed)} is unavailable: none of the names is known")
    return f"ipv6:{','.join(found)}"


def channel_options(listed: list[str], server_name: str) -> list[tuple[str, str | int]]:
    direct = len(listed) > 1 or is_loopback(listed[0])
    name = server_name or (listed[0] if len(listed) > 1 else "")
    return [
        ("grpc.service_config", _SERVICE_CONFIG),
        # By default gRPC waits from 1 s to 2 minutes to reconnect, and retries meanwhile just fail.
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", 1000),
        ("grpc.dns_min_time_between_resolutions_ms", 1000),
        # A call to a machine that has vanished moves on to another, well within its deadline.
        ("grpc.keepalive_time_ms", 10_000),
        ("grpc.keepalive_timeout_ms", 5000),
        ("grpc.http2.ping_timeout_ms", 5000),
        # By default, a request of over 256 KiB is never retried.
        ("grpc.per_rpc_retry_buffer_size", 5 * 2**20),
        # A server of 0.1 may send more than the default of 4 MiB.
        ("grpc.max_receive_message_length", 64 * 2**20),
        # gRPC would send even a loopback call to `http_proxy`.
        ("grpc.enable_http_proxy", int(not direct)),
        *([("grpc.default_authority", name)] if name else []),
    ]
