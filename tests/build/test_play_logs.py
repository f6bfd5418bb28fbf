"""Builds from logs that have no ratings."""

import pytest

from matinee.build.pipeline import fit
from matinee.build.publish import build
from matinee.client import Client
from matinee.core.settings import Settings
from matinee.data import load
from matinee.data.simulator import play_log
from matinee.ranking.query import Query
from matinee.store.store import Store
from servers import Server, matinee
from tables import as_built

pytestmark = pytest.mark.slow


def test_a_play_log_is_measured_and_no_star_is_shown(dataset, tmp_path):
    log = play_log(dataset)
    log.loc[:2, ["event", "rating"]] = [("rate", 1), ("rate", 4), ("rate", 5)]  # too few to count
    build(load(log), Store(tmp_path), Settings(epochs=3))
    with Server(tmp_path) as server, Client(server.target) as client:
        model = client.get_model()
        figures = {(f.protocol, f.strategy, f.metric): f.value for f in model.quality}
        assert figures["next", "default", "ndcg"] > 1.5 * figures["next", "popular", "ndcg"]
        assert model.watches_only
        assert "rating" not in {figure.protocol for figure in model.quality}
        lists = client.batch_recommend(dataset.users.ids[3:23], explain=True).responses
        assert not [r.reason for each in lists for r in each.results if " rate" in r.reason]
        assert client.user_favorite("1").result.score == 0
        assert "Predicted" not in matinee("favorite", 1, "--target", server.target).stdout
        refused = matinee("predict", 1, "id:1", "--target", server.target)
        assert (refused.returncode, refused.stdout) == (1, "")


@pytest.mark.parametrize("kind", ["click", "dislike"])
def test_a_log_of_one_kind_builds(dataset, kind):
    log = play_log(dataset).head(300).assign(event=kind)
    recommender = as_built(fit(load(log), Settings(epochs=1)))
    assert len(recommender.recommend(Query(log["user_id"][0])).movies) == 10
    assert recommender.favorite(log["user_id"][0]).movie >= 0
