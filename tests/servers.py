"""Real `matinee` processes."""

import json
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

from matinee.client import Client
from matinee.store.store import Store

MATINEE = [sys.executable, "-m", "matinee.cli"]


def matinee(*args, **options):
    return subprocess.run(
        [*MATINEE, *map(str, args)], capture_output=True, text=True, check=False, **options
    )


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


def where(store):
    """The options that name a `Store`, or a folder."""
    store = store if isinstance(store, Store) else Store(store)
    return ["--store", str(store.root), *(["--events", store.events] if store.events else [])]


class Server:
    """`matinee serve`, on a free port unless the arguments name one."""

    def __init__(self, store, *args, under=(), **options):
        command = [*under, *MATINEE, "serve", *where(store), "--port", 0, *args]
        self.process = subprocess.Popen(
            map(str, command), stderr=subprocess.PIPE, text=True, **options
        )
        self.log = []
        for line in self.process.stderr:
            self.log.append(line)
            last = json.loads(line)["message"].split()[-1] if line.startswith("{") else ""
            if "The explorer" in line:
                self.url = last
            if "Serving on " in line:
                self.target = last
                break
        else:
            raise AssertionError("".join(self.log))
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        with self.process.stderr:
            for line in self.process.stderr:
                self.log.append(line)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)


@contextmanager
def connected(store, *args):
    with Server(store, *args) as server, Client(server.target) as client:
        yield client


def swapped(client, store):
    """Wait until the server has the store's current version."""
    eventually(lambda: client.get_model().model_version == store.current())


# Each is the first file operation of a step: writing, naming, pointing, and pruning.
KILLS = {
    "training": ("subprocess.Popen", ""),
    "writing": ("open", "model.towers"),
    "finishing": ("open", ".staging/manifest.json"),
    "naming": ("os.rename", ".staging"),
    "drafting": ("open", "CURRENT.new"),
    "pointing": ("os.rename", "CURRENT.new"),
    "pruning": ("os.rename", "versions/1-"),
    "deleting": ("os.remove", "model.towers"),
}
_KILLER = """
import os, sys
from matinee.cli import main
kind, text, *command = sys.argv[1:]
def hook(event, args):
    reading = event == "open" and "r" in str(args[1])
    if event == kind and text in str(args[0]) and not reading:
        os.kill(os.getpid(), 9)
sys.addaudithook(hook)
main(command)
"""


def killed_at(step, *args):
    command = [sys.executable, "-c", _KILLER, *KILLS[step], *map(str, args)]
    assert subprocess.run(command, check=False).returncode == -9
