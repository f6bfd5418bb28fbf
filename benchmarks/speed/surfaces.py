"""Every RPC, through raw gRPC, the Python client, HTTP and the command line."""

import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from operator import methodcaller as call
from statistics import median
from typing import Any, NamedTuple

from google.protobuf.json_format import MessageToJson

from benchmarks.speed import report
from benchmarks.speed.calls import Calls, Draw
from benchmarks.speed.load import IN_FLIGHT, SERVICE, Result
from benchmarks.speed.processes import ENVIRONMENT, MATINEE, TIMEOUT, Server
from matinee.client import Client, ClientError, requests


class Work(NamedTuple):
    name: str
    make: Callable[[], call]
    command: Callable[[], list[str]] | None = None
    large: bool = False  # fewer are made, and fewer are kept in flight


LARGE_IN_FLIGHT = 4


def measure(draw: Draw, server: Server, seconds: float, runs: int) -> None:
    report.table(
        f"Every RPC: {IN_FLIGHT} in flight ({LARGE_IN_FLIGHT} for †) in raw gRPC, else one",
        *("Work", "Raw calls a second", "Raw p50 (ms)", "Raw p99 (ms)"),
        *("Client p50 (ms)", "Client p99 (ms)", "HTTP p50 (ms)", "CLI process (s)", "Failed"),
    )
    with Client(server.target) as client:
        for name, make, command, large in _works(draw):
            calls = Calls(make, 100) if large else Calls(make)
            raw = calls.run(server, seconds, LARGE_IN_FLIGHT if large else IN_FLIGHT)
            own, web = _client_and_http(client, server, calls, seconds * (3 if large else 1))
            cli = through_cli(server, command, runs) if command else Result()
            report.row(
                name + " †" * large,
                *(raw.per_second, raw.millis(0.5), raw.millis(0.99)),
                *(own.millis(0.5), own.millis(0.99), web.millis(0.5)),
                median(cli.latencies) if cli.latencies else "",
                raw.failed + own.failed + web.failed + cli.failed,
            )


def through_cli(server: Server, command: Callable[[], list[str]], runs: int) -> Result:
    result = Result()
    for _ in range(runs):
        words = [str(MATINEE), *command(), "--target", server.target]
        start = time.perf_counter()
        done = subprocess.run(
            words, capture_output=True, env=ENVIRONMENT, timeout=TIMEOUT, check=False
        )
        if done.returncode:
            result.failed += 1
        else:
            result.latencies.append(time.perf_counter() - start)
    return result


def _client_and_http(
    client: Client, server: Server, calls: Calls, seconds: float
) -> tuple[Result, Result]:
    """They take turns, so that a slow spell of the machine falls on both."""
    own, web, deadline = Result(seconds), Result(seconds), time.perf_counter() + seconds
    with closing(HTTPConnection("127.0.0.1", server.http_port)) as connection:
        while time.perf_counter() < deadline:
            _through_client(client, calls, own)
            _through_http(connection, calls, web)
    return own, web


def _through_client(client: Client, calls: Calls, result: Result) -> None:
    start = time.perf_counter()
    try:
        next(calls.for_client)(client)
        result.latencies.append(time.perf_counter() - start)
    except ClientError:
        result.failed += 1


def _through_http(connection: HTTPConnection, calls: Calls, result: Result) -> None:
    body = MessageToJson(next(calls.for_client)(requests), indent=None).encode()
    start = time.perf_counter()
    connection.request(
        "POST", f"/{SERVICE}/{calls.rpc}", body, {"Content-Type": "application/json"}
    )
    (response := connection.getresponse()).read()
    if response.status == HTTPStatus.OK:
        result.latencies.append(time.perf_counter() - start)
    else:
        result.failed += 1


def _works(draw: Draw) -> Iterator[Work]:
    """The writes come last, so that the reads meet the model as it was built."""
    user, writer, movie = draw.reader, draw.writer, draw.movie

    def recommend(name: str, options: Callable[[], dict[str, object]], large: bool = False) -> Work:
        return Work(
            f"Recommend, {name}", lambda: call("recommend", user(), **options()), large=large
        )

    def listing() -> dict[str, object]:
        return {"movie_id": f"new-{movie()}", "title": draw.words(), "genres": [draw.genre()]}

    def play() -> dict[str, object]:
        return {"user_id": writer(), "movie_id": movie(), "kind": "play", "progress": 0.5}

    def session() -> dict[str, Any]:
        return {"history": draw.ratings(1)}

    def home_page() -> call:
        rows: list[dict[str, Any]] = [
            {"strategy": "continue"},
            {"promotions": {"position": 3, "genres": draw.genre()}},
            {"like_movie_id": movie()},
            {"genres": draw.genre()},
            {"strategy": "trending"},
            {"strategy": "newest"},
        ]
        viewer, shared = user(), session()
        asked = [requests.recommend(viewer, **shared, **row) for row in rows]
        return call("batch_recommend", asked, distinct=True)

    yield Work("Recommend", lambda: call("recommend", user()), lambda: ["recommend", user()])
    yield recommend(
        "genre and years",
        lambda: {"genres": draw.genre(), "min_year": draw.random.randint(1950, 1995)},
    )
    yield recommend("only 50 titles", lambda: {"movie_ids": draw.movies(50)})
    yield recommend("neural", lambda: {"strategy": "neural"})
    yield recommend("user-cf", lambda: {"strategy": "user-cf"})
    yield recommend("explain", lambda: {"explain": True})
    yield recommend("diversity", lambda: {"diversity": draw.random.uniform(0.1, 0.9)})
    yield recommend("count 1,000", lambda: {"count": 1000}, large=True)
    yield Work("Recommend, 20-film history", lambda: call("recommend", history=draw.history()))
    yield Work(
        "Recommend, 1,000-film history",
        lambda: call("recommend", history=draw.ratings(1000)),
        large=True,
    )
    yield Work(
        "BatchRecommend of 100",
        lambda: call("batch_recommend", [user() for _ in range(100)]),
        lambda: ["recommend", *(user() for _ in range(100))],
        large=True,
    )
    yield recommend("like a movie", lambda: {"like_movie_id": movie()})
    yield recommend("with another user", lambda: {"with_user_ids": user()})
    yield Work("Recommend, a user in a session", lambda: call("recommend", user(), **session()))
    yield Work("A home page of six rows, for the same", home_page)
    yield Work(
        "RecommendUsers of 1,000",
        lambda: call("recommend_users", movie(), 1000),
        lambda: ["recommend-users", f"id:{movie()}", "-n", "1000"],
        large=True,
    )
    yield Work(
        "SimilarItems", lambda: call("similar_items", movie()), lambda: ["similar", f"id:{movie()}"]
    )
    yield Work("SimilarItems, genre", lambda: call("similar_items", movie(), genres=draw.genre()))
    yield Work(
        "SimilarUsers", lambda: call("similar_users", user()), lambda: ["similar-users", user()]
    )
    yield Work("SimilarUsers, user-cf", lambda: call("similar_users", user(), strategy="user-cf"))
    yield Work("UserFavorite", lambda: call("user_favorite", user()), lambda: ["favorite", user()])
    yield Work(
        "PredictRatings of 10",
        lambda: call("predict_ratings", user(), draw.movies(10)),
        lambda: ["predict", user(), *(f"id:{each}" for each in draw.movies(10))],
    )
    yield Work(
        "SearchMovies",
        lambda: call("search_movies", draw.words()),
        lambda: ["search", draw.words()],
    )
    yield Work("GetMovies of 10", lambda: call("get_movies", draw.movies(10)))
    yield Work("GetUser", lambda: call("get_user", user()), lambda: ["user", user()])
    yield Work("GetModel", lambda: call("get_model"), lambda: ["status"])
    yield Work("GetExperiment", lambda: call("get_experiment"), lambda: ["experiment", "status"])
    yield Work(
        "RecordFeedback",
        lambda: call("record_feedback", writer(), draw.ratings(1)),
        lambda: ["rate", writer(), f"id:{movie()}"],
    )
    for size in (1, 500):  # Four of those fit HTTP/2's first window, which the load ignores.
        yield Work(
            f"RecordEvents of {size:,}",
            lambda size=size: call("record_events", [play() for _ in range(size)]),  # type: ignore[misc]
            lambda: ["record", writer(), "play", f"id:{movie()}"],
            large=size > 1,
        )
    yield Work(
        "UpdateUser",
        lambda: call("update_user", writer(), merge_user_id=f"visitor-{movie()}"),
        lambda: ["update-user", writer(), "--age", "30"],
    )
    yield Work("DeleteUser", lambda: call("delete_user", writer()), lambda: ["delete-user", user()])
    yield Work(
        "UpdateMovies",
        lambda: call("update_movies", [listing()]),
        lambda: ["add-movie", f"new-{movie()}", draw.words()],
    )
