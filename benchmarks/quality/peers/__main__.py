"""Takes a peer's name, a task's file, and the file to leave the answers in."""

import sys
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.quality.peers import PEERS
from benchmarks.quality.peers.exchange import Task, save_answers

name, asked, answered = sys.argv[1:]
answers = resolve_name(f"{__package__}.{PEERS[name].function}")
save_answers(Path(answered), list(answers(Task.load(Path(asked)))))
