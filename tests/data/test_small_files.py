"""Small files that could take gigabytes. Each is read in a process of its own."""

import gzip
import json
import subprocess
import sys

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from matinee.data import DataError, read

READ = """
import sys
from pathlib import Path
from matinee.data import DataError, load
try:
    print(len(load(sys.argv[1]).ratings), "pairs")
except DataError as error:
    print(error)
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def own_keys(path):
    rows = ({"user": n, "movie": n % 9, "seen": {f"key{n}": 1}} for n in range(40_000))
    path.write_text("\n".join(map(json.dumps, rows)))


def long_value(path, name="user"):
    columns = {"user": list(range(60_000)), "movie": [1] * 60_000}
    columns[name] = pa.DictionaryArray.from_arrays([0] * 60_000, ["x" * 100_000])
    parquet.write_table(pa.table(columns), path, store_schema=False)


def stray_cell(path):
    book = openpyxl.Workbook()
    for row in (["user", "movie"], [1, 2], [2, 3]):
        book.active.append(row)
    book.active["CP1048576"] = "oops"
    book.save(path)


def huge_gzip(path):
    path.write_bytes(gzip.compress(b"1,1\n" * 2**22, 1) * 130)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
@pytest.mark.parametrize(
    ("make", "outcome"),
    [
        (own_keys, "40000 pairs"),
        (long_value, "'user' repeats values of up to 100,000 characters"),
        (lambda path: long_value(path, "note"), "60000 pairs"),
        (stray_cell, "2 pairs"),
        (huge_gzip, "unpacks to more than 2 GiB"),
    ],
)
def test_it_is_read_or_refused_within_a_gigabyte(tmp_path, make, outcome):
    make(tmp_path / "events")
    command = [sys.executable, "-c", READ, tmp_path / "events"]
    said, peak = subprocess.run(
        command, capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert outcome in said
    assert int(peak) < 1e6  # kB


@pytest.mark.parametrize(
    ("titles", "encoding"),
    [
        (["霸王别姬", "活着", "花样年华"], "gbk"),
        (["Брат", "Иваново детство", "Москва слезам не верит"], "cp1251"),
        (["七人の侍", "となりのトトロ", "もののけ姫"], "shift_jis"),
        (["기생충", "올드보이", "살인의 추억"], "euc_kr"),
        (["Amélie", "Léon", "Das weiße Band"], "cp1252"),
    ],
)
def test_a_few_titles_far_down_tell_the_encoding(tmp_path, titles, encoding):
    names = [f"An ordinary film {n}" for n in range(2000)] + titles
    (tmp_path / "movies.csv").write_bytes(
        "".join(f"{n},{name}\n" for n, name in [("id", "title"), *enumerate(names)]).encode(
            encoding
        )
    )
    (tmp_path / "ratings.csv").write_text("user,movie\na,1\nb,2\n")
    reading = read(tmp_path)
    assert reading.dataset.movies.titles[-3:] == titles
    assert any("read as" in line and "--encoding" in line for line in reading.summary())


def test_an_encoding_can_be_named(tmp_path):
    (tmp_path / "movies.csv").write_bytes("id,title\n1,Nóż w wodzie\n".encode("cp1250"))
    (tmp_path / "ratings.csv").write_text("user,movie\na,1\n")
    assert read(tmp_path, encoding="cp1250").dataset.movies.titles == ["Nóż w wodzie"]
    with pytest.raises(DataError, match="is not text in utf-8"):
        read(tmp_path, movies=tmp_path / "movies.csv", encoding="utf-8")
    with pytest.raises(DataError, match="'klingon' is unknown"):
        read(tmp_path, encoding="klingon")


def test_parquet_keeps_what_pandas_notes_beside_the_columns(tmp_path):
    movies = pd.DataFrame({"title": ["Up", "Heat"]}, index=pd.RangeIndex(1, 3, name="movie_id"))
    movies.to_parquet(tmp_path / "movies.parquet")
    days = pd.period_range("2020-09-11", periods=2, freq="D")
    pd.DataFrame({"user": "a", "movie": [1, 2], "time": days}).to_parquet(tmp_path / "log.parquet")
    dataset = read(tmp_path / "log.parquet", movies=tmp_path / "movies.parquet").dataset
    assert dataset.movies.titles == ["Up", "Heat"]
    assert dataset.ratings.times.tolist() == [1599782400, 1599868800]


@pytest.mark.parametrize("stray", ["C9", "CP200000"])
def test_a_workbook_gives_the_same_text_wherever_a_stray_cell_is(tmp_path, stray):
    book = openpyxl.Workbook()
    for row in (["movie_id", "title"], [1, "Up_x000D_"], [2, 1917]):
        book.active.append(row)
    book.active[stray] = "oops"
    book.save(tmp_path / "movies.xlsx")
    (tmp_path / "ratings.csv").write_text("user,movie\na,1\n")
    assert read(tmp_path).dataset.movies.titles == ["Up", "1917"]
