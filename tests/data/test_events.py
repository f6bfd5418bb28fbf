"""Play logs: kinds of event, progress, amounts, scales and parts. Every row here is invented."""

import time
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from matinee.core.errors import DataError
from matinee.core.events import as_events
from matinee.core.scale import Scale
from matinee.data import events as reader
from matinee.data import formats, load, read
from matinee.data.simulator import invented_movies, play_log, simulate


@pytest.fixture
def saved(tmp_path):
    def save(text, name="log.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def held(data):
    """Each user's events, as text."""
    return {
        user: [
            f"{movie} {kind.name.lower()} {value:.4g}".removesuffix(" nan")
            for movie, kind, value, _ in as_events(data.events.of(row), data.movies.ids)
        ]
        for row, user in enumerate(data.users.ids)
    }


def ratings_file(saved, values):
    return saved("user,movie,rating\n" + "".join(f"u,m{n},{v}\n" for n, v in enumerate(values)))


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("event_type\n1,watch\n2,Thumbs-Down\n3,click", {}, "1 play, 2 dislike, 3 click"),
        ("action\n1,impression\n2,add_to_watchlist", {}, "2 save"),
        ("type\n1,TV\n2,Movie", {}, "1 play, 2 play"),
        ("event\n1,view\n2,share", {"event_kinds": "view=click,SHARE=ignore"}, "1 click"),
        ("event\n1,7\n2,8", {"event_kinds": {"7": "like", "8": "play"}}, "1 like, 2 play"),
        ("event,rating\n1,play,2\n2,click,0\n3,rate,5", {}, "1 rate 2, 2 click, 3 rate 5"),
        ("progress\n1,0.25\n2,1\n3,", {}, "1 play 0.25, 2 play 1, 3 play"),
        ("percent_watched\n1,25\n2,0.5\n3,101", {}, "1 play 0.25, 2 play 0.005, 3 play 1"),
        ("watched_pct\n1,0.25\n2,1", {}, "1 play 0.25, 2 play 1"),
        ("completion\n1,1%\n2,0.5 %", {}, "1 play 0.01, 2 play 0.005"),
        ("watch_time,duration\n1,30,120\n2,200,100\n3,0,", {}, "1 play 0.25, 2 play 1, 3 play 0"),
        ("secondsWatched,Runtime (min)\n1,1800,120", {}, "1 play 0.25"),
        ("time_watched,duration\n1,0:30:00,2:00:00", {}, "1 play 0.25"),
        ('play_count,runtime\n1,3,120\n2,"1,200",90', {}, "1 amount 3, 2 amount 1200"),
        ("hours\n1,0.5\n2,0", {}, "1 amount 0.5, 2 amount 0"),
        ("weight\n1,13883", {}, "1 amount 1.388e+04"),
        ("how_long\n1,3", {"columns": "amount=how_long"}, "1 amount 3"),
        ("EVENT_TYPE,EVENT_VALUE\n1,watch,0.5\n2,rating,4", {}, "1 play 0.5, 2 rate 4"),
        ("EVENT_TYPE,EVENT_VALUE\n1,watch,50\n2,click,1", {}, "1 play 0.5, 2 click"),
        ("EVENT_TYPE,EVENT_VALUE\n1,watch,5400\n2,like,", {}, "1 amount 5400, 2 like"),
        (
            "EVENT_TYPE,EVENT_VALUE\n1,watch,3\n2,rating,4",
            {"columns": "amount=EVENT_VALUE"},
            "1 amount 3, 2 rate 4",
        ),
        ("EVENT_TYPE,EVENT_VALUE\n1,watch,3", {"columns": "rating=EVENT_VALUE"}, "1 rate 3"),
        ("rating\n1,0\n2,0\n3,7", {"unrated": 0}, "1 play, 2 play, 3 rate 7"),
        ("rating\n1,0\n2,0\n3,7", {"scale": "0,10"}, "1 rate 0, 2 rate 0, 3 rate 7"),
        ("rating\n1,down\n2,down\n3,up", {"scale": (1, 5)}, "1 rate 1, 2 rate 1, 3 rate 5"),
        ("watch_ratio\n1,1.2\n2,3\n3,0.5", {}, "1 play 1, 2 play 1, 3 play 0.5"),
        ("percent\n1,1\n2,1\n3,80", {}, "1 play 0.01, 2 play 0.01, 3 play 0.8"),
        ("completed\n1,true\n2,False", {}, "1 play 1, 2 play 0"),
        ("Duration\n1,0 days 00:01:04", {"columns": "amount=3"}, "1 amount 64"),
        ('hours\n1,"1.234,5"', {}, "1 amount 1234"),
        ("liked\n1,1\n2,1", {"scale": "1,5"}, "1 rate 5, 2 rate 5"),
        ("event,time\n1,like,1\n1,unlike,2", {"event_kinds": "unlike=remove"}, "1 remove"),
        ("rating,time\n1,1,10\n1,,20", {}, "1 rate 1, 1 play"),
        ("rating,time\n1,1,20\n1,5,10", {}, "1 rate 1"),
    ],
)
def test_what_a_row_means(saved, text, options, expected):
    file = saved("user,movie," + text.replace("\n", "\nu,"))
    assert held(load(file, **options)) == {"u": expected.split(", ")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("event\n1,play\n2,view", "not known: 'view'. Pass --event-kinds 'view=KIND'"),
        ("what\n1,play\n2,click", "may hold kinds of event; pass --columns event=3"),
        ("event\n1,play\n2,rate", "line 3: event 'rate' has no rating"),
        ("event,time\n1,play,1\n2,,1", "line 3: event is missing"),
        ("progress\n1,0.5\n2,0.7\n3,55", "line 4: progress '55' is not a progress from 0 to 1;"),
        ("Duration\n1,00:00:04", "may be the time watched; pass --columns amount=3"),
        ("event,rating\n1,rate,5\n1,play,0\n2,rate,1", "for plays, 'rating' is mostly 0"),
        ("progress,liked\n1,1,false\n2,1,false\n3,1,true", "'liked' is mostly 0"),
        ("progress\n1,0.2\n2,0.3\n3,0.4\n4,1.5\n5,2", "many of its values are above 1"),
        ("plays\n1,3\n2,-1", "line 3: amount '-1' is not a number from 0 up"),
        ("plays\n1,3\n2,many", "line 3: amount 'many' is not a number"),
        ("watch_time,duration\n1,3600,100", "seem to have different units"),
        ("EVENT_TYPE,EVENT_VALUE\n1,watch,4\n2,watch,2", "may hold ratings, amounts or perc"),
        ("rating\n1,0\n2,0\n3,7\n4,\n5,\n6,", "mostly 0; pass --unrated 0 .* or --scale 0,7"),
        ("rating,time\n1,5,1\n2,5,4102444800", "line 3: time '4102444800' is in the future"),
        ("rating,time\n1,5,2020-01-01\n2,5,2100-01-01", "line 3: time .* is in the future"),
    ],
)
def test_what_cannot_be_told_stops_the_build(saved, text, cause):
    with pytest.raises(DataError, match=cause):
        load(saved("user,movie," + text.replace("\n", "\nu,")))


def test_an_unknown_kind_cannot_be_skipped(saved):
    with pytest.raises(DataError, match="not known"):
        load(saved("user,movie,event\nu,1,play\nu,2,share"), skip_bad_rows=True)


@pytest.mark.parametrize("option", [{"scale": "5"}, {"scale": "5,1"}, {"event_kinds": "a=b"}])
def test_a_wrong_option_is_named(saved, option):
    with pytest.raises(DataError, match=f"--{next(iter(option)).replace('_', '-')}"):
        load(saved("user,movie\nu,1"), **option)


def test_the_summary_says_what_each_kind_was_taken_for(saved):
    text = "user,movie,event,progress\na,1,watch,0.5\na,2,watch,1\na,2,thumb_down,\nb,3,shown,"
    reading = read(saved(text))
    assert reading.summary()[2:5] == [
        "  2 'watch', each read as a play, liked more the further it got",
        "  1 'thumb_down', each read as a dislike",
        "  1 'shown', each read as shown only, which says nothing of taste",
    ]
    assert (reading.dataset.users.ids, reading.dataset.movies.ids) == (["a"], ["1", "2", "3"])


@pytest.mark.parametrize(
    ("usual", "stray"),
    [(range(1, 6), 55), (range(1, 6), 7), (range(1, 6), -999), (range(11), 11), ([0, 1, 1], 4)],
)
def test_a_stray_value_is_a_bad_row_and_never_the_scale(saved, usual, stray):
    file = ratings_file(saved, [*usual] * 40 + [stray])
    with pytest.raises(DataError, match=f"line {40 * len(usual) + 2}: rating '{stray}' is off"):
        load(file)
    assert load(file, skip_bad_rows=True).scale == Scale(min(usual), max(usual))


def test_a_skipped_stray_replaces_no_rating(saved):
    file = ratings_file(saved, [*range(1, 6)] * 10)
    file.write_text(file.read_text() + "u,m0,55\n")
    assert "m0 rate 1" in held(load(file, skip_bad_rows=True))["u"]


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([4, 20, 15, 18], (1, 20)),
        ([12, 50, 40], (1, 50)),
        ([0, *range(1, 11)] + [8] * 999, (0, 10)),
    ],
)
def test_the_highest_rating_is_a_like_and_the_summary_gives_the_scale(saved, values, scale):
    reading = read(ratings_file(saved, values))
    assert reading.dataset.scale == scale
    assert reading.dataset.ratings.stars.max() == 5
    assert f"({scale[0]} to {scale[1]})" in reading.summary()[0]


def test_counts_are_not_taken_for_ratings(saved):
    with pytest.raises(DataError, match="as counts are; pass --columns amount="):
        load(ratings_file(saved, np.random.default_rng(0).geometric(0.1, 500)))


def test_a_date_with_no_zone_may_be_hours_ahead(saved):
    ahead = datetime.now(UTC) + timedelta(hours=9)
    data = load(saved(f"user,movie,Start Time\nu,1,{ahead:%Y-%m-%d %H:%M}"))
    assert time.time() - 60 < data.ratings.times[0] <= time.time()
    with pytest.raises(DataError, match="in the future"):
        load(saved(f"user,movie,Start Time\nu,1,{ahead:%Y-%m-%dT%H:%MZ}"))


def test_the_netflix_prizes_layout_is_named(saved):
    with pytest.raises(DataError, match="Netflix") as stop:
        load(saved("1:\n101,3,2005-09-06\n102,5,2005-05-13\n2:\n101,4,2005-10-19\n"))
    assert "skip" not in str(stop.value).rpartition(".csv")[2]


@pytest.mark.parametrize(("key", "value"), [("book_id", "7.0"), ("ISBN", "043X")])
def test_the_movie_table_is_joined_by_the_column_that_the_ratings_use(saved, key, value):
    books = saved("isbn,book_id,title,title_year\n043X,7,Fog,1999\n", "books.csv")
    movies = load(saved(f"user,{key}\n1.0,{value}\n"), movies=books).movies
    assert (movies.ids, movies.years.tolist()) == ([value.removesuffix(".0")], [1999])


@pytest.fixture(scope="module")
def log():
    return play_log(simulate(invented_movies(40), 30, 300))


def as_spark(log, folder):
    folder.mkdir(parents=True)
    (folder / "_SUCCESS").touch()
    (folder / ".part-00000.crc").write_bytes(b"crc\0")
    for number, uuid in enumerate(["1c9f-4be2", "dead-beef", "77aa-0e0e"]):
        part = log.iloc[number::2] if number < 2 else log.iloc[:0]
        part = part.assign(time=pd.to_datetime(part["time"], unit="s", utc=True))
        part.to_parquet(folder / f"part-0000{number}-{uuid}-c000.snappy.parquet")


def as_warehouse(log, folder):
    folder.mkdir(parents=True)
    for number in range(12):
        log.iloc[number::12].to_csv(folder / f"data_0_{number}_0.csv.gz", index=False)


def as_partitions(log, folder):
    log.to_parquet(folder, partition_cols=["event"], index=False)


@pytest.mark.parametrize("write", [as_spark, as_warehouse, as_partitions])
@pytest.mark.parametrize("inside", ["", "events"])
def test_parts_give_what_one_table_gives(log, tmp_path, monkeypatch, write, inside):
    whole = load(log)
    monkeypatch.setattr(formats, "PIECE", 100)
    monkeypatch.setattr(reader, "MIN_WAITING", 150)
    write(log, tmp_path / "data" / inside)
    (tmp_path / "data/movies.csv").write_text("id,title\n1,Fog\n")
    reading = read(tmp_path / "data")
    assert reading.dataset.movies.titles[0] == "Fog"
    assert {user: sorted(each) for user, each in held(reading.dataset).items()} == {
        user: sorted(each) for user, each in held(whole).items()
    }
    assert f"  {(log['event'] == 'click').sum():,} 'click'" in "".join(reading.summary())


def test_parts_are_read_alike(saved, tmp_path):
    saved("user,movie,progress,date\nu,1,50,25/01/2020\n", "part-0.csv")
    saved("user,movie,progress,date\nu,2,1,01/02/2020\n", "part-1.csv")
    data = load(tmp_path)
    assert held(data) == {"u": ["1 play 0.5", "2 play 0.01"]}
    assert np.diff(data.events.records["time"]) == 7 * 86_400
    saved("user,movie,progress,date\nu,3,x,01/02/2020\n", "part-2.csv")
    with pytest.raises(DataError, match=r"part-2\.csv, line 2: progress 'x'"):
        load(tmp_path)
    assert read(tmp_path, skip_bad_rows=True).skipped_rows == 1
    saved("user,movie,date\nu,3,01/02/2020\n", "part-2.csv")
    with pytest.raises(DataError, match="every part needs the same columns"):
        load(tmp_path)
