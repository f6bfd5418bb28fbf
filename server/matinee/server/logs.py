"""The server's log, on stderr: a JSON object to a line, or on a terminal just its text.

Everything is escaped as JSON, so no text from a caller can start a line of its own.
"""

import json
import logging
import sys
from datetime import UTC, datetime

REPEAT_INTERVAL = 10.0  # seconds


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message, fields = record.getMessage(), dict(getattr(record, "fields", {}))
        if record.exc_info:
            fields["traceback"] = self.formatException(record.exc_info)
        if sys.stderr.isatty():
            return json.dumps(message)[1:-1] + (f" {json.dumps(fields)}" if fields else "")
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        head = {"time": time, "level": record.levelname.lower(), "pid": record.process}
        return json.dumps({**head, "message": message, **fields})


class _Repeats(logging.Filter):
    """A warning or an error that keeps coming is logged once in a while."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, int, str], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        key = record.pathname, record.lineno, record.getMessage()
        if record.created < self._last.get(key, 0) + REPEAT_INTERVAL:
            return False
        if len(self._last) > 1000:
            self._last.clear()
        self._last[key] = record.created
        return True


def configure() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    handler.addFilter(_Repeats())
    logging.basicConfig(handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("matinee").setLevel(logging.INFO)
