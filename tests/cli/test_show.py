"""How responses are printed."""

import json

import pytest

from matinee.cli import show, terminal
from matinee.v1 import recommender_pb2 as pb


def scored(title):
    return pb.ScoredMovie(movie=pb.Movie(movie_id="1", title=title))


@pytest.mark.parametrize(
    "title", ["[REC] (2007)", "[bold]x[/bold] [/]", ":smile:", "霸王别姬", "Very " * 60 + "Long"]
)
def test_a_title_is_printed_as_written(capsys, title):
    show.movies([scored(title)])
    assert title in capsys.readouterr().out


def test_text_cannot_drive_the_terminal(capsys):
    title = "a\x1b[2J\x9b\r\nb\u202e"
    show.movies([scored(title)])
    terminal.line(title)
    terminal.note(title)
    out, err = capsys.readouterr()
    assert (out + err).count(r"a\x1b[2J\x9b\r\nb\u202e") == 3


def test_json_keeps_text_exact_and_escaped(capsys):
    title = "Amélie\x1b\x9b"
    terminal.json(scored(title))
    out = capsys.readouterr().out
    assert out.isascii()
    assert json.loads(out)["movie"]["title"] == title


@pytest.mark.parametrize(
    ("title", "year", "shown"),
    [
        ("Heat", 1995, "Heat (1995)"),
        ("Heat (1995)", 1995, "Heat (1995)"),
        ("Heat", 0, "Heat"),
        ("", 0, "movie 1"),
    ],
)
def test_a_title_shows_its_year_once(title, year, shown):
    assert show.title(pb.Movie(movie_id="1", title=title, year=year)) == shown


def test_a_rating_of_zero_is_not_a_missing_rating(capsys):
    movie = scored("Heat").movie
    events = [
        pb.Event(movie_id=movie.movie_id, kind=pb.EVENT_KIND_RATE, rating=0),
        pb.Event(movie_id=movie.movie_id, kind=pb.EVENT_KIND_PLAY),
    ]
    show.user(pb.GetUserResponse(events=events, movies=[movie]))
    assert [row.split()[-1] for row in capsys.readouterr().out.splitlines()[-2:]] == [
        "0",
        "watched",
    ]


def test_a_model_of_real_ratings_with_no_metrics(capsys):
    show.model(pb.GetModelResponse(data_name="ml-1m", rating_count=1_000_209))
    out = capsys.readouterr().out
    assert "1,000,209" in out
    assert "No quality metrics" in out
    assert "simulated" not in out


def test_metrics_have_a_row_for_each_strategy(capsys):
    shared = {"protocol": "next", "metric": "ndcg", "sample_size": 1200}
    show.quality(
        [
            pb.Figure(strategy="default", value=0.2, low=0.19, high=0.21, **shared),
            pb.Figure(strategy="popular", value=0.05, low=0.05, high=0.05, **shared),
        ]
    )
    header, _, *rows = capsys.readouterr().out.strip().splitlines()
    assert header.split() == ["next", "(1,200", "users)", "NDCG@10"]
    assert [row.split() for row in rows] == [
        ["default", "0.200", "(0.190-0.210)"],
        ["popular", "0.050"],
    ]
