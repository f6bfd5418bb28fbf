"""A movie table's other columns, and its licence windows."""

import math
from datetime import UTC, datetime

import pandas as pd
import pytest

from matinee.data import DataError, read, read_catalog

RATINGS = pd.DataFrame({"user": ["a", "b"], "movie": ["1", "9"]})


def table(**columns):
    size = len(next(iter(columns.values())))
    ids = [str(n + 1) for n in range(size)]
    return pd.DataFrame({"id": ids, "title": [f"Film {n}" for n in ids], **columns})


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["81 minutes", "130 min", "N/A"], [81, 130, None]),
        (["$1,200,000", "5,000"], [1_200_000, 5000]),
        (["7,5", "8"], [7.5, 8]),
        (["0114709", "1130884"], ["0114709", "1130884"]),
        (["12", "15", "PG", "12A"], ["12", "15", "PG", "12A"]),
        (["12"] * 9 + ["12A"], [12] * 9 + ["12A"]),
        (["18A", "14A"], None),
        (
            ["DE FR", "DE|US", "FR,US", "none"],
            [("DE", "FR"), ("DE", "US"), ("FR", "US"), ("none",)],
        ),
        ([r'[{"name": "Pen\u00e9lope"}]', '[{"code": "DE", "x": null}]'], [("Penélope",), ("DE",)]),
        (["2 Seasons", "90 min"], ["2 Seasons", "90 min"]),
        (["DE,FR", "NA", ""], [("DE", "FR"), ("NA",), None]),
        (["DE FR", "US"], [("DE", "FR"), ("US",)]),
        (["Robert Downey, Jr., Jude Law", "Cher"], [("Robert Downey, Jr.", "Jude Law"), ("Cher",)]),
        (["Lee, Ang|Woo, John", "Cher"], [("Lee, Ang", "Woo, John"), ("Cher",)]),
        (['["Lee, Ang", "Cher"]', "[]"], [("Lee, Ang", "Cher"), None]),
        (["{DE,FR}", "{US}"], [("DE", "FR"), ("US",)]),
        ([["DE"], ["US"]], [("DE",), ("US",)]),
        (["Led by Woody, the toys live happily until a new toy comes."] * 2, None),
        (["https://x.test/w_1,h_2/a.jpg", "https://x.test/b.jpg"], None),
    ],
)
def test_a_column_is_read_as_what_it_holds(cells, values):
    listings, _ = read_catalog(table(extra=cells))
    assert [each.attributes.get("extra") for each in listings] == (values or cells)


def test_the_summary_says_what_each_became_and_columns_corrects_it():
    movies = table(zip=["10115", "80331"], rating=["G", "PG"], tagline=["Run, Lola", "Go"])
    assert (
        "attributes: 'zip' (number), 'rating' (text), 'tagline' (list)"
        in read_catalog(movies)[1][1]
    )
    reading = read(RATINGS, movies=movies, columns="zip=text,tagline=text,movies.rating=none")
    assert reading.dataset.movies[0].attributes == {"zip": "10115", "tagline": "Run, Lola"}
    assert read_catalog(movies, columns="attributes=none,rating=list")[0][0].attributes == {
        "rating": ("G",)
    }
    with pytest.raises(DataError, match="'zipp', which is neither a role nor"):
        read_catalog(movies, columns="zipp=text")
    with pytest.raises(DataError, match=r"row 1: the attribute 'rating': 'G' is not a number"):
        read_catalog(movies, columns="rating=number")


def test_a_row_for_each_country_gives_a_list():
    movies = pd.DataFrame({"id": ["1", "1", "2"], "title": list("AAB"), "in": ["DE", "FR", "US"]})
    assert [each.attributes["in"] for each in read_catalog(movies)[0]] == [("DE", "FR"), ("US",)]


def test_licence_windows():
    movies = table(
        licence_start=["2020-01-31", "", ""],
        available_until=["", "2030-06-01T02:00+02:00", "9999-12-31"],
    )
    start, end, last = (
        datetime(*day, tzinfo=UTC).timestamp()
        for day in ((2020, 1, 31), (2030, 6, 1), (9999, 12, 31))
    )
    windows = [each.window for each in read_catalog(movies)[0]]
    assert windows == [(start, math.inf), (-math.inf, end), (-math.inf, last)]
    in_seconds = read_catalog(table(available_from=[start, last]))[0]
    assert [each.window[0] for each in in_seconds] == [start, last]


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"available_until": ["soon"]}, "'soon' is not a time"),
        ({"available_until": ["2030"]}, "'2030' is not a time"),
        ({"available_from": ["2021-01-01"], "available_until": ["2020-01-01"]}, "ends before it"),
        ({"genres": ["|".join(map(str, range(51)))]}, "51 genres, and the limit is 50"),
        ({"cast": ["|".join(map(str, range(1001)))]}, "lists 1,001 values"),
        ({"plot": ["word " * 7000]}, "the limit is 32,768; the largest is 'plot'"),
        ({f"c{n}": ["x"] for n in range(101)}, "101 attributes, and the limit is 100"),
    ],
)
def test_what_a_server_would_refuse_is_refused_in_a_file(columns, cause):
    with pytest.raises(DataError, match=cause):
        read_catalog(table(**columns))


def test_the_summary_names_namesakes_and_movies_that_the_table_lacks():
    movies = pd.DataFrame(
        {"id": ["1", "2", "3"], "title": ["Fog (1980)", "FOG (1980)", "Fog (2005)"]}
    )
    reading = read(RATINGS, movies=movies)
    assert reading.dataset.unlisted == ["9"]
    assert "share a name and year: 2, such as 'Fog (1980)'" in "".join(reading.summary())
    assert "not offered: 1, such as '9'" in "".join(reading.summary())
    assert read(RATINGS).dataset.unlisted is None
