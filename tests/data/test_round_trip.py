"""Whatever is written, in whatever form, is what is read."""

import csv
import gzip
import io

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from matinee.data import load

IDS = st.one_of(
    st.sampled_from(["007", "7", "7.0", "NA", "None", "tt0111161", "a b", "a,b;c", 'a"b', "é"]),
    st.integers(0, 10**20).map(str),
    st.uuids().map(str),
)
RATINGS = st.dictionaries(
    st.tuples(IDS, IDS),
    st.tuples(st.integers(0, 20).map(lambda halves: halves / 2), st.integers(10**9, 17 * 10**8)),
    min_size=1,
    max_size=8,
).filter(lambda pairs: all(set(ids) != {"7.0"} for ids in zip(*pairs, strict=True)))
NAMES = [("userId", "movieId", "rating", "timestamp"), ("Customer", "ITEM ID", "score", "rated_at")]
TIMES = [int, lambda time: time * 1000, lambda time: pd.Timestamp(time, unit="s").isoformat()]


@st.composite
def saved(draw, frame):
    form = draw(st.sampled_from([",", ";", "\t", "|", " ", "jsonl", "parquet", "xlsx"]))
    if form == "parquet":
        return frame.to_parquet()
    if form == "xlsx":
        frame.to_excel(book := io.BytesIO(), index=False)
        return book.getvalue()
    if form == "jsonl":
        text = frame.to_json(orient="records", lines=True)
    else:
        text = draw(st.sampled_from(["", "\n", "Exported ratings\n\n"])) + frame.to_csv(
            index=False,
            sep=form,
            decimal="," if form == ";" else ".",
            quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        )
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r", "\n\n"])))
    content = text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])))
    return gzip.compress(content) if draw(st.booleans()) else content


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(RATINGS, st.sampled_from(NAMES), st.sampled_from(TIMES), st.data())
def test_ratings_come_back_as_written(tmp_path_factory, written, names, spell, choices):
    rows = [(*pair, value, spell(time)) for pair, (value, time) in written.items()]
    frame = pd.DataFrame(rows, columns=names)[choices.draw(st.permutations(list(names)))]
    file = tmp_path_factory.getbasetemp() / "round-trip"
    file.write_bytes(choices.draw(saved(frame)))

    data = load(file, scale=(0, 10))
    ratings = data.ratings
    entries = zip(ratings.users, ratings.movies, ratings.values, ratings.times, strict=True)
    assert {(data.users.ids[u], data.movies.ids[m]): (v, t) for u, m, v, t in entries} == written
