import math

import pytest

from matinee.build import metrics
from matinee.build.evaluation import Protocol, cases, evaluate, held_out
from matinee.build.pipeline import Settings
from matinee.build.releases import build
from matinee.client import Client
from matinee.index.store import Store
from protocols import ndcg, rmse
from servers import Server
from tables import dataset_of


def test_figures_by_hand():
    figures = metrics.list_figures("p", "s", [["a", "b", "c"], ["a"]], [{"b", "z"}, {"c"}], 6)
    third = 1 / math.log2(3)
    assert {figure["metric"]: figure["value"] for figure in figures} == pytest.approx(
        {"ndcg": third / (1 + third) / 2, "recall": 0.25, "hit_rate": 0.5, "coverage": 0.5}
    )


def test_ties_in_time_stay_in_file_order():
    rows = [("u", movie, 5 - (movie == "b") * 4, 7) for movie in "jihgfedcba"] + [("v", "a", 5, 1)]
    dataset = dataset_of(rows)
    for protocol in (Protocol.NEXT, Protocol.LIKED):
        (case,) = cases(dataset, protocol, held_out(dataset, protocol))
        assert (case.query.user_id, case.query.as_of, case.relevant) == ("u", 67, {"a"})


@pytest.mark.parametrize(
    "protocol",
    [Protocol.LIKED, *(pytest.param(p, marks=pytest.mark.slow) for p in Protocol if p != "liked")],
)
def test_evaluate_reports_what_callers_get(dataset, tmp_path, protocol):
    settings, test = Settings(epochs=2), held_out(dataset, protocol)
    reported = {
        (f["strategy"], f["metric"]): f["value"] for f in evaluate(dataset, [protocol], settings)
    }
    build(dataset.where(~test), Store(tmp_path), settings)
    with Server(tmp_path) as server, Client(server.target) as client:
        if protocol is Protocol.RATING:
            assert rmse(client, dataset, test) == pytest.approx(reported["default", "rmse"])
            return
        for strategy in ("default", "neural", "user-cf", "popular", "trending"):
            live = ndcg(client, dataset, test, protocol, strategy)
            assert live == pytest.approx(reported[strategy, "ndcg"])
