import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_every_file_that_holds_tests_is_collected():
    """pytest passes over a file or a folder in silence if it does not like the name."""
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q"]
    listing = subprocess.check_output(command, cwd=ROOT, text=True)
    collected = {line.partition("::")[0] for line in listing.splitlines() if "::" in line}
    written = {
        path.relative_to(ROOT).as_posix()
        for folder in ("tests", "client", "index", "server")
        for path in (ROOT / folder).rglob("*.py")
        if re.search(r"^ *(async )?def test_", path.read_text(), re.MULTILINE)
    }
    assert written == collected
