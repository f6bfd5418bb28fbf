"""The event log, on each database."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from matinee.core.errors import LogReplacedError, NewerStoreError
from matinee.core.writes import Erasure, tombstone
from matinee.store.backends import urls
from matinee.store.commit_notifier import CommitNotifier
from matinee.store.event_log import PAGE_ROWS, EventLog
from tables import entries, rated


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue("postgres").database() if request.param == "postgres" else None


@pytest.fixture
def database(url, tmp_path):
    database = urls.database(tmp_path, url)
    database.create("one")
    return database


@pytest.fixture
def connect(database, url, tmp_path):
    return lambda: EventLog(urls.database(tmp_path, url), CommitNotifier(tmp_path / "notifier"))


def feedback(user):
    return rated(user, "m'%s?\0é", 4.5, 1.0)


def tail(log, writers):
    """The users that a reader sees, who only ever asks for what follows its last position."""
    seen, position = [], 0
    while True:
        done = all(writer.done() for writer in writers)
        if fresh := entries(log, position):
            position = fresh[-1][0]
            seen += [event.user_id for _, event in fresh]
        if done:
            assert all(writer.result() for writer in writers)
            return seen
        time.sleep(0.002)


def test_events_come_back_whole_and_in_order(connect):
    assert all(connect().append([feedback(user)]) for user in "abc")
    assert entries(connect(), 1) == [(2, feedback("b")), (3, feedback("c"))]


def test_concurrent_writers_are_all_seen_once(connect):
    logs, users = [connect() for _ in range(4)], [f"u{n}" for n in range(300)]
    with ThreadPoolExecutor(16) as pool:
        writers = [
            pool.submit(logs[n % 4].append, [feedback(user)]) for n, user in enumerate(users)
        ]
        assert sorted(tail(connect(), writers)) == sorted(users)


@pytest.mark.parametrize("url", ["postgres"], indirect=True)
def test_a_writer_that_starts_first_and_is_slow_to_commit_is_seen(connect, url):
    with psycopg.connect(url, autocommit=True) as db, ThreadPoolExecutor() as pool:
        db.execute(f"""
            CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN PERFORM pg_sleep(0.5); RETURN NULL; END';
            CREATE CONSTRAINT TRIGGER slowly AFTER INSERT ON matinee_events INITIALLY DEFERRED
                FOR EACH ROW WHEN (NEW.subject = '{tombstone("slow")}') EXECUTE FUNCTION dawdle()
        """)
        writers = [pool.submit(connect().append, [feedback("slow")])]
        while not db.execute("SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'").rowcount:
            assert not writers[0].done()
        writers.append(pool.submit(connect().append, [feedback("quick")]))
        assert sorted(tail(connect(), writers)) == ["quick", "slow"]


def test_a_request_counts_once_even_when_it_races_itself(connect):
    logs, start = [connect(), connect()] * 4, threading.Barrier(8)

    def append(log):
        start.wait()
        return log.append([feedback("a")], "request")

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(append, logs)) == 1
    assert logs[0].end() == 1


def test_an_erasure_blanks_only_what_came_before(connect, database):
    log, erasure = connect(), Erasure(tombstone("a"))
    for event in (feedback("a"), feedback("b"), erasure, feedback("a")):
        log.append([event])
    log.scrub()
    assert entries(log) == [(2, feedback("b")), (3, erasure), (4, feedback("a"))]
    assert database.query("SELECT body FROM matinee_events WHERE position = 1") == [(None,)]


def test_a_copy_has_every_page_and_remembers_requests(connect, tmp_path):
    log = connect()
    with ThreadPoolExecutor(32) as pool:
        list(pool.map(lambda n: log.append([feedback(f"u{n}")], f"r{n}"), range(PAGE_ROWS + 1)))
    (tmp_path / "copy").mkdir()
    (other := urls.database(tmp_path / "copy", None)).create(log.identity)
    log.copy_to(other)
    copy = EventLog(other, CommitNotifier(tmp_path / "copy" / "notifier"))
    assert (copy.identity, entries(copy)) == ("one", entries(log))
    assert not copy.append([feedback("u7")], "r7")


def test_a_log_that_went_back_is_not_trusted_even_when_it_has_grown_again(connect, database):
    log = connect()
    log.append([feedback("a")])
    log.end()
    database.each("DELETE FROM matinee_events", [()])
    assert all(connect().append([feedback(user)]) for user in "bc")
    with pytest.raises(LogReplacedError):
        log.append([feedback("d")])


def test_a_newer_log_is_refused(connect, database):
    database.each("UPDATE matinee_log SET format = ?", [[99]])
    with pytest.raises(NewerStoreError, match="upgrade Matinee"):
        connect()


def test_own_writes_come_from_memory_until_another_process_writes(connect):
    log, other = connect(), connect()
    token = log.notifier.token
    first = token()
    assert log.append([feedback("a")], "once")
    assert log.append([feedback("b"), feedback("c")])
    assert log.own_writes(0, first, token()).entries == entries(log, 0)
    assert log.own_writes(2, first, token()).entries == [(3, feedback("c"))]
    assert log.furthest == 3

    second = token()
    other.append([feedback("d")])
    assert log.own_writes(3, second, token()) is None
    log.append([feedback("e")])
    assert log.own_writes(3, second, token()) is None


def test_own_writes_leave_no_gap_for_another_machine(connect, url, tmp_path):
    log = connect()
    first = log.notifier.token()
    elsewhere = EventLog(urls.database(tmp_path, url), CommitNotifier(tmp_path / "elsewhere"))
    for writer in (log, elsewhere, log):
        writer.append([feedback("a")])
    assert log.own_writes(0, first, log.notifier.token()) is None
    assert log.own_writes(2, first, log.notifier.token()).entries == [(3, feedback("a"))]


def test_a_retry_of_another_machines_write_is_read_from_the_database(connect, url, tmp_path):
    log = connect()
    first = log.notifier.token()
    elsewhere = EventLog(urls.database(tmp_path, url), CommitNotifier(tmp_path / "elsewhere"))
    assert elsewhere.append([feedback("a")], "once")
    assert not log.append([feedback("a")], "once")
    assert log.own_writes(0, first, log.notifier.token()) is None


def test_an_erased_users_writes_leave_memory(connect):
    log = connect()
    first = log.notifier.token()
    log.append([feedback("a")])
    second = log.notifier.token()
    assert log.own_writes(0, first, second)
    connect().append([Erasure(tombstone("a"), 2.0)])
    entries(log, 1)
    assert log.own_writes(0, first, second) is None
