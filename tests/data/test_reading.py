"""Files as people really have them. Every row here is invented."""

import gzip
import io
import zipfile
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from matinee.core.errors import DataError
from matinee.data import files, load, read

NOON = datetime(2021, 3, 25, 12, tzinfo=UTC).timestamp()
MIDNIGHT = NOON - 12 * 3600
RATINGS = "user,movie,rating\nann,1,4\nbob,2,3\n"


@pytest.fixture
def saved(tmp_path):
    def save(content, name="ratings.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def rows(data):
    ratings = data.ratings
    values, times = (np.where(np.isnan(a), None, a) for a in (ratings.values, ratings.times))
    entries = zip(ratings.users, ratings.movies, values, times, strict=True)
    return [(data.users.ids[u], data.movies.ids[m], value, time) for u, m, value, time in entries]


@pytest.mark.parametrize(
    ("text", "value", "time"),
    [
        ('"User-ID";"ISBN";"Book-Rating"\n"7";"01X";"8"\n', 8, None),
        ("user_id:token\titem_id:token\trating:float\ttimestamp:float\n7\t01X\t3\t9\n", 3, 9),
        ("Score | Watched At | Film ID | customer\n-2.5 | 2021-03-25 | 01X | 7", -2.5, MIDNIGHT),
        ("RATING_ID,USER_MD5,MOVIE_ID,RATING,RATING_TIME\n1,7,01X,2,2021-03-25 12:00", 2, NOON),
        ("My export\n\nuser;movie;stars\n7;01X;4,5\n", 4.5, None),
        ("user,movie,rating\n7,01X,4,\n", 4, None),
        ("user,movie,liked\n7,01X,thumbs_down\n", 0, None),
        ("user,movie,rating\n7,01X,\nuser,movie,rating\n", None, None),
        ('user,movie,review\n7, "01X","Long,\nbut good"\n', None, None),
        ("7  01X 3.5\n", 3.5, None),
        ("7,01X\n", None, None),
        (f"7,01X,{NOON:.0f}\n", None, NOON),
        ('{"reviewerID": 7, "asin": "01X", "overall": 5.0, "unixReviewTime": 9}\n', 5, 9),
    ],
)
def test_columns_are_found_by_name_or_position(saved, text, value, time):
    assert rows(load(saved(text))) == [("7", "01X", value, time)]


@pytest.mark.parametrize(
    ("text", "advice", "columns", "value"),
    [
        ("who,what,rating\n7,8,4\n", "user=COLUMN,movie=COLUMN", "user=who,movie=What", 4),
        ("user,movie,score,stars\n7,8,90,4\n", "could each be the rating", "rating=stars", 4),
        ("user,movie,points\n7,8,4\n", "rating=3 if so", "rating=3", 4),
        ("user,movie,mood\n7,8,95\n", "rating=none", "rating=none", None),
        ("x,7,8,y,4\n", "has 5 columns", ",user,movie,,rating", 4),
    ],
)
def test_doubtful_columns_stop_until_they_are_named(saved, text, advice, columns, value):
    with pytest.raises(DataError, match=advice):
        load(saved(text))
    assert rows(load(saved(text), columns=columns)) == [("7", "8", value, None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("B00000000A,A1B2C3D4E5F6G,5.0,1400000000\n", "looks like movies"),
        (",0,1,2\n0,7,8,4\n", "header that pandas writes"),
        ("1,2,4,5\n1,3,3,5\n", "decimals of the ratings"),
        ("Const,Your Rating,Date Rated\ntt0000001,8,2020-01-01\n", "found no user column"),
        ("user,movie\n1.23457E+19,1\n", "rounded by a spreadsheet"),
        ('user,movie,note\n1,1,"a\n1,2,b\n1,3,"c"\n', "line 2: a quote is left open"),
        ('user,movie,note\n1,1,"a\nb"\n1,,c\n', "line 4: movie is missing"),
        ("user,movie,date\n1,1,01/02/2021\n", "line 2: .* --dates day-first"),
        ("user,movie,date\n1,1,13/02/2021\n1,2,02/13/2021\n", "--dates day-first"),
        ("user,movie,date\n1,1,Mar 25\n", "is not a time"),
        ("user,movie,date\n1,1,2021-13-02 3:00 PM\n", "is not a time"),
    ],
)
def test_what_could_be_misread_is_refused(saved, text, cause):
    with pytest.raises(DataError, match=cause):
        load(saved(text))


@pytest.mark.parametrize(
    "written",
    [
        f"{NOON:.0f}",
        f"{NOON * 1000:.0f}",
        "2021-03-25T14:00:00+02:00",
        "25/03/2021 12:00",
        "3/25/21 12:00 PM",
        "25.03.2021 12:00:00",
        "2021/3/25 12:00",
        "25 Mar 2021 12:00",
        '"March 25, 2021 12:00"',
        "25-Mar-21 12:00",
        "Thu Mar 25 12:00:00 2021",
        "20210325120000",
        "44280.5",
    ],
)
def test_times(saved, written):
    assert load(saved(f"user,movie,time\n1,1,{written}\n")).ratings.times.tolist() == [NOON]


@pytest.mark.parametrize(("order", "month"), [("day-first", 2), ("month-first", 1)])
def test_the_order_of_dates_can_be_given(saved, order, month):
    times = load(saved("user,movie,date\n1,1,01/02/2021\n"), dates=order).ratings.times
    assert datetime.fromtimestamp(times[0], UTC).month == month


@pytest.mark.parametrize(
    ("written", "values"), [("-1 1 9", [None, 1, 9]), ("-9 2 99", [-9, 2]), ("-1 0 1", [-1, 0, 1])]
)
def test_a_mark_off_the_scale_is_not_a_rating(saved, written, values):
    text = "".join(f"1,{movie},{value}\n" for movie, value in enumerate(written.split()))
    assert [value for _, _, value, _ in rows(load(saved(text)))] == values


def test_stray_quotes_and_odd_spaces_in_titles(saved):
    movies = saved('1::"Great" Ame\u0301lie::War\n2::"Wild\xa0One::War\n', "movies.dat")
    assert load(saved(RATINGS), movies=movies).movies.titles == ['"Great" Amélie', '"Wild One']


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        *(
            (title, "utf-8")
            for title in ("Cité", "Häxan", "8½", "Señor", "À nous", "Tōkyō", "活着")
        ),
        ("Amélie", "cp1252"),
        ("Les Misérables", "cp1252"),
        ("霸王别姬", "gbk"),
        ("Amélie", "utf-16"),
    ],
)
def test_one_title_is_enough_to_tell_the_encoding(saved, title, encoding):
    movies = saved(f"movieId,title,genres\n1,{title},Drama\n".encode(encoding), "movies.csv")
    assert load(saved(RATINGS), movies=movies).movies.titles[0] == title


@pytest.mark.parametrize(
    "text",
    [
        (
            "item_id:token\tmovie_title:token_seq\trelease_year:token\tclass:token_seq\n"
            "1\tNone\t1999\tWar Drama\n"
        ),
        'anime_id,name,genre,rating,year\n1,None,"War, Drama",8.1,1999\n',
        "id,title,release_date,genres\n1,None,1999-05-01,\"[{'name': 'War'}, {'name': 'Drama'}]\"",
        '{"id": 1, "title": "None", "year": 1999, "genres": ["War", "Drama"]}',
        "1|None|1999|War/Drama\n1|None|1999|War/Drama\n",
    ],
)
def test_movie_tables(saved, text):
    movies = load(saved(RATINGS), movies=saved(text, "movies.txt")).movies
    assert (movies.titles, movies.years[0]) == (["None", "2"], 1999)
    assert movies.genres[0] == ["War", "Drama"]


def test_a_joined_export_describes_its_own_movies(saved):
    movies = load(saved("user,movie_id,title,genre\n1,5,Fog,War\n2,5,Fog,War\n")).movies
    assert (movies.ids, movies.titles, movies.genres) == (["5"], ["Fog"], [["War"]])


def test_a_movie_table_may_have_its_columns_named(saved):
    movies = saved("key,label\n1,Fog\n", "movies.csv")
    data = load(saved(RATINGS), movies=movies, columns="movies.id=key,title=label")
    assert data.movies.titles == ["Fog", "2"]


def test_only_a_side_file_that_was_not_asked_for_may_be_left_out(saved):
    users, ratings = saved("ann::177\nbob::288\n", "users.dat"), saved(RATINGS)
    assert read(ratings.parent).notices[0].startswith(f"Left out {users}")
    with pytest.raises(DataError, match=r"--columns users\.id=1"):
        load(ratings, users=users)


def test_the_summary_accounts_for_every_column_and_row(saved):
    file = saved("user,movie,rating,mood\na,1,2,x\na,1,5,x\nb,2,3,x\nc,3,bad,x\nd,4\n")
    reading = read(file, movies=saved("id,title\n1,Fog\n", "movies.csv"), skip_bad_rows=True)
    assert rows(reading.dataset) == [("a", "1", 5, None), ("b", "2", 3, None)]
    assert reading.dataset.users.ids == ["a", "b"]
    assert (reading.repeats, reading.unlisted_movies, reading.skipped_rows) == (1, 1, 2)
    assert reading.summary()[:2] == [
        f"{file}: user = 'user', movie = 'movie', rating = 'rating' (1 to 5)",
        "  not used: 'mood'",
    ]


def test_typed_columns_are_read_as_they_would_be_written(saved):
    frame = pd.DataFrame(
        {"user": [7.0], "movie": [2**63 + 1], "time": [pd.Timestamp("2021-03-25 12:00")]}
    )
    expected = [("7", str(2**63 + 1), None, NOON)]
    assert rows(load(frame)) == rows(load(saved(frame.to_parquet()))) == expected
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        pd.DataFrame({"About": ["Our ratings"]}).to_excel(writer, sheet_name="Notes")
        frame.astype({"movie": str}).to_excel(writer, sheet_name="Data", startrow=2, index=False)
    assert rows(load(saved(book.getvalue()))) == expected


def test_gzip_has_a_limit(saved, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(DataError, match="unpacks to more than"):
        load(saved(gzip.compress(RATINGS.encode())))


@pytest.mark.parametrize(
    "text",
    [
        " user | movie\n------+------\n    7 | 8\n(1 row)\n",
        "user,movie\n----,-----\n7,8\n\n(1 rows affected)\n",
        "\ufeffuser,movie\n7,8\n\ufeffuser,movie\n",
        '"user" "movie"\n"1" 7 8\n',
        "user,movie,time\n7,8,0000-00-00 00:00:00\n",
        '{"user": {"$oid": "7"}, "movie": {"$numberLong": "8"}}\n',
        '{"user": {"id": 7, "name": "Ann"}, "movie": {"id": 8, "title": "Fog"}}\n',
    ],
)
def test_what_a_database_adds_is_not_data(saved, text):
    assert rows(load(saved(text))) == [("7", "8", None, None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"user": 7, "movie": [8, 9]}\n', "line 1: movie .* is a list"),
        ("user,movie,verdict\n7,8,up\n7,9,Down\n", "rating=3 if so"),
    ],
)
def test_lists_and_unnamed_thumbs_are_not_taken_for_views(saved, text, cause):
    with pytest.raises(DataError, match=cause):
        load(saved(text))


@pytest.mark.parametrize("zone", ["GMT+0100", "GMT+0100 (Central European Time)", "UTC+01:00"])
def test_an_offset_from_gmt_keeps_its_sign(saved, zone):
    file = saved(f"user,movie,time\n1,1,Thu Mar 25 2021 13:00:00 {zone}\n")
    assert load(file).ratings.times.tolist() == [NOON]


def test_a_movie_has_the_genres_of_all_its_rows(saved):
    file = saved("id,title,genre\n1,Fog,War\n2,\\N,N/A\n1,Fog,Drama\n", "movies.csv")
    movies = load(saved(RATINGS), movies=file).movies
    assert (movies.titles, movies.genres) == (["Fog", "2"], [["War", "Drama"], []])


@pytest.mark.parametrize(("date", "year"), [("41995", 0), ("1200000000", 0), ("19950325", 1995)])
def test_a_year_is_not_cut_out_of_a_longer_number(saved, date, year):
    file = saved(f"id,title,released\n1,Fog,{date}\n", "movies.csv")
    assert load(saved(RATINGS), movies=file).movies.years[0] == year


def test_ages_in_words(saved):
    file = saved("id,age\nann,Under 18\nbob,Unknown\n", "users.csv")
    assert load(saved(RATINGS), users=file).users.ages.tolist() == [1, 0]


def test_a_sheet_may_have_a_title_and_no_header(saved):
    book = io.BytesIO()
    pd.DataFrame([["Ours", None, None], [7, 8, 4]]).to_excel(book, header=False, index=False)
    assert rows(load(saved(book.getvalue()))) == [("7", "8", 4, None)]


def test_categories_are_read_as_their_values():
    frame = pd.DataFrame({"user": [7.0], "movie": ["08"], "rating": [None]}).astype("category")
    assert rows(load(frame)) == [("7", "08", None, None)]


@pytest.mark.parametrize(
    ("text", "cause", "first"),
    [
        ("0,1,2\n7,8,4\n", "line 1: may be the header that pandas writes", ("0", "1", 2, None)),
        ("\nOur top 100\n7 8 4\n", "line 2: may be a title", ("Our", "top", 100, None)),
    ],
)
def test_a_doubtful_first_row_is_data_only_if_the_columns_are_given(saved, text, cause, first):
    with pytest.raises(DataError, match=cause):
        load(saved(text))
    reading = read(saved(text), columns="user,movie,rating")
    assert rows(reading.dataset) == [first, ("7", "8", 4, None)]
    assert cause in "".join(reading.summary())


def test_a_frame_has_no_header_among_its_rows():
    assert rows(load(pd.DataFrame([[0, 1, 2]]))) == [("0", "1", 2, None)]


@pytest.mark.parametrize(
    ("text", "titles", "years"),
    [
        ("1,1917,War|Drama\n2,2012,Action\n3,Fog,War\n", ["1917", "2012", "Fog"], [0, 0, 0]),
        ("1,1917,War\n2,2012,Sci-Fi\n", ["1917", "2012"], [0, 0]),
        ("1,1917,2019,War\n2,2012,2009,Action\n", ["1917", "2012"], [2019, 2009]),
        (
            "1,2003,War Horse\n2,2004,Fog\n3,NULL,War\n",
            ["War Horse", "Fog", "War"],
            [2003, 2004, 0],
        ),
    ],
)
def test_titles_that_are_years_are_told_from_years(saved, text, titles, years):
    movies = load(saved(RATINGS), movies=saved(text, "movies.csv")).movies
    assert (movies.titles, movies.years.tolist()) == (titles, years)


def test_a_column_of_either_titles_or_years_is_refused(saved):
    file = saved("1,1917,Krieg\n2,2012,Abenteuer\n3,Nebel,Krieg\n", "movies.csv")
    with pytest.raises(DataError, match="column 2 may hold titles or years"):
        load(saved(RATINGS), movies=file)


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    ("written", "title"),
    [
        ('"Crocodile" Dundee', '"Crocodile" Dundee'),
        ('"Fog": Rain', '"Fog": Rain'),
        ('"Fog" and "Rain"', '"Fog" and "Rain"'),
        ('"Fog, Rain" Again', '"Fog, Rain" Again'),
        ('"The "Best" Fog"', 'The "Best" Fog'),
        ('"Fog,""Rain"" Again"', 'Fog,"Rain" Again'),
        (r'"The \"Best\" Fog"', 'The "Best" Fog'),
    ],
)
def test_quotes_stay_in_a_title_whether_escaped_or_not(saved, separator, written, title):
    text = f'id|title|genres\n1|{written}|War\n2|"Fly, The"|War\n'.replace("|", separator)
    assert load(saved(RATINGS), movies=saved(text, "movies.csv")).movies.titles == [
        title,
        "Fly, The",
    ]


@pytest.mark.parametrize("names", ["genre1,genre2", "Genre,Genre 2"])
def test_genres_may_have_a_column_each(saved, names):
    file = saved(f"id,title,{names},genre_3\n1,Fog,War,Drama,0\n2,Rain,Noir,,1\n", "movies.csv")
    assert load(saved(RATINGS), movies=file).movies.genres == [["War", "Drama"], ["Noir"]]


@pytest.mark.parametrize("kind", ["float64", "Float64", "float64[pyarrow]", "object"])
@pytest.mark.parametrize("large", [2.0**53, 1e19])
def test_a_float_too_large_to_be_exact_spoils_only_its_row(kind, large):
    frame = pd.DataFrame({"user": [7.0, large, None], "movie": [8.0, 8.0, 8.5]}, dtype=kind)
    with pytest.raises(DataError, match=r"row 2: user .* was rounded"):
        load(frame)
    assert rows(load(frame, skip_bad_rows=True)) == [("7", "8", None, None)]


def test_the_only_table_in_a_zip_is_the_ratings(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("export.csv", RATINGS)
    assert load(tmp_path / "export.zip").users.ids == ["ann", "bob"]
