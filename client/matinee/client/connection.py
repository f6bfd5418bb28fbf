"""What both clients are made from: the arguments, or else the environment."""

import os
import re
import ssl
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias, TypeVar, cast

import grpc

from matinee.client import channel
from matinee.client.channel import DEFAULT_TARGET, DEFAULT_TIMEOUT
from matinee.client.errors import InvalidArgumentError, UnavailableError, translated
from matinee.v1.recommender_pb2_grpc import RecommenderStub

T = TypeVar("T")
File: TypeAlias = str | os.PathLike[str]

RENEWAL_INTERVAL = 1.0  # seconds


class Connection:
    _grpc: ModuleType  # grpc, or grpc.aio

    def __init__(
        self,
        target: str | Iterable[str] | None = None,
        *,
        timeout: float | None = DEFAULT_TIMEOUT,
        key: str | None = None,
        key_file: File | None = None,
        tls: bool | None = None,
        ca: File | None = None,
        cert: File | None = None,
        cert_key: File | None = None,
        server_name: str | None = None,
    ) -> None:
        """Each argument but `timeout` and `tls` defaults to a variable, such as $MATINEE_CA.

        Args:
            target: "HOST:PORT", or several to spread calls over. The default is 127.0.0.1:50051.
            timeout: The seconds that a call may take, retries included. None is no limit.
            key: The API key.
            key_file: A file that holds the key.
            tls: By default, TLS is on with `ca`, `cert` or `server_name`, or with a key that
                would leave this machine.
            ca: A PEM file of the CA that signed the server's certificate, unless a public one did.
            cert: A PEM file of this client's certificate, for mutual TLS.
            cert_key: Its private key, if that is not in `cert`.
            server_name: The name in the server's certificate, if it is not the first target's.
        """
        listed = channel.addresses(target or os.environ.get("MATINEE_TARGET") or DEFAULT_TARGET)
        self.target, self.timeout = ",".join(listed), timeout
        key = _key(key, key_file)
        self._metadata = (("authorization", f"Bearer {key}"),) if key else None
        ca, cert, cert_key = _given(ca, "CA"), _given(cert, "CERT"), _given(cert_key, "CERT_KEY")
        server_name = _given(server_name, "SERVER_NAME")
        if tls is None:
            exposed = key and not all(map(channel.is_loopback, listed))
            tls = bool(ca or cert or cert_key or server_name or exposed)
        self._credentials = _credentials(ca, cert, cert_key) if tls else None
        self._grpc_target = channel.grpc_target(listed)
        self._options = channel.channel_options(listed, server_name or "")
        self._named, self._renewed = channel.is_name(listed), 0.0

    @contextmanager
    def _calling(self) -> Iterator[None]:
        try:
            with translated(self.target):
                yield
        except UnavailableError:
            # After a failed look-up gRPC waits up to two minutes, and a new channel does not.
            if self._named and time.monotonic() > self._renewed + RENEWAL_INTERVAL:
                self._renewed = time.monotonic()
                for name in ("_channel", "_stub"):  # The old one closes once its calls have ended.
                    self.__dict__.pop(name, None)
            raise

    @cached_property
    def _channel(self) -> Any:  # noqa: ANN401
        """Made at the first call: an asyncio channel binds to the loop of that moment."""
        if self._credentials:
            return self._grpc.secure_channel(self._grpc_target, self._credentials, self._options)
        return self._grpc.insecure_channel(self._grpc_target, self._options)

    @cached_property
    def _stub(self) -> RecommenderStub:
        return RecommenderStub(cast("grpc.Channel", self._channel))


def _given(value: T | None, name: str) -> T | str | None:
    return os.environ.get(f"MATINEE_{name}") if value is None else value


def _key(key: str | None, file: File | None) -> str:
    if key is None and file is None:
        key, file = os.environ.get("MATINEE_KEY") or None, os.environ.get("MATINEE_KEY_FILE")
    if key is None:
        key = _read(file, "key") if file else ""
        if file and not key.strip():
            raise InvalidArgumentError("The key file is empty.")
    # gRPC's own complaint would quote the key.
    if not re.fullmatch(r"[!-~]*", key := key.strip()):
        raise InvalidArgumentError("A key, or its file, must hold just the key: one word of ASCII.")
    return key


def _credentials(ca: File | None, cert: File | None, key: File | None) -> grpc.ChannelCredentials:
    if key and not cert:
        raise InvalidArgumentError("A certificate's key needs its certificate.")
    if cert:
        try:  # gRPC would report a bad pair only as a failed handshake.
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(cert, key or None, b"")
        except OSError as error:
            matching = "they must be PEM files that belong together, with no passphrase"
            cause = matching if isinstance(error, ssl.SSLError) else error.strerror
            raise InvalidArgumentError(f"Cannot load the certificate and key: {cause}.") from None
    files = {"CA": ca, "certificate's key": key or cert, "certificate": cert}
    roots, *pair = (_read(file, name).encode() if file else None for name, file in files.items())
    if roots is not None and b"CERTIFICATE-----" not in roots:
        raise InvalidArgumentError(f"{ca} holds no certificate in PEM.")
    return grpc.ssl_channel_credentials(roots, *pair)


def _read(file: File, name: str) -> str:
    """No error quotes the path, which may be the secret itself, given in the wrong place."""
    try:
        return Path(file).read_text("utf-8-sig", "replace")
    except OSError as error:
        raise InvalidArgumentError(f"Cannot read the {name} file: {error.strerror}.") from None
