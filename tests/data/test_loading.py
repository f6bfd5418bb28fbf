import zipfile

import numpy as np
import pytest

from matinee.core.errors import DataError
from matinee.core.scale import Scale
from matinee.data import load
from matinee.data.files import MAX_UNPACKED_BYTES

HEADER = "userId,movieId,rating,timestamp\n"
RATINGS = "2::20::3::900\n1::20::4::700\n1::10::5::600\n"
COMEDY_ROMANCE = "0|0|0|0|0|1|0|0|0|0|0|0|0|0|1|0|0|0|0"
UNKNOWN_GENRE = "1" + "|0" * 18
LAYOUTS = {
    "100k": {
        "u.data": RATINGS.replace("::", "\t"),
        "u.item": f"20|Amélie (2001)|||url|{COMEDY_ROMANCE}\n10|Fly, The|||url|{UNKNOWN_GENRE}\n",
        "u.user": "1|25|F|writer|02139\n2|56|M|farmer|70011\n",
    },
    "1m": {
        "ratings.dat": RATINGS,
        "movies.dat": "20::Amélie (2001)::Comedy|Romance\n10::Fly, The::\n",
        "users.dat": "1::F::25::20::02139\n2::M::56::8::70011\n",
    },
    "csv": {
        "ratings.csv": HEADER + RATINGS.replace("::", ","),
        "movies.csv": "movieId,title,genres\n20,Amélie (2001),Comedy|Romance\n"
        '10,"Fly, The",(no genres listed)\n',
        "users.csv": "userId,gender,age,occupation\n1,F,25,writer\n2,M,56,farmer\n",
    },
}


def write(folder, files, encoding="utf-8", newline="\n"):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text, encoding=encoding, newline=newline)
    return folder


def rows(data):
    ratings = data.ratings
    entries = zip(ratings.users, ratings.movies, ratings.values, ratings.times, strict=True)
    return [(data.users.ids[u], data.movies.ids[m], value, time) for u, m, value, time in entries]


def assert_is_sample(data):
    assert data.movies.ids == ["20", "10"]
    assert data.movies.titles == ["Amélie (2001)", "Fly, The"]
    assert data.movies.years.tolist() == [2001, 0]
    assert data.movies.genres == [["Comedy", "Romance"], []]
    assert data.users.genders == ["F", "M"]
    assert data.users.ages.tolist() == [25, 56]
    assert data.users.occupations == ["writer", "farmer"]
    assert rows(data) == [("1", "10", 5, 600), ("1", "20", 4, 700), ("2", "20", 3, 900)]
    assert data.scale == Scale(1, 5)
    assert not data.simulated


def refusal(source, **files):
    with pytest.raises(DataError) as caught:
        load(source, **files)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("encoding", "newline"),
    [("utf-8", "\n"), ("latin-1", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")],
)
def test_every_layout_gives_the_same_dataset(tmp_path, layout, encoding, newline):
    assert_is_sample(load(write(tmp_path, LAYOUTS[layout], encoding, newline)))


def test_data_may_be_one_folder_deeper(tmp_path):
    write(tmp_path / "inner", LAYOUTS["1m"])
    assert load(str(tmp_path)).name == "inner"


@pytest.mark.parametrize("prefix", ["", "inner/"])
def test_a_zip_is_read_without_unpacking(tmp_path, prefix):
    with zipfile.ZipFile(tmp_path / "set.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in LAYOUTS["1m"].items():
            archive.writestr(prefix + name, text)
    assert_is_sample(load(tmp_path / "set.zip"))
    assert [file.name for file in tmp_path.iterdir()] == ["set.zip"]


def test_a_ratings_file_takes_side_files_of_any_layout(tmp_path):
    write(tmp_path, LAYOUTS["100k"] | LAYOUTS["csv"] | {"split.base": RATINGS})
    movies, users = tmp_path / "movies.csv", tmp_path / "u.user"
    assert_is_sample(load(tmp_path / "split.base", movies=movies, users=users))


def test_ids_and_titles_stay_as_written(tmp_path):
    long = "12345678901234567890"
    files = {
        "ratings.dat": f"007::7::1::1\n7::007::2::2\nNA::{long}::3::3\n",
        "movies.dat": f'7::NA::\n007::"None" of Us::\n{long}::1917::War\n',
    }
    data = load(write(tmp_path, files))
    assert rows(data) == [("007", "7", 1, 1), ("7", "007", 2, 2), ("NA", long, 3, 3)]
    assert data.movies.titles == ["NA", '"None" of Us', "1917"]


@pytest.mark.parametrize(
    ("title", "year"),
    [("Fog (1984) (1956)", 1956), ("Fog (1995) (V)", 1995), ("Fog (2006-2007)", 2006), ("1917", 0)],
)
def test_the_year_comes_from_the_title(tmp_path, title, year):
    data = load(write(tmp_path, {"ratings.dat": RATINGS, "movies.dat": f"20::{title}::\n"}))
    assert data.movies.years[0] == year


def test_unlisted_and_unrated_movies_and_users_are_kept(tmp_path):
    files = {"movies.dat": "5::Fog::\n10::Rain::\n", "users.dat": "1::F::25::0::1\n9::M::1::0::1"}
    data = load(write(tmp_path, {"ratings.dat": RATINGS} | files))
    assert data.movies.titles == ["Fog", "Rain", "20"]
    assert data.users.ids == ["1", "9", "2"]
    assert data.users.ages.tolist() == [25, 1, 0]
    assert data.ratings.lengths.tolist() == [2, 0, 1]


def test_file_order_breaks_ties_and_the_latest_repeat_wins(tmp_path):
    data = load(write(tmp_path, {"ratings.dat": "1::a::5::9\n1::c::2::3\n1::b::3::3\n1::a::1::1"}))
    assert rows(data) == [("1", "c", 2, 3), ("1", "b", 3, 3), ("1", "a", 5, 9)]


@pytest.mark.parametrize(
    "text",
    [
        "Timestamp,note,rating,movieid,USERID\n900,hm,3.5,20,2\n",
        "userId;movieId;rating;timestamp\n2;20;3.5E+00;900",
        f'\n{HEADER}\n , \n"2", 20 ,3.5,900\n,,,\n',
    ],
)
def test_csv_as_a_spreadsheet_saves_it(tmp_path, text):
    assert rows(load(write(tmp_path, {"ratings.csv": text}))) == [("2", "20", 3.5, 900)]


@pytest.mark.parametrize(
    ("name", "text", "fault"),
    [
        ("ratings.dat", "", ": is empty"),
        ("ratings.dat", HEADER, ": has a header but no rows"),
        ("ratings.dat", "who,what\n1,2\n", ": found no user or movie column among 'who', 'what'"),
        ("ratings.dat", HEADER + "1,10,4,5,900\n", ", line 2: expected 4 fields, but found 5"),
        ("ratings.dat", RATINGS + "\n1::10::900\n", ", line 5: expected 4 fields, but found 3"),
        ("ratings.dat", RATINGS + "\n \n1::10::ok::9", ", line 6: rating 'ok' is not a number"),
        ("ratings.dat", RATINGS + "::10::4::9\n", ", line 4: user is missing"),
        ("ratings.dat", RATINGS + "1\0::10::4::9\n", ", line 4: user '1\\x00' has a control"),
        ("ratings.dat", RATINGS + "1::10::4::today", ", line 4: time 'today' is not a time"),
        ("movies.dat", "10::Fog::\n10::Rain::\n", ", line 2: movies.id '10' is listed twice"),
        ("movies.dat", "010::Fog::\n", ": none of its ids, such as '010', is in the ratings"),
        ("movies.dat", 'movieId,title,genres\n10,Fog,"War\n20,Rain,War\n', ", line 2: a quote"),
        ("movies.dat", "10|Fog|||url|0|2" + "|0" * 17, ", line 1: Action '2' is not 0 or 1"),
        ("users.dat", "id,age\n1,old\n", ", line 2: age 'old' is not a number"),
    ],
)
def test_a_fault_names_its_file_line_and_cause(tmp_path, name, text, fault):
    write(tmp_path, {"ratings.dat": RATINGS} | {name: text})
    assert refusal(tmp_path).startswith(f"{tmp_path / name}{fault}")


def test_a_source_must_hold_exactly_one_data_set(tmp_path):
    assert "is not a file, a folder or a data set" in refusal(tmp_path / "absent")
    assert "found no file named like ratings.csv" in refusal(tmp_path)
    write(tmp_path / "one", LAYOUTS["1m"])
    write(tmp_path / "other", LAYOUTS["csv"])
    assert "holds several data sets" in refusal(tmp_path)


def test_a_missing_side_file_is_named(tmp_path):
    message = refusal(write(tmp_path, LAYOUTS["1m"]), movies=tmp_path / "absent.dat")
    assert message.startswith(f"{tmp_path / 'absent.dat'}: cannot be read")


@pytest.mark.parametrize(("good", "bad"), [(b"::900", b"::901"), (b"PK\x05\x06", b"????")])
def test_a_damaged_zip_is_refused(tmp_path, good, bad):
    file = tmp_path / "set.zip"
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("ratings.dat", RATINGS)
    file.write_bytes(file.read_bytes().replace(good, bad))
    assert "cannot be read" in refusal(file)


def test_an_oversized_zip_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as archive:
        archive.writestr("ratings.dat", RATINGS)
        archive.getinfo("ratings.dat").file_size = MAX_UNPACKED_BYTES + 1
    assert "unpacks to more than 2 GiB" in refusal(tmp_path / "set.zip")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sizes", "scale"),
    [
        ("ml-100k", (100_000, 943, 1_682), Scale(1, 5)),
        ("ml-1m", (1_000_209, 6_040, 3_883), Scale(1, 5)),
        ("ml-latest-small", (100_836, 610, 9_742), Scale(0.5, 5)),
    ],
)
def test_movielens_has_its_published_sizes(movielens, name, sizes, scale):
    data = load(movielens / name)
    assert (len(data.ratings), len(data.users.ids), len(data.movies.ids)) == sizes
    assert (data.name, data.scale) == (name, scale)
    assert np.mean(data.movies.years > 0) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "separator"), [("ml-100k/u.item", "|"), ("ml-1m/movies.dat", "::")]
)
def test_movielens_titles_are_read_as_latin_1(movielens, file, separator):
    lines = (movielens / file).read_text(encoding="latin-1").splitlines()
    titles = [line.split(separator)[1].strip() for line in lines]
    assert load((movielens / file).parent).movies.titles == titles
