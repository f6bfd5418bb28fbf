"""The server's certificate, and whose clients it accepts, as gRPC and HTTP each take them."""

import base64
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc

from matinee.core.errors import ServeError

# The object identifiers of RSA, P-256 and P-384, as a certificate's DER has them.
_KEY_KINDS = [
    bytes.fromhex(each)
    for each in ("06092a864886f70d010101", "06082a8648ce3d030107", "06052b81040022")
]


@dataclass(frozen=True)
class Tls:
    cert: Path
    key: Path
    client_ca: Path | None = None  # if set, a client must show a certificate that it signed

    def __post_init__(self) -> None:
        self.for_http()  # gRPC would report bad files only as a port that it cannot open
        first = re.search(
            r"BEGIN [A-Z0-9 ]*CERTIFICATE-----(.*?)-----END", _pem(self.cert).decode(), re.DOTALL
        )
        if not first or not any(kind in base64.b64decode(first[1]) for kind in _KEY_KINDS):
            raise ServeError(
                "gRPC clients cannot use the key of --tls-cert: "
                "it must be RSA, or ECDSA on P-256 or P-384"
            )

    def for_grpc(self) -> grpc.ServerCredentials:
        with _loading("the TLS files"):
            pair = _pem(self.key), _pem(self.cert)
            roots = _pem(self.client_ca) if self.client_ca else None
        return grpc.ssl_server_credentials([pair], roots, require_client_auth=bool(self.client_ca))

    def for_http(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)  # which trusts none of the system's CAs
        with _loading("the files of --tls-cert and --tls-key"):
            context.load_cert_chain(self.cert, self.key, password=b"")
        if self.client_ca:
            with _loading("the file of --tls-client-ca"):
                context.load_verify_locations(self.client_ca)
            context.verify_mode = ssl.CERT_REQUIRED
        return context


def _pem(path: Path) -> bytes:
    return path.read_text("utf-8-sig", "replace").encode()


@contextmanager
def _loading(what: str) -> Iterator[None]:
    """No path is quoted, as it may be the key itself, pasted in by mistake."""
    try:
        yield
    except ssl.SSLError as error:
        mismatched = error.reason == "KEY_VALUES_MISMATCH"
        cause = "they do not belong together" if mismatched else "expected PEM, with no passphrase"
        raise ServeError(f"cannot load {what}: {cause}") from None
    except OSError as error:
        raise ServeError(f"cannot load {what}: {error.strerror}") from None
