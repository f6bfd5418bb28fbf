"""`matinee serve`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from matinee.cli import groups

if TYPE_CHECKING:
    from matinee.store.store import Store


def _port(about: str) -> object:
    return Option(min=0, max=65535, metavar="N", help=about)


def _file(variable: str, about: str) -> object:
    return Option(envvar=f"MATINEE_{variable}", metavar="FILE", help=about)


@groups.storing
def serve(
    store: Store,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, _port("For gRPC. 0 takes any free port.")] = 50051,
    http_port: Annotated[int | None, _port("For the explorer, JSON calls and /metrics.")] = None,
    health_port: Annotated[int | None, _port("For gRPC health checks alone, without TLS.")] = None,
    workers: Annotated[int, Option(min=1, max=256, help="Processes, all on the same ports.")] = 1,
    tls_cert: Annotated[Path | None, _file("TLS_CERT", "The server's certificate.")] = None,
    tls_key: Annotated[Path | None, _file("TLS_KEY", "Its private key.")] = None,
    tls_client_ca: Annotated[
        Path | None, _file("TLS_CLIENT_CA", "Admit only clients that this CA has signed.")
    ] = None,
    keys_file: Annotated[Path | None, _file("KEYS_FILE", "Lines of: read KEY, write KEY.")] = None,
    insecure: Annotated[
        bool, Option("--insecure", help="Listen beyond loopback without TLS and keys.")
    ] = False,
    http_hosts: Annotated[
        list[str] | None,
        Option("--http-host", metavar="NAME", help="With no keys, also answer to this host name."),
    ] = None,
    log_calls: Annotated[bool, Option("--log-calls", help="Log a line for each call.")] = False,
) -> None:
    """Answer calls from the store's current model."""
    from matinee.server.keys import Keys
    from matinee.server.options import Options, Ports
    from matinee.server.tls import Tls
    from matinee.server.workers import serve

    for name in ("TLS_CERT", "TLS_KEY", "TLS_CLIENT_CA", "KEYS_FILE"):
        if os.environ.get(f"MATINEE_{name}") == "":  # which must not pass for wanting no lock
            raise BadParameter(f"MATINEE_{name} is set, but names no file")
    if (tls_cert or tls_key or tls_client_ca) and not (tls_cert and tls_key):
        raise BadParameter("TLS needs both --tls-cert and --tls-key")
    options = Options(
        host.strip("[]"),
        Ports(port, http_port, health_port),
        Tls(tls_cert, tls_key, tls_client_ca) if tls_cert and tls_key else None,
        Keys.load(keys_file),
        insecure,
        tuple(http_hosts or ()),
        log_calls,
    )
    serve(store, options, workers)
