"""Real PostgreSQL and S3 servers, each on loopback with a folder of its own."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

import psutil
import psycopg
import pytest
from s3fs import S3FileSystem

from servers import eventually

PASSWORD = "the-database-password"
# Below the range that outgoing connections use, which could take one before its server does.
# The tests' two workers take the even and the odd ones.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = iter(range(20_000 + os.getpid() % 100 * 100 + _WORKER, 32_000, 2))


def program(name, *folders):
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    if not (found := shutil.which(name, path=path)):
        give_up = pytest.fail if os.environ.get("MATINEE_TEST_ALL") else pytest.skip
        give_up(f"{name} is not installed")
    return found


def free_ports(count):
    return list(islice((port for port in _PORTS if _free(port)), count))


def _free(port):
    with suppress(OSError), socket.create_server(("127.0.0.1", port)):
        return True
    return False


class Postgres:
    def __enter__(self):
        initdb = program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
        self.bin, self.folder = Path(initdb).parent, Path(tempfile.mkdtemp())
        self.user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        (self.port,) = free_ports(1)
        (self.folder / "password").write_text(PASSWORD)
        self._run("initdb", "--username=matinee", "--pwfile=password", "--auth=md5", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        settings = f"-h 127.0.0.1 -p {self.port} -k ''"
        self._run("pg_ctl", "start", "--log=log", "-o", settings)

    def stop(self):
        self._run("pg_ctl", "stop", "--mode=immediate")

    @contextmanager
    def frozen(self):
        pid = int((self.folder / "data/postmaster.pid").read_text().split()[0])
        (parent := psutil.Process(pid)).suspend()
        children = parent.children()
        try:
            for child in children:
                child.suspend()
            yield
        finally:
            for each in (*children, parent):
                each.resume()

    def database(self, options=""):
        """The URL of a new, empty one."""
        name, server = f"d{uuid.uuid4().hex}", f"matinee:{PASSWORD}@127.0.0.1:{self.port}"
        with psycopg.connect(f"postgresql://{server}/postgres", autocommit=True) as db:
            db.execute(f"CREATE DATABASE {name} {options}")
        return f"postgresql://{server}/{name}"

    def _run(self, name, *args):
        command = [self.bin / name, "--pgdata=data", *args]
        subprocess.run(command, user=self.user, cwd=self.folder, capture_output=True, check=True)


@contextmanager
def s3():
    """Yields the URL of a bucket. This process and its children reach it by their environment."""
    parts = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    ports = dict(zip(parts, free_ports(len(parts)), strict=True))
    command = [
        *(program("weed"), "server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-dir=."),
        *("-s3.port.iceberg=0", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=256", "-volume.max=50"),
        *(f"-{part}={port}" for part, port in ports.items()),
    ]
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{ports['s3.port']}")
        patch.setenv("AWS_ACCESS_KEY_ID", "matinee")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "the-storage-secret")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, **quiet) as process:
            try:
                eventually(lambda: _listening(ports["s3.port"]), 60)
                S3FileSystem().mkdir("matinee")
                yield "s3://matinee"
            finally:
                process.kill()


def _listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
