"""Where a server listens, and whom it lets in."""

import socket
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import NamedTuple

from matinee.core.errors import ServeError
from matinee.server.keys import Keys
from matinee.server.tls import Tls


class Ports(NamedTuple):
    """0 takes any free port."""

    grpc: int = 0
    http: int | None = None
    health: int | None = None  # for health checks alone, without TLS


@dataclass(frozen=True)
class Options:
    """Refuses to be made with a host that would leave the service open."""

    host: str = "127.0.0.1"
    ports: Ports = field(default_factory=Ports)
    tls: Tls | None = None
    keys: Keys = field(default_factory=Keys)
    insecure: bool = False
    http_hosts: tuple[str, ...] = ()  # further names that HTTP answers to when there are no keys
    log_calls: bool = False
    shared: bool = False  # other workers listen on the same ports

    def __post_init__(self) -> None:
        if len(fixed := list(filter(None, self.ports))) > len(set(fixed)):
            raise ServeError("--port, --http-port and --health-port must differ")
        locked = self.tls and (self.keys or self.tls.client_ca)
        if not (locked or self.insecure or _loopback(self.host)):
            raise ServeError(
                f"{self.host} can be reached from other machines, so it needs TLS (--tls-cert and "
                "--tls-key) with keys (--keys-file) or client certificates (--tls-client-ca). "
                "If something else guards it, pass --insecure"
            )

    def address(self, port: int) -> str:
        return f"[{self.host}]:{port}" if ":" in self.host else f"{self.host}:{port}"

    @property
    def url(self) -> str:
        return f"{'https' if self.tls else 'http'}://{self.address(self.ports.http or 0)}/"


def _loopback(host: str) -> bool:
    try:
        found = socket.getaddrinfo(host, None)
    except OSError, UnicodeError:
        raise ServeError(f"cannot listen on {host!r}: it is no known name or address") from None
    return all(ip_address(address[0]).is_loopback for *_, address in found)
