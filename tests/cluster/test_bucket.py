"""What is particular to a store in object storage."""

import http.client
import http.server
import os
import threading
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest
from s3fs import S3FileSystem

from matinee.build.publish import build, rebuild
from matinee.core.errors import StoreError
from matinee.core.settings import Settings
from matinee.core.writes import Erasure
from matinee.store.backup import back_up
from matinee.store.store import Store
from servers import Server, connected, eventually, matinee, swapped, where
from services import PASSWORD
from tables import entries, rated, small_dataset


@pytest.fixture
def shared(small_store, moved):
    return moved(small_store, "s3")


@pytest.fixture
def files(bucket):
    return S3FileSystem(use_listings_cache=False)


def test_it_needs_postgres():
    with pytest.raises(StoreError, match="pass --events"):
        Store("s3://bucket/films")


@pytest.mark.parametrize(
    "url",
    [
        "mysql://u:secret@h/d",
        "postgresql://u:se@cret@h/d",
        "postgresql://u:se/cret@h/d",
        "postgresql://u:%secret@h/d",
    ],
)
def test_a_bad_url_is_not_quoted(tmp_path, url):
    with pytest.raises(StoreError, match="must look like") as failure:
        Store(tmp_path, url).any_log()
    assert "cret" not in str(failure.value)


def test_a_store_is_not_opened_with_the_wrong_log(small, moved, postgres):
    elsewhere = moved(small, "postgres")
    for store, cause in [
        (Store(small.root, elsewhere.events), "leave out --events"),
        (Store(elsewhere.root), "check --events"),
        (Store(elsewhere.root, postgres.database()), "check --events"),
        (Store(elsewhere.root, elsewhere.events.replace(PASSWORD, "mistyped")), "authentication"),
    ]:
        with pytest.raises(StoreError, match=cause):
            store.log_of(store.manifest(store.current()))


@pytest.mark.slow
def test_builders_on_two_machines_take_turns(shared, tmp_path, monkeypatch):
    with shared.writing():
        monkeypatch.setenv("MATINEE_CACHE", str(tmp_path))
        assert "another build" in matinee("rebuild", *where(shared)).stderr


@pytest.mark.slow
def test_a_first_build_and_a_missing_bucket(bucket, postgres):
    store = Store(f"{bucket}/first/", postgres.database())
    assert build(small_dataset(), store, Settings(epochs=1)).manifest.name == store.current()
    with pytest.raises(StoreError, match="bucket does not exist"):
        rebuild(Store("s3://missing/films", postgres.database()))


@pytest.mark.slow
def test_other_files_in_the_bucket_are_left_alone(shared, files, postgres):
    others = [f"{shared.root}/versions/{name}" for name in ("1.2/app.zip", "notes.txt")]
    for file in others:
        files.pipe_file(file, b"theirs")
    rebuild(shared, purge=True)
    assert all(map(files.exists, others))
    with pytest.raises(StoreError, match="not empty"):
        back_up(shared, Store(f"{shared.root}/versions/1.2", postgres.database()))


def test_a_new_store_does_not_adopt_a_log_with_writes(small, moved, tmp_path):
    first = moved(small, "postgres")
    first.any_log().append([Erasure("anyone")])
    with pytest.raises(StoreError, match="log has writes"):
        build(small_dataset(), Store(tmp_path / "mistyped", first.events), Settings())


def test_a_scrub_leaves_no_sample_and_does_not_queue_behind_a_dump(small, moved):
    store = moved(small, "postgres")
    log = store.any_log()
    for user in ("a", "b", "c"):
        log.append([rated(user, "m0", 5, 1.0)])
    with psycopg.connect(store.events) as db:
        db.execute("ANALYZE matinee_events")
        assert not db.execute("SELECT FROM pg_stats WHERE attname = 'body'").rowcount
        with pytest.raises(StoreError, match="not purged"):
            log.scrub()
    log.scrub()


@pytest.mark.slow
def test_a_torn_upload_is_no_version_and_a_purge_leaves_nothing_of_a_user(
    shared, files, tmp_path, monkeypatch
):
    files.pipe_file(f"{shared.root}/versions/9-20300101-000000/model.json", b"viewer-3")
    assert shared.names() == [shared.current()]
    monkeypatch.setenv("MATINEE_CACHE", str(tmp_path))

    def copied():
        return [each.name for each in tmp_path.glob("stores/*/versions/[0-9]*")]

    with connected(shared) as client:
        client.delete_user("viewer-3")
        assert matinee("rebuild", "--purge", *where(shared)).returncode == 0
        swapped(client, shared)
        eventually(lambda: copied() == [shared.current()])
    assert not any(b"viewer-3" in files.cat_file(file) for file in files.find(shared.root))
    assert not copied()


@pytest.mark.slow
def test_a_replica_verifies_its_copy(shared, files):
    first, second = shared.current(), rebuild(shared).manifest.name
    shared.roll_back()
    files.pipe_file(f"{shared.root}/versions/{second}/model.json", b"[ ]")
    with Server(shared) as server:
        files.pipe_file(f"{shared.root}/CURRENT", second.encode())
        eventually(lambda: "fails its checksum" in server.log[-1])
        assert first in matinee("status", "--target", server.target).stdout


@pytest.mark.slow
def test_a_database_in_sql_ascii_works(small, postgres, tmp_path):
    small.any_log().append([rated("Zoë", "m1", 5, 9)])
    url = postgres.database("ENCODING 'SQL_ASCII' LOCALE 'C' TEMPLATE template0")
    manifest = back_up(small, copy := Store(tmp_path / "copy", url))
    assert entries(copy.log_of(manifest)) == entries(small.any_log())


@pytest.mark.slow
def test_a_role_that_lacks_rights_is_told_which(small, postgres, tmp_path):
    with psycopg.connect(url := postgres.database(), autocommit=True) as db:
        db.execute(f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
        db.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with pytest.raises(StoreError, match="the role must own the database"):
        back_up(small, Store(tmp_path / "copy", url.replace("//matinee:", "//guest:")))
    back_up(small, Store(tmp_path / "copy", url))


@pytest.mark.slow
def test_a_build_outlasts_errors_of_the_bucket(shared, monkeypatch):
    """A proxy answers the upload of the manifest with three errors in a row."""
    upstream, failed = urlsplit(os.environ["AWS_ENDPOINT_URL"]).netloc, []

    class Flaky(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.command == "PUT" and "manifest" in self.path and len(failed) < 3:
                failed.append(self.path)
                self.send_error(500)
                return
            with closing(http.client.HTTPConnection(upstream)) as connection:
                connection.request(self.command, self.path, body, dict(self.headers))
                response = connection.getresponse()
                self.send_response_only(response.status)
                for name, value in response.getheaders():
                    if name.lower() != "transfer-encoding":
                        self.send_header(name, value)
                self.send_header("Connection", "close")
                self.end_headers()
                self.wfile.write(response.read())

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = relay  # noqa: N815
        protocol_version = "HTTP/1.1"

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Flaky) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{proxy.server_port}")
        done = matinee("rebuild", *where(shared))
        proxy.shutdown()
    assert (done.returncode, len(failed)) == (0, 3), done.stderr
