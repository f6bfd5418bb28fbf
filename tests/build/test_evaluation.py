import math

import pytest

from matinee.build.evaluation.evaluate import evaluate
from matinee.build.evaluation.measure import cases
from matinee.build.evaluation.metrics import of_lists
from matinee.build.evaluation.protocols import Protocol
from matinee.build.evaluation.splits import cuts, held_out
from matinee.build.publish import build
from matinee.client import Client
from matinee.core.settings import Settings
from matinee.data.simulator import famous_movies, simulate
from matinee.store.store import Store
from protocols import ndcg, replay, rmse
from servers import Server
from tables import dataset_of


def test_metrics_by_hand():
    measured = of_lists("p", "s", [["a", "b", "c"], ["a"]], [{"b", "z"}, {"c"}], 6)
    third = 1 / math.log2(3)
    assert {each["metric"]: each["value"] for each in measured} == pytest.approx(
        {"ndcg": third / (1 + third) / 2, "recall": 0.25, "hit_rate": 0.5, "coverage": 0.5}
    )


def test_ties_in_time_stay_in_file_order():
    rows = [("u", movie, 5 - (movie == "b") * 4, 7) for movie in "jihgfedcba"] + [("v", "a", 5, 1)]
    dataset = dataset_of(rows)
    for protocol in (Protocol.NEXT, Protocol.LIKED):
        test = held_out(dataset, protocol)
        (case,) = cases(dataset, dataset.where(~test), protocol, cuts(dataset.ratings, test))
        assert (case.query.user_id, case.query.as_of, case.relevant) == ("u", 67, {"a"})


@pytest.mark.slow
@pytest.mark.parametrize("protocol", Protocol)
def test_evaluate_reports_what_callers_get(tmp_path, protocol):
    dataset = simulate(famous_movies(), 90, 4000)  # too few users for the slow validation fit
    settings, test = Settings(epochs=2), held_out(dataset, protocol)
    reported = {
        (f["strategy"], f["metric"]): f["value"]
        for f in evaluate(dataset, [protocol], settings)
        if f["protocol"] == protocol
    }
    build(dataset.where(~test), Store(tmp_path), settings)
    with Server(tmp_path) as server, Client(server.target) as client:
        if protocol is Protocol.RATING:
            assert rmse(client, dataset, test) == pytest.approx(reported["default", "rmse"])
            return
        if protocol is Protocol.REPLAY:
            assert replay(client, dataset, test) == pytest.approx(
                reported["default", "ndcg"], abs=0.01
            )
            return
        for strategy in ("default", "neural", "user-cf", "popular", "trending"):
            live = ndcg(client, dataset, test, protocol, strategy)
            assert live == pytest.approx(reported[strategy, "ndcg"])
