"""The deployment files: checked by their own tools, and their commands run without containers."""

import json
import os
import re
import subprocess
from pathlib import Path

import grpc
import kubernetes_validate
import pytest
import trustme
import yaml
from grpc_health.v1 import health_pb2, health_pb2_grpc

from matinee.client import Client
from servers import MATINEE, Server, eventually, matinee, swapped
from services import free_ports, program

DEPLOY = Path(__file__).parents[2] / "deploy"
KEY = "0123456789abcdef"

pytestmark = pytest.mark.slow


def output(*command):
    return subprocess.check_output(command, text=True)


@pytest.fixture
def secrets(tmp_path):
    """What is mounted in a container, and a CA to check it with."""
    (ca := trustme.CA()).cert_pem.write_to_path(tmp_path / "ca.crt")
    issued = ca.issue_cert("matinee")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "tls.crt")
    issued.private_key_pem.write_to_path(tmp_path / "tls.key")
    (tmp_path / "keys").write_text(f"write {KEY}")
    return tmp_path


def serve(store, secrets, args, variables):
    """The container's command, on loopback and free ports. Also gives those, by the old ones."""
    assert args[0] == "serve"
    usual = re.findall(r"port=(\d+)", " ".join(args))
    ports = dict(zip(usual, map(str, free_ports(len(usual))), strict=True))
    args = [re.sub(r"(?<=port=)\d+", lambda found: ports[found[0]], each) for each in args[1:]]
    env = os.environ | {name: str(secrets / Path(path).name) for name, path in variables.items()}
    return Server(store, *(each.replace("0.0.0.0", "127.0.0.1") for each in args), env=env), ports


def connect(server, secrets):
    return Client(server.target, key=KEY, ca=secrets / "ca.crt", server_name="matinee")


def test_kubernetes(small_store, moved, secrets):
    rendered = output(program("kubectl"), "kustomize", DEPLOY / "kubernetes")
    kinds = {each["kind"]: each for each in yaml.safe_load_all(rendered)}
    for manifest in kinds.values():
        kubernetes_validate.validate(manifest, "1.34", strict=True)
    pod = kinds["Deployment"]["spec"]["template"]
    assert kinds["Service"]["spec"]["selector"] == pod["metadata"]["labels"]
    (container,) = pod["spec"]["containers"]
    (job,) = kinds["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]

    store = moved(small_store, "s3")
    storage = os.environ | {"MATINEE_STORE": store.root, "MATINEE_EVENTS": store.events}
    variables = {each["name"]: each["value"] for each in container["env"]}
    server, ports = serve(store, secrets, container["args"], variables)
    with server, connect(server, secrets) as client:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            port = ports[str(container[probe]["grpc"]["port"])]
            with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
                check = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
            assert check.status == check.SERVING
        assert "Nothing has happened" in matinee(*job["args"], env=storage).stderr
        client.record_feedback("new", "m0")
        assert matinee(*job["args"], env=storage).returncode == 0
        swapped(client, store)
        assert client.get_model().rating_count == 33


def test_compose(small, secrets):
    command = program("docker-compose"), "-f", DEPLOY / "compose.yaml", "config", "--format=json"
    services = json.loads(output(*command))["services"]
    server, _ = serve(small, secrets, *map(services["server"].get, ("command", "environment")))
    with server, connect(server, secrets) as client:
        client.record_feedback("new", "m0")
        with subprocess.Popen(
            [*MATINEE, *services["rebuild"]["command"], "--store", small.root]
        ) as rebuild:
            try:
                eventually(lambda: client.get_model().rating_count == 33, 60)
            finally:
                rebuild.terminate()


def test_the_images_own_command_will_not_serve_unlocked(small):
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    assert int(re.findall(r"^USER (\d+)$", dockerfile, re.MULTILINE)[-1]) != 0
    (command,) = re.findall(r"^CMD (.*)$", dockerfile, re.MULTILINE)
    assert "needs TLS" in matinee(*json.loads(command), "--store", small.root, timeout=30).stderr
