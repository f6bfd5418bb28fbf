"""A compacted log is small, and says the same to a reader that starts anywhere."""

import random
import time

import pytest

from matinee.build.apply_log import apply_log
from matinee.core.events import Event, Kind, as_events
from matinee.core.scale import Scale
from matinee.core.user import Profile, user_context
from matinee.core.writes import (
    Activity,
    Erasure,
    Listing,
    Merge,
    MovieChanges,
    ProfileChange,
    tombstone,
)
from matinee.store import compaction, event_table
from matinee.store.backends import urls
from matinee.store.commit_notifier import CommitNotifier
from matinee.store.compaction import compact
from matinee.store.event_log import EventLog
from matinee.store.versions import Checkpoint
from tables import dataset_of, entries, rated, small_dataset

USERS = [f"viewer-{number}" for number in range(5, 11)]


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def connect(request, tmp_path):
    url = request.getfixturevalue("postgres").database() if request.param == "postgres" else None
    urls.database(tmp_path, url).create("one")
    return lambda: EventLog(urls.database(tmp_path, url), CommitNotifier(tmp_path / "notifier"))


def compact_all(log):
    compact(log, Checkpoint("one", log.end()))


def said(dataset):
    movies, users = dataset.movies, {}
    for row, user in enumerate(dataset.users.ids):
        events = sorted(map(str, as_events(dataset.events.of(row), movies.ids)))
        users[user] = events, user_context(dataset, row).profile
    return users, movies.ids, movies.titles, dataset.withdrawn


def random_writes(chance, now, movies):
    user, other = chance.sample(USERS, 2)
    movie = chance.choice(movies)
    match chance.choices(
        ["event", "profile", "merge", "erase", "list", "withdraw"], [30, 6, 4, 1, 4, 3]
    ):
        case ["event"]:
            kind, value = chance.choice([(Kind.RATE, chance.randint(1, 5)), (Kind.PLAY, 0.5)])
            event = Event(movie, kind, value, now - chance.randrange(40))
            return [Activity(user, [event], Scale(1, 5), now)]
        case ["profile"]:
            return [ProfileChange(user, Profile(age=chance.randint(1, 99)))]
        case ["merge"]:
            return [Merge(user, other, now), Erasure(tombstone(other), now)]
        case ["erase"]:
            return [Erasure(tombstone(user), now)]
        case ["list"]:
            movies.append(movie := chance.choice([movie, f"n{now}"]))
            title = "" if movies.count(movie) > 1 and chance.random() < 0.3 else f"At {now}"
            return [MovieChanges([Listing(movie, title)], [])]
    return [MovieChanges([], [movie])]


@pytest.mark.parametrize("seed", range(4))
def test_a_reader_may_start_anywhere(connect, monkeypatch, tmp_path, seed):
    monkeypatch.setattr(compaction, "STEP", 7)
    chance, log, movies, versions = random.Random(seed), connect(), ["m0", "m1", "m2"], []
    for turn in range(3):
        for step in range(80):
            log.append(random_writes(chance, 1000.0 + 80 * turn + step, movies), f"{turn} {step}")
            if step % 30 == 0:
                versions.append(apply_log(small_dataset(), log))
        starts = [(small_dataset(), None), *versions]
        before, count = (
            [said(apply_log(d, log, since)[0]) for d, since in starts],
            len(entries(log)),
        )
        compact_all(log)
        assert [said(apply_log(d, log, since)[0]) for d, since in starts] == before
        assert len(entries(log)) < count
    assert not log.append([rated("a", "m0", 1, 1.0)], "0 5")
    (tmp_path / "copy").mkdir()
    (copy := urls.database(tmp_path / "copy", None)).create(log.identity)
    log.copy_to(copy)
    assert event_table.at(copy, range(log.end() + 1)) == log.rows(range(log.end() + 1))


def test_the_log_shrinks_to_its_net_effect_under_a_reader_that_lags(connect, tmp_path):
    log, lagging = connect(), connect()
    for first in range(0, 20_000, 5000):
        log.append([rated(f"u{n % 3}", "m0", 1 + n % 5, n) for n in range(first, first + 5000)])
        if not first:
            lagging.end()
    compact_all(log)
    assert [write.events[0].time for _, write in entries(lagging, 5000)] == [19_997, 19_998, 19_999]
    assert all(file.stat().st_size < 50_000 for file in tmp_path.iterdir())


def test_a_servers_clock_that_was_ahead_outranks_nothing(connect):
    log, now = connect(), time.time()
    log.append([rated("new", "m0", 1, now + 10**9), rated("new", "m1", 1, now + 10**9)])
    log.append([rated("new", "m0", 5, now)])
    for _ in range(2):
        user = user_context(apply_log(small_dataset(), log)[0], 8)
        assert (user.values.tolist(), user.times[-1]) == ([1, 5], now)
        compact_all(log)


def test_an_erasure_of_format_1_is_dated_by_the_next_write(connect):
    log = connect()
    log.append([Erasure(tombstone("a")), rated("b", "m0", 1, 500.0)])
    compact_all(log)
    log.append([rated("a", "m0", 1, time)._replace(time=900.0) for time in (400.0, 600.0)])
    assert [write.events[0].time for _, write in entries(log, 2)] == [600]


def test_an_erasure_by_a_server_of_format_1_reaches_compacted_rows(connect):
    log = connect()
    log.append([rated("a", "m0", 1, 100.0)])
    compact_all(log)
    with log.transaction() as database:  # That release blanks no `history`.
        body = f'["{tombstone("a")}"]'
        event_table.insert(database, [event_table.Row(2, 0, None, tombstone("a"), "erasure", body)])
    log.append([rated("a", "m1", 5, 200.0)])
    compact_all(log)
    assert "m0" not in str(entries(log))


def test_a_clock_that_was_ahead_during_a_build_outranks_nothing(connect, monkeypatch):
    log, now = connect(), time.time()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: now + 86_401)
        log.append([rated("new", "m0", 1, now + 86_400)])
        version, checkpoint = apply_log(small_dataset(), log)
    log.append([rated("new", "m0", 5, now)])
    assert user_context(apply_log(version, log, checkpoint)[0], 8).values.tolist() == [5]


def test_a_files_events_after_an_erasure_keep_their_times(connect):
    log, files = connect(), dataset_of([("u", "m0", 5, 900), ("u", "m1", 1, 50)])
    log.append(
        [Erasure(tombstone("u"), 100.0), rated("z", "m0", 1, 300.1), rated("u", "m0", 1, 300)]
    )
    user = user_context(apply_log(files, log)[0], 0)
    assert (user.values.tolist(), user.times.tolist()) == ([5], [900])
