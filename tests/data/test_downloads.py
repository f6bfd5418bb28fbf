import hashlib
import socket
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from matinee.core.errors import DataError
from matinee.data import load

NAME = "ml-latest-small"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("MATINEE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder that is served on loopback, with one archive and its checksum."""
    folder = tmp_path / "site"
    folder.mkdir()
    with zipfile.ZipFile(folder / f"{NAME}.zip", "w") as archive:
        archive.writestr(f"{NAME}/ratings.csv", "userId,movieId,rating,timestamp\n1,2,3.5,4\n")
    md5 = hashlib.md5((folder / f"{NAME}.zip").read_bytes()).hexdigest()
    (folder / f"{NAME}.zip.md5").write_text(f"MD5 ({NAME}.zip) = {md5}\n")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        monkeypatch.setenv("MATINEE_MOVIELENS_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield folder
        server.shutdown()


def test_a_name_is_downloaded_once(site):
    assert load(NAME).ratings.values.tolist() == [3.5]
    for file in site.iterdir():
        file.unlink()
    assert load(NAME).name == NAME


def test_a_damaged_cache_is_fetched_again(site, cache):
    load(NAME)
    (cache / f"{NAME}.zip").write_bytes(b"damaged")
    assert len(load(NAME).ratings) == 1


@pytest.mark.parametrize("name", [NAME, "ml-1m"])
def test_a_download_with_the_wrong_checksum_is_not_kept(site, cache, name):
    (site / f"{name}.zip").write_bytes(b"something else")
    with pytest.raises(DataError, match="does not match its checksum"):
        load(name)
    assert not (cache / f"{name}.zip").exists()


def test_with_no_network_one_line_says_what_to_fetch(monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        monkeypatch.setenv("MATINEE_MOVIELENS_URL", url)
        with pytest.raises(DataError) as caught:
            load("ml-1m")
    assert str(caught.value) == (
        f"cannot download {url}/ml-1m.zip (ConnectionError); "
        "fetch it yourself and pass the file, as in `matinee build ml-1m.zip`"
    )
