"""Keys, TLS and client certificates, at both transports and in every client."""

import asyncio
import json
import os
import socket
import ssl
import subprocess
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from matinee.client import (
    AsyncClient,
    Client,
    InvalidArgumentError,
    PermissionDeniedError,
    UnauthenticatedError,
    UnavailableError,
)
from matinee.core.errors import ServeError
from matinee.server.keys import Keys
from matinee.server.options import Options
from matinee.server.status import RefusedError
from matinee.server.tls import Tls
from servers import Server, eventually, matinee
from services import free_ports, program
from transports import JSON, RPCS, TRANSPORTS, WRITES, fetch, post, request

READ, WRITE = "reader-0123456789abcdef", "writer-0123456789abcdef"
KEYS = {"MATINEE_READ_KEYS": f"{READ}, spare-0123456789abcdef", "MATINEE_WRITE_KEYS": WRITE}
REFUSALS = {"UNAUTHENTICATED", "PERMISSION_DENIED"}


@pytest.fixture(scope="module")
def keyed(small_store, moved):
    options = "--http-port", 0, "--log-calls"
    with Server(moved(small_store, "sqlite"), *options, env=os.environ | KEYS) as server:
        yield server


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder, ours, theirs = tmp_path_factory.mktemp("pem"), trustme.CA(), trustme.CA()
    server, client = ours.issue_cert("localhost", "127.0.0.1"), ours.issue_cert("client")
    blobs = {
        "ca": ours.cert_pem,
        "other_ca": theirs.cert_pem,
        "cert": server.cert_chain_pems[0],
        "key": server.private_key_pem,
        "client": client.private_key_and_cert_chain_pem,
        "stranger": theirs.issue_cert("client").private_key_and_cert_chain_pem,
    }
    for name, blob in blobs.items():
        blob.write_to_path(folder / name)
    return SimpleNamespace(**{name: folder / name for name in blobs})


def trusting(pem, cert=None):
    context = ssl.create_default_context(cafile=pem.ca)
    if cert:
        context.load_cert_chain(cert)
    return context


def healthy(channel):
    check = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), 10)
    return check.status == check.SERVING


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize("rpc", RPCS)
def test_every_rpc_needs_a_key_and_every_write_a_write_key(keyed, transport, rpc):
    def code(authorization):
        return transport(keyed, rpc, request(rpc), authorization)[0]

    for wrong in (None, "Bearer", READ, f"Basic {READ}", f"Bearer {READ[:-1]}", f"Bearer {READ}0"):
        assert code(wrong) == "UNAUTHENTICATED"
    assert (code(f"Bearer {READ}") in REFUSALS) == (rpc in WRITES)
    assert code(f"bearer {WRITE}") not in REFUSALS


def test_only_health_checks_and_the_explorers_files_need_no_key(keyed):
    with grpc.insecure_channel(keyed.target) as channel:
        assert healthy(channel)
        with pytest.raises(grpc.RpcError) as failure:
            ProtoReflectionDescriptorDatabase(channel).get_services()
        assert failure.value.code() is grpc.StatusCode.UNAUTHENTICATED
    assert fetch(keyed, "/").status == 200
    assert fetch(keyed, "/metrics").status == 401
    assert fetch(keyed, "/metrics", headers={"Authorization": f"Bearer {READ}"}).status == 200
    assert post(keyed, "DeleteUser", {}, JSON | {"Authorization": f"Bearer {READ}"}).status == 403


def test_no_key_is_logged_and_no_text_forges_a_line(keyed):
    place = urlsplit(keyed.url)
    with socket.create_connection((place.hostname, place.port)) as garbled:
        garbled.sendall(f"GET / HTTP/1.1\r\nAuthorization: Bearer {READ}\0\r\n\r\n".encode())
        assert b"400" in garbled.recv(100)
    with Client(keyed.target, key=WRITE) as client, pytest.raises(LookupError):
        client.get_user('forged"}\n{"message": "x\u2028\x1b')
    eventually(lambda: "forged" in keyed.log[-1])
    assert json.loads(keyed.log[-1]).items() >= {"rpc": "GetUser", "code": "NOT_FOUND"}.items()
    assert all(line.isascii() and json.loads(line)["time"] for line in keyed.log)
    assert "0123456789" not in "".join(keyed.log)


def test_clients_take_a_key_from_an_argument_a_file_or_the_environment(
    keyed, tmp_path, monkeypatch
):
    (tmp_path / "key").write_text(f"{READ}\r\n", "utf-8-sig")
    with Client(keyed.target) as client, pytest.raises(UnauthenticatedError):
        client.get_model()
    with Client(keyed.target, key_file=tmp_path / "key") as client:
        assert client.get_model().user_count
        with pytest.raises(PermissionDeniedError):
            client.delete_user("a")
    with pytest.raises(InvalidArgumentError, match="empty"):
        Client(key_file=os.devnull)
    refused = matinee("status", "--target", keyed.target)
    assert (refused.returncode, "MATINEE_KEY" in refused.stderr) == (5, True)
    monkeypatch.setenv("MATINEE_KEY", WRITE)
    assert matinee("delete-user", "a", "--target", keyed.target).returncode == 0
    with pytest.raises(InvalidArgumentError) as failure:
        Client(key=f"read\n{READ}")
    assert READ not in str(failure.value)


def test_a_key_leaves_the_machine_only_under_tls():
    assert Client("example.invalid:1", key=READ)._credentials
    assert not Client("example.invalid:1", key=READ, tls=False)._credentials


def test_tls_with_keys(small, pem):
    (health,) = free_ports(1)
    options = (
        "--tls-cert",
        pem.cert,
        "--tls-key",
        pem.key,
        "--http-port",
        0,
        "--health-port",
        health,
    )

    async def ask(target):
        async with AsyncClient(target, key=READ, ca=pem.ca) as client:
            return await client.get_model()

    with Server(small, *options, "--workers", 2, env=os.environ | KEYS) as server:
        assert asyncio.run(ask(server.target)).user_count == 8
        with Client([server.target] * 2, key=READ, ca=pem.ca) as client:
            assert client.get_model().user_count == 8
        for wrong in ({}, {"ca": pem.other_ca}, {"ca": pem.ca, "server_name": "other"}):
            with (
                Client(server.target, key=READ, **wrong) as client,
                pytest.raises(UnavailableError),
            ):
                client.get_model()
        headers = JSON | {"Authorization": f"Bearer {READ}"}
        assert post(server, "GetModel", {}, headers, trusting(pem)).status == 200
        assert post(server, "GetModel", {}, JSON, trusting(pem)).status == 401
        with pytest.raises(ConnectionError):
            post(server, "GetModel", {}, headers)
        with grpc.insecure_channel(f"127.0.0.1:{health}") as channel:
            assert healthy(channel)
            with pytest.raises(grpc.RpcError, match="UNIMPLEMENTED"):
                channel.unary_unary("/matinee.v1.Recommender/GetModel")(b"")
    assert all(json.loads(line) for line in server.log)


@pytest.mark.slow
def test_mutual_tls(small, pem):
    options = "--tls-cert", pem.cert, "--tls-key", pem.key, "--tls-client-ca", pem.ca
    with Server(small, *options, "--http-port", 0) as server:
        status = matinee("status", "--target", server.target, "--ca", pem.ca, "--cert", pem.client)
        assert status.returncode == 0
        assert "check --ca and --cert" in matinee("status", "--target", server.target).stderr
        assert post(server, "GetModel", {}, JSON, trusting(pem, pem.client)).status == 200
        for cert in (None, pem.stranger):
            with (
                Client(server.target, ca=pem.ca, cert=cert) as client,
                pytest.raises(UnavailableError),
            ):
                client.get_model()
            with pytest.raises((ssl.SSLError, ConnectionError)):
                fetch(server, "/metrics", context=trusting(pem, cert))


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "0", "192.0.2.1"])
def test_beyond_loopback_takes_tls_with_keys_or_mutual_tls(pem, host):
    tls, keys = Tls(pem.cert, pem.key), Keys([READ])
    for open_ in ({}, {"tls": tls}, {"keys": keys}):
        with pytest.raises(ServeError, match="--insecure"):
            Options(host, **open_)
    for allowed in (
        {"tls": tls, "keys": keys},
        {"tls": Tls(pem.cert, pem.key, pem.ca)},
        {"insecure": True},
    ):
        assert Options(host, **allowed).host == host


def test_the_command_refuses_before_it_listens(small, pem):
    for options, cause in [
        (["--host", "0.0.0.0"], "--insecure"),
        (["--tls-client-ca", pem.ca], "needs both"),
        (["--tls-cert", pem.cert, "--tls-key", pem.client], "do not belong together"),
    ]:
        result = matinee("serve", "--store", small.root, "--port", 0, *options, timeout=30)
        assert result.returncode
        assert cause in result.stderr


@pytest.mark.parametrize("name", ["MATINEE_KEYS_FILE", "MATINEE_TLS_CLIENT_CA"])
def test_an_empty_name_does_not_lift_a_lock(small, name):
    result = matinee(
        "serve", "--store", small.root, "--port", 0, env=os.environ | {name: ""}, timeout=30
    )
    assert f"{name} is set" in result.stderr


def test_a_private_key_given_in_place_of_its_path_is_not_quoted(pem):
    text = pem.key.read_text()
    for load in (lambda: Tls(pem.cert, Path(text)), lambda: Client(cert=pem.cert, cert_key=text)):
        with pytest.raises((ServeError, InvalidArgumentError), match="annot load") as failure:
            load()
        assert "PRIVATE" not in str(failure.value)


def test_a_keys_file_as_people_write_it(tmp_path):
    file = tmp_path / "keys"
    file.write_text(f"# ours\r\n\r\n  Read:\t{READ}  # the site\r\nwrite={WRITE}", "utf-8-sig")
    keys = Keys.load(file)
    keys.check(f"Bearer {READ}")
    keys.check(f"Bearer {WRITE}", writes=True)
    with pytest.raises(RefusedError):
        keys.check(f"Bearer {READ}", writes=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# none yet", "holds no keys"),
        (READ, "line 1: expected"),
        (f"\nread {READ[:15]}", "line 2: a key must be"),
        (f"read '{READ}'", "a key must be"),
        (f"read {READ}\nwrite {READ}", "the same key"),
    ],
)
def test_a_bad_keys_file_is_refused_without_being_quoted(tmp_path, text, cause):
    (tmp_path / "keys").write_text(text)
    with pytest.raises(ServeError, match=cause) as failure:
        Keys.load(tmp_path / "keys")
    assert READ[:15] not in str(failure.value)


def test_an_empty_variable_does_not_open_the_server(monkeypatch):
    monkeypatch.setenv("MATINEE_WRITE_KEYS", "")
    with pytest.raises(ServeError, match="MATINEE_WRITE_KEYS holds no keys"):
        Keys.load(None)


@pytest.mark.parametrize(("curve", "usable"), [("P-384", True), ("P-521", False)])
def test_a_certificate_that_grpc_cannot_use_is_refused_at_start(small, tmp_path, curve, usable):
    cert, key = tmp_path / "cert", tmp_path / "key"
    command = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:{curve} -nodes -subj /CN=localhost"
    subprocess.run([program("openssl"), *command.split(), "-out", cert, "-keyout", key], check=True)
    if usable:
        with (
            Server(small, "--tls-cert", cert, "--tls-key", key) as server,
            Client(server.target, ca=cert, server_name="localhost") as client,
        ):
            assert client.get_model().movie_count
    else:
        with pytest.raises(AssertionError, match="RSA, or ECDSA on P-256 or P-384"):
            Server(small, "--tls-cert", cert, "--tls-key", key)


def test_a_slow_reader_gets_its_whole_https_reply_though_the_server_stops(small, pem):
    body = json.dumps({"movie_ids": ["m1"] * 10_000})
    with Server(small, "--tls-cert", pem.cert, "--tls-key", pem.key, "--http-port", 0) as server:
        narrow, context = socket.socket(), ssl.create_default_context(cafile=pem.ca)
        narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        narrow.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
        narrow.connect(("127.0.0.1", urlsplit(server.url).port))
        with closing(HTTPConnection("localhost")) as connection:
            connection.sock = context.wrap_socket(narrow, server_hostname="localhost")
            headers = {"Content-Type": "application/json"}
            connection.request("POST", "/matinee.v1.Recommender/GetMovies", body, headers)
            reply = connection.getresponse()
            server.process.terminate()
            time.sleep(1)
            assert len(json.load(reply)["movies"]) == 10_000
