"""The running experiment, as one server takes part in it."""

import itertools
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial

from matinee.core.events import Event, Kind
from matinee.core.experiment import Arm, Experiment, Outcome, outcomes
from matinee.core.scale import Scale
from matinee.core.writes import tombstone
from matinee.online.tailer import LogTailer
from matinee.store import experiment_tables
from matinee.store.backends.database import Database
from matinee.store.event_log import EventLog
from matinee.store.experiment_tables import Exposure

MAX_PENDING = 1_000_000  # lists that wait to be recorded, while the database is down
SHARE, MAX_DELAY = 0.01, 5.0  # of the time that recording takes, unless that is seconds too late
STEP = 2000  # users to a transaction

_CHOSEN = Kind.CLICK, Kind.SAVE, Kind.PLAY, Kind.AMOUNT


class RunningExperiment:
    """Safe to share among threads."""

    def __init__(self, experiment: Experiment, log: EventLog, tailer: LogTailer | None) -> None:
        """`tailer` has the treatment's version, if it is one."""
        self.experiment, self.tailer, self._log = experiment, tailer, log
        self._prefix = f"{experiment.number}-"
        self._ids = map((self._prefix + secrets.token_hex(6)).__add__, map(str, itertools.count()))
        self._lists: deque[tuple[str, Arm, float]] = deque(maxlen=MAX_PENDING)
        self._unsaved: dict[str, Exposure] = {}
        self._lock, self._due = threading.Lock(), 0.0

    def listed(self, user_id: str, arm: Arm) -> str:
        """Note a list, to be recorded later. Gives its `recommendation_id`."""
        self._lists.append((user_id, arm, time.time()))
        return next(self._ids)

    def save_if_due(self) -> None:
        if time.monotonic() >= self._due:
            began = time.thread_time()
            self.save()
            self._due = time.monotonic() + min((time.thread_time() - began) / SHARE, MAX_DELAY)

    def save(self) -> None:
        """Record the lists so far. If that fails, they wait for the next time."""
        with self._lock:
            self._write()
            counts: dict[str, tuple[Arm, float, int]] = {}
            for _ in range(len(self._lists)):
                user_id, arm, when = self._lists.popleft()
                _, first, count = counts.get(user_id, (arm, when, 0))
                counts[user_id] = arm, first, count + 1
            self._unsaved = {tombstone(user): Exposure(*own) for user, own in counts.items()}
            self._write()

    def recorder(
        self, events: Iterable[tuple[str, Event, str]], scale: Scale
    ) -> Callable[[Database], None] | None:
        """What records the outcomes, given each event's user and `recommendation_id`.

        Anyone's are kept, since their first list may be one that another server has yet to record.
        """
        now, found = time.time(), dict[tuple[str, Outcome, str], float]()
        for user_id, event, list_id in events:
            items = [(outcome, event.movie_id) for outcome in outcomes(event, scale)]
            # A time in whole seconds may stand for any moment of that second.
            when = now if event.time is None else min(event.time + (event.time % 1 == 0), now)
            if list_id.startswith(self._prefix) and list_id.isprintable():
                items += [(Outcome.CLICK, list_id)] * (event.kind in _CHOSEN)
                when = now  # It came after that list, whatever the caller's clock says.
            if when >= self.experiment.start_time:
                for item in items:
                    key = tombstone(user_id), *item
                    found[key] = max(when, found.get(key, when))
        number = self.experiment.number
        return partial(experiment_tables.record, number=number, outcomes=found) if found else None

    def _write(self) -> None:
        while some := dict(itertools.islice(self._unsaved.items(), STEP)):
            with self._log.transaction() as database:
                experiment_tables.expose(database, self.experiment.number, some)
            for user in some:
                del self._unsaved[user]
