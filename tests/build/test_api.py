import pandas as pd
import pytest

from matinee.build import api
from matinee.core.errors import DataError
from matinee.store.store import Store

QUICK = api.Settings(epochs=1)
VIEWS = pd.DataFrame(
    [(f"{user:03}", f"m{(user + step) % 12}") for user in range(20) for step in range(5)],
    columns=["who", "movie"],
)


def test_a_dataframe_with_only_users_and_movies_builds(tmp_path):
    movies = pd.DataFrame({"id": ["m0"], "title": ["NA"]})
    built = api.build(VIEWS, tmp_path, movies=movies, columns={"user": "who"}, settings=QUICK)
    data = built.model.dataset
    assert (len(data.ratings), data.users.ids[7], data.movies.titles[0]) == (100, "007", "NA")
    assert Store(tmp_path).pointer().version == built.manifest.name


@pytest.mark.slow
def test_a_file_is_evaluated_on_the_protocols_that_it_supports(tmp_path):
    VIEWS.to_csv(file := tmp_path / "views.csv", index=False)
    figures = api.evaluate(file, protocols=["next", "cutoff"], columns="user=who", settings=QUICK)
    assert set(figures["protocol"]) == {"next"}
    assert {"default", "popular"} <= set(figures["strategy"])


def test_data_that_is_not_understood_leaves_no_store(tmp_path):
    with pytest.raises(DataError, match="found no user column"):
        api.build(VIEWS, tmp_path / "store")
    assert not (tmp_path / "store").exists()
