"""A catalogue that changes: by the API, by the clock, by `matinee sync` and by builds."""

import json
import logging
import time
from datetime import UTC, datetime, timedelta

import pandas as pd
import pytest

from matinee.build import api
from matinee.build.apply_log import apply_log
from matinee.build.publish import rebuild
from matinee.cli import main
from matinee.client import Client, InvalidArgumentError, NotFoundError
from matinee.core.errors import BuildError
from matinee.core.movies import Listing
from matinee.core.writes import MovieChanges
from matinee.data import load
from matinee.store.compaction import compact
from servers import Server, connected, swapped
from tables import ids, rated, small_rows
from transports import post

RATINGS = pd.DataFrame(small_rows(), columns=["user", "movie", "rating", "time"])
QUICK = api.Settings(epochs=1)


def table(*numbers, **changes):
    rows = [
        {
            "id": f"m{n}",
            "title": f"Film {n}",
            "genres": "Drama",
            "cast": f"A{n}|B",
            "runtime": 90 + n,
        }
        for n in numbers
    ]
    return pd.DataFrame([row | changes.get(row["id"], {}) for row in rows])


@pytest.fixture
def server(small):
    with Server(small, "--http-port", 0) as server:
        yield server


@pytest.fixture
def client(server):
    with Client(server.target) as client:
        yield client


@pytest.fixture
def cli(server, capsys, tmp_path):
    def run(*args):
        if isinstance(args[1], pd.DataFrame):
            args[1].to_csv(tmp_path / "movies.csv", index=False)
            args = args[0], tmp_path / "movies.csv", *args[2:]
        with pytest.raises(SystemExit) as exited:
            main([*map(str, args), "--target", server.target])
        return exited.value.code, *capsys.readouterr()

    return run


def test_attributes_go_in_and_come_out_through_every_interface(server, client, cli, small):
    given = {"Poster": "=a.jpg", "cast": ["Ann", "Bo"], "runtime": 81}
    client.update_movies({"movie_id": "x", "title": "X", "attributes": given | {"unset": None}})
    assert cli("add-movie", "y", "Y", "--set", "cast=Bo", "--set", "runtime=100")[0] == 0
    short = {"attribute": "RUNTIME", "max": 90}
    for _ in range(2):
        assert {each.name: each.type for each in client.get_model().attributes} == {
            "Poster": "text",
            "cast": "list",
            "runtime": "number",
        }
        for result in (
            *client.recommend("viewer-1", conditions=short, attributes="poster").results,
            *client.similar_items("m1", conditions=short, attributes="poster").results,
            *client.search_movies("x", conditions=short, attributes="poster").results,
            client.user_favorite("viewer-1", conditions=short, attributes="poster").result,
        ):
            assert dict(result.movie.attributes) == {"poster": "=a.jpg"}
        assert not client.search_movies("x").results[0].movie.HasField("attributes")
        assert client.get_movies(["x", "y"], conditions=short).unknown_movie_ids == ["y"]
        assert (
            post(server, "GetMovies", {"movie_ids": ["x"]}).json["movies"][0]["attributes"] == given
        )
        wanted = {"conditions": [{"attribute": "cast", "any_of": ["bo"], "none_of": ["Ann"]}]}
        [result] = post(server, "Recommend", {"filter": wanted}).json["results"]
        assert result["movie"]["movie_id"] == "y"
        rebuild(small)
        swapped(client, small)
    _, out, _ = cli("recommend", "viewer-1", "--where", "runtime<100", "--show", "cast")
    assert "Ann, Bo" in out
    assert len(out.splitlines()) == 3
    assert "runtime: 81" in cli("movies", "id:x")[1]
    assert cli("recommend", "viewer-1", "--where", "cast=")[0] == 2


def test_wrong_details_are_refused(client):
    known = {"runtime": 90, "countries": ["DE"], "certificate": "PG"}
    client.update_movies({"movie_id": "m1", "title": "One", "attributes": known})
    for attributes, cause in (
        ({"runtime": "95 min"}, "must be a number"),
        ({"certificate": 12}, "must be text"),
        ({"countries": "DE|FR"}, "must be a list"),
        ({"adult": True}, "'adult' is not text, a number or a list of text"),
        ({"ids": [1, 2]}, "'ids' is not text"),
        ({"a": 1, "A": 2}, "given twice"),
        ({"Year": 1999}, "a field of its own"),
        ({"a": float("inf")}, "not a finite number"),
        ({"plot": "x" * 40_000}, "the limit is 32,768"),
        ({f"a{n}": 1 for n in range(98)}, "the limit is 100"),
    ):
        with pytest.raises(InvalidArgumentError, match=cause):
            client.update_movies({"movie_id": "x", "title": "X", "attributes": attributes})
    with pytest.raises(InvalidArgumentError, match="unknown attribute 'poster'"):
        client.recommend(attributes="poster")
    with pytest.raises(InvalidArgumentError, match="empty any_of"):
        client.recommend(conditions={"attribute": "movie_id", "any_of": [], "none_of": ["m1"]})


def test_windows_open_and_close_by_the_clock(client):
    def offered():
        return {"m1", "m2"} & set(ids(client.recommend(count=99)))

    moment = datetime.now(UTC) + timedelta(seconds=1.5)
    client.update_movies(
        [
            {"movie_id": "m1", "title": "Leaving", "available_until_time": moment},
            {"movie_id": "m2", "title": "Coming", "available_from_time": moment},
        ]
    )
    assert offered() == {"m1"}
    time.sleep((moment - datetime.now(UTC)).total_seconds() + 0.001)
    assert offered() == {"m2"}
    assert not client.search_movies("Leaving").results
    assert len(client.list_movies(99).movies) == 12
    with pytest.raises(NotFoundError, match="outside its licence window"):
        client.similar_items("m1")


def test_sync_makes_the_catalogue_equal_to_the_file(client, cli):
    def differences(movies, *options):
        code, out, _ = cli("sync", movies, "--json", *options)
        assert code == 0
        return [json.loads(out)[kind] for kind in ("added", "changed", "withdrawn")]

    first = table(*range(12), m3={"available_until": "2001-02-03 04:05:06.789"})
    assert len(differences(first)[1]) == 12
    assert differences(first) == [[], [], []]
    second = table(*range(1, 13), m5={"runtime": 7})
    assert "runtime" in cli("sync", second, "--dry-run")[1]
    for options in (["--dry-run"], []):
        assert differences(second, *options) == [["m12"], ["m3", "m5"], ["m0"]]
    assert set(ids(client.recommend(count=99))) == set(second["id"])

    code, _, err = cli("sync", table(1, 2))
    assert (code, "lacks 10 of the catalogue's 12" in err) == (1, True)
    assert client.get_model().movie_count == 12
    assert len(differences(table(1, 2), "--force")[2]) == 10
    assert differences(table(1, 2, 3)) == [["m3"], [], []]


@pytest.mark.slow
def test_a_listing_in_pages_starts_again_with_a_new_version(client, small):
    first = client.list_movies(5)
    rest = client.list_movies(99, page_token=first.next_page_token)
    assert len({each.movie_id for each in (*first.movies, *rest.movies)}) == 12
    assert not rest.next_page_token
    rebuild(small)
    swapped(client, small)
    assert client.list_movies(5, page_token=first.next_page_token).movies == first.movies


@pytest.mark.slow
def test_a_movie_that_the_table_lacks_is_learned_from_but_not_offered(small, caplog):
    edits = [Listing("m0"), Listing("m1", "Edited"), Listing("extra", "Extra")]
    small.any_log().append([MovieChanges(edits, ["m2"])])
    with pytest.raises(BuildError, match="movies in the catalogue would shrink"):
        api.build(RATINGS, small.root, movies=table(1, 2, 3), settings=QUICK)
    with caplog.at_level(logging.WARNING):
        version = api.build(RATINGS, small.root, movies=table(*range(1, 12)), settings=QUICK)
    assert "1 added ('extra'); 1 changed ('m1'); 1 withdrawn ('m2')" in caplog.text
    assert len(version.model.dataset.ratings) == len(RATINGS)
    rebuild(small)
    with connected(small) as client:
        assert "m0" not in ids(client.recommend(count=99, exclude_genres="Drama"))
        with pytest.raises(InvalidArgumentError, match="needs a title"):
            client.update_movies("m0")
        client.update_movies({"movie_id": "m0", "title": "Back"})
        assert "m0" in ids(client.recommend(count=99))


def test_a_later_table_takes_the_place_of_a_sync_before_and_after_compaction(small):
    log = small.any_log()
    log.append(
        [
            MovieChanges([Listing("m1", "By hand")], []),
            MovieChanges([Listing("m1", "Old"), Listing("gone", "Gone")], ["m2"], synced=True),
            MovieChanges([], ["m3"]),
            rated("viewer-1", "gone", 5, 9),
            rated("viewer-1", "forgotten", 5, 9),
        ]
    )
    for _ in range(2):
        dataset, checkpoint = apply_log(load(RATINGS, movies=table(*range(12))), log)
        assert dataset.movies[1].title == "Film 1"
        assert (dataset.withdrawn, dataset.unlisted) == (["m3", "gone"], ["forgotten"])
        assert len(dataset.ratings) == len(RATINGS) + 2
        compact(log, checkpoint)
