"""What a version holds, and what it can do without."""

import json
from dataclasses import fields

import numpy as np
import pytest

from matinee.build.pipeline import fit
from matinee.build.publish import rebuild
from matinee.core.errors import OutdatedModelError, StoreError
from matinee.core.events import Event
from matinee.core.settings import Settings
from matinee.models.architecture import Architecture
from matinee.ranking.query import Query
from matinee.store.model_files import PARTS
from servers import connected, swapped
from tables import as_built, ids, small_dataset, small_rows


def test_the_data_can_be_read_by_the_documented_schema_alone(small):
    folder = small.root / "versions" / small.current()
    info, movies, users = (
        json.loads((folder / f"data.{name}.json").read_text())
        for name in ("info", "movies", "users")
    )
    offsets, events = (np.load(folder / f"data.events{n}.npy") for n in (".user_offset", ""))
    rows, ratings, times = events["movie_row"], events["value"], events["time"]
    assert set(events["kind"]) == {7}
    assert info == {
        "name": "table",
        "simulated": False,
        "scale": {"low": 1, "high": 5},
        "withdrawn_movie_ids": [],
        "unlisted_movie_ids": None,
    }
    assert list(movies) == ["movie_id", "title", "year", "genres"]
    assert list(users) == ["user_id", "gender", "age", "occupation", "genres"]
    who, what = np.repeat(users["user_id"], np.diff(offsets)), np.array(movies["movie_id"])[rows]
    assert list(zip(who, what, ratings, times, strict=True)) == small_rows()


def test_a_rebuild_needs_nothing_derived(small):
    for file in (small.root / "versions" / small.current()).glob("model*"):
        file.unlink()
    with pytest.raises(StoreError, match=r"damaged.*matinee rebuild"):
        small.open(small.current())
    assert rebuild(small).manifest.sizes["ratings"] == 32


def test_a_model_of_another_format_is_not_called_damaged(small):
    file = small.root / "versions" / small.current() / "manifest.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"model_format": 99}))
    with pytest.raises(OutdatedModelError, match="run `matinee rebuild`"):
        small.open(small.current())
    assert len(small.read_data(small.current())[1].ratings) == 32


@pytest.mark.slow
def test_versions_of_different_sizes_are_served_side_by_side(small):
    architecture = Architecture(20, 4, 5, 3, 2, (2.0, 9.0), (1, 2), 3)
    usual, model = (
        small.open(small.current()),
        fit(small_dataset(), Settings(epochs=1), architecture=architecture),
    )
    with connected(small) as client:
        with small.writing():
            name = small.publish(model, Settings(), usual.manifest.log, small.pointer()).name
        loaded = small.open(name).model
        assert (loaded.towers.architecture.width, loaded.movie_vectors.table.shape[1]) == (20, 21)
        assert loaded.factorization.movies.table.shape[1] == 7

        query = Query("viewer-1", history=[Event.rating("m7", 1)], explain=True)
        built, read, other = (
            as_built(each).recommend(query) for each in (model, loaded, usual.model)
        )
        assert list(built.scores) == list(read.scores) != list(other.scores)

        swapped(client, small)
        client.update_movies({"movie_id": "added", "title": "Added"})
        client.record_feedback("new", {"m0": 5, "added": 4})
        assert len(ids(client.recommend("new", explain=True))) == 10
        assert len(client.similar_items("added").results) == 10
        assert len(client.similar_users("new").results) == 8


def test_each_part_of_a_model_is_written_under_its_own_name():
    """Names on disk go by the fields' order. Add a renamed field here; never swap two."""
    renamed = {"dataset": "data"}
    for kind, names in PARTS.items():
        assert [renamed.get(each.name, each.name) for each in fields(kind)] == names.split()
