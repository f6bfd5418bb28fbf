"""The commands that call a server, against the real one."""

import json
import shlex
import socket
import subprocess
import sys
from typing import NamedTuple

import pytest

from matinee.cli import groups, main
from matinee.client import Client
from matinee.core.errors import StoreError


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def matinee(target, capsys, monkeypatch):
    monkeypatch.setenv("MATINEE_TARGET", target)

    def run(command):
        with pytest.raises(SystemExit) as exited:
            main(shlex.split(command))
        return Result(exited.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def answer(matinee):
    def run(command):
        result = matinee(f"{command} --json")
        assert (result.code, result.err) == (0, "")
        return json.loads(result.out)

    return run


@pytest.fixture(scope="module")
def client(target):
    with Client(target) as client:
        yield client


@pytest.fixture(scope="module")
def lion_king(client):
    return client.search_movies("The Lion King").results[0].movie.movie_id


def ids(response):
    return [result["movie"]["movie_id"] for result in response["results"]]


@pytest.mark.parametrize("strategy", ["default", "neural", "user-cf", "popular"])
def test_recommend_prints_the_servers_list_in_order(matinee, client, strategy):
    rows = matinee(f"recommend 1 -n 4 --strategy {strategy}").out.splitlines()[2:]
    results = client.recommend(1, 4, strategy=strategy).results
    assert len(rows) == 4
    assert all(result.movie.title in row for result, row in zip(results, rows, strict=True))


def test_json_has_the_protos_names_and_keeps_defaults(answer):
    response = answer("recommend nobody")
    assert response["personalized"] is False
    assert response["unknown_movie_ids"] == []
    assert response["model_version"]


def test_a_popular_list_says_so(matinee):
    assert "Not personalized" in matinee("recommend nobody").err
    assert "Not personalized" not in matinee("recommend 1").err


@pytest.mark.parametrize("command", ["recommend 1", "similar 'the lion king'"])
def test_filters(answer, command):
    filters = "--genre comedy --exclude-genre Drama --min-year 1980 --max-year 1999"
    movies = [result["movie"] for result in answer(f"{command} {filters}")["results"]]
    assert len(movies) >= 2
    for movie in movies:
        assert "Comedy" in movie["genres"]
        assert "Drama" not in movie["genres"]
        assert 1980 <= movie["year"] <= 1999
    keep, drop = (f"id:{movie['movie_id']}" for movie in movies[:2])
    narrowed = answer(f"{command} --only {keep} --only {drop} --exclude {drop}")
    assert ids(narrowed) == [movies[0]["movie_id"]]


def test_include_seen(answer, client):
    seen = client.get_user(1).ratings[0].movie_id
    assert ids(answer(f"recommend 1 --only id:{seen}")) == []
    assert ids(answer(f"recommend 1 --only id:{seen} --include-seen")) == [seen]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("1 --diversity 0.8", {"user_id": 1, "diversity": 0.8}),
        (
            "--gender F --age 30 --occupation artist --favorite-genre Horror",
            {"profile": {"gender": "F", "age": 30, "occupation": "artist", "genres": "Horror"}},
        ),
    ],
)
def test_options_reach_the_server(answer, client, flags, options):
    expected = [result.movie.movie_id for result in client.recommend(**options).results]
    assert ids(answer(f"recommend {flags}")) == expected


def test_history_takes_titles_and_reports_unknown_ids(answer, client, lion_king):
    response = answer("recommend --history 'the lion king=5' --history 99999999")
    expected = client.recommend(history=[(lion_king, 5)]).results
    assert ids(response) == [result.movie.movie_id for result in expected]
    assert response["unknown_movie_ids"] == ["99999999"]


def test_explain_shows_the_reasons(matinee, client):
    reason = client.recommend(1, explain=True).results[0].reason
    assert reason
    assert reason in matinee("recommend 1 --explain").out


def test_the_printed_page_token_gives_the_next_page(matinee, answer):
    option = matinee("recommend 1 -n 3").err.split()[-1]
    assert ids(answer(f"recommend 1 -n 3 {option}")) == ids(answer("recommend 1 -n 6"))[3:]


def test_several_users(matinee, answer):
    responses = answer("recommend 1 2")["responses"]
    assert list(map(ids, responses)) == [ids(answer("recommend 1")), ids(answer("recommend 2"))]
    headings = [row for row in matinee("recommend 1 2").out.splitlines() if row.startswith("User")]
    assert headings == ["User 1", "User 2"]


def test_a_title_and_an_id_name_the_same_movie(answer, lion_king):
    assert answer("similar 'the lion king'") == answer(f"similar id:{lion_king}")


def test_the_other_commands(matinee, client, lion_king):
    exact, near = matinee("search lion king").out, matinee("search loin kign").out
    assert all("The Lion King (1994)" in each for each in (exact, near))
    assert ("come closest" in exact, "come closest" in near) == (False, True)
    assert "Like The Lion King (1994)" in matinee("similar 'the lion king'").out
    assert client.user_favorite(1).result.movie.title in matinee("favorite 1").out
    assert client.get_user(1).movies[0].title in matinee("user 1").out
    rating = client.predict_ratings(1, lion_king).ratings[0]
    assert f"{rating:.2f}" in matinee("predict 1 'the lion king'").out
    nearest = client.similar_users(1, strategy="user-cf").results[0].user_id
    first_row = matinee("similar-users 1 --strategy user-cf").out.splitlines()[2]
    assert first_row.split()[1] == nearest


def test_status_shows_quality_and_that_ratings_are_simulated(matinee, client):
    out = matinee("status").out
    assert "ratings are simulated" in out
    assert f"{client.get_model().quality[0].value:.3f}" in out


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("recommend 1 --genre Polka", 2),
        ("recommend 1 -n -1", 2),
        ("recommend 1 -n 99999999999", 2),
        ("recommend 1 --age 99999999999", 2),
        ("recommend 1 --gender \udcff", 2),
        ("recommend 1 --diversity nan", 2),
        ("recommend 1 --history 'the lion king=99'", 2),
        ("recommend 1 --page-token '!'", 2),
        ("recommend 1 2 --page-token x", 2),
        ("search ' '", 2),
        ("favorite nobody", 3),
        ("user nobody", 3),
        ("similar-users nobody", 3),
        ("similar id:no-such-movie", 3),
    ],
)
def test_a_mistake_is_one_line(matinee, command, code):
    result = matinee(command)
    assert (result.code, result.out) == (code, "")
    assert result.err.startswith("Error: ")
    assert result.err.count("\n") == 1


def test_a_failed_batch_fails_the_command(matinee):
    result = matinee("recommend 1 2 --genre Polka")
    assert result.code == 2
    assert "for user 1" in result.err


def test_a_bad_time_is_a_usage_error(matinee):
    assert matinee("recommend 1 --as-of 2030-01-01T12:00Z").code == 0
    assert matinee("recommend 1 --as-of yesterday").code == 2


def test_no_server_says_what_to_do(matinee):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        result = matinee(f"status --target 127.0.0.1:{deaf.getsockname()[1]}")
    assert result.code == 4
    assert "matinee serve" in result.err
    assert result.err.count("\n") == 1


def test_any_expected_failure_is_one_line(matinee, monkeypatch):
    def fail(*_, **__):
        raise StoreError("The store is damaged.")

    monkeypatch.setattr(groups, "Client", fail)
    assert matinee("status") == (1, "", "Error: The store is damaged.\n")


def test_a_client_command_loads_nothing_heavy(target):
    command = [sys.executable, "-X", "importtime", "-m", "matinee.cli", "recommend", "1"]
    run = subprocess.run([*command, "--target", target], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "grpc" in imported
    assert not imported & {"faiss", "numba", "numpy", "pandas", "scipy", "torch"}


def test_scheduled_rebuilds_stop_even_if_a_finalizer_swallows_the_signal():
    script = """
import signal
from matinee.cli.maintain import _repeat
class Interrupted:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
_repeat(Interrupted, 3600)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, timeout=30, check=True
    )
    assert b"Exception ignored" in done.stderr
