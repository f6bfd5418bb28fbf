import subprocess
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import psutil
import pytest

from matinee.build.pipeline import fit
from matinee.build.publish import build
from matinee.core.dataset import Events, rating_records
from matinee.core.errors import BuildError, DataError, StoreError
from matinee.core.events import Event
from matinee.core.filters import Filter
from matinee.core.scale import Scale
from matinee.core.settings import Settings
from matinee.index.sparse import SparseRows
from matinee.models.model import NOTHING_PRECOMPUTED
from matinee.ranking.query import PREDICTIVE, Query, Strategy
from matinee.store.store import Store
from servers import MATINEE, eventually
from tables import as_built, dataset_of


def contents(store):
    return store.current(), sorted(path.name for path in (store.root / "versions").iterdir())


@pytest.mark.slow
def test_the_same_seed_gives_the_same_model(dataset, store, tmp_path):
    again = build(dataset, Store(tmp_path), Settings(epochs=6))
    assert again.manifest.checksums == store.manifest(store.current()).checksums


def test_stored_answers_are_the_live_ones(model, recommender):
    user_cf = replace(model.user_cf, nearest=SparseRows.of([]))
    live = as_built(replace(model, user_cf=user_cf, precomputed=NOTHING_PRECOMPUTED))
    for name in map(str, range(1, 290, 12)):
        for ask in (
            lambda r, name: r.recommend(Query(name, 60)),
            lambda r, name: r.recommend(Query(name, filter=Filter(genres=("Drama",)))),
            lambda r, name: r.recommend(Query(name, filter=Filter(max_year=1985))),
            lambda r, name: r.similar_items(name, 30),
        ):
            stored, fresh = ask(recommender, name), ask(live, name)
            assert list(stored[0]) == list(fresh[0])
            assert stored[1] == pytest.approx(fresh[1], abs=1e-5)
        for unseen_only in (False, True):
            assert recommender.favorite(name, unseen_only=unseen_only) == pytest.approx(
                live.favorite(name, unseen_only=unseen_only)
            )
    assert len(model.precomputed.heads[0][0]) >= 90


def test_a_build_records_that_it_beats_popularity(model):
    ndcg = {
        f["strategy"]: f for f in model.quality if (f["protocol"], f["metric"]) == ("next", "ndcg")
    }
    assert ndcg["default"]["low"] > ndcg["popular"]["value"]


@pytest.mark.slow
def test_a_build_that_yields_nan_changes_nothing(dataset, copy):
    before = contents(copy)
    records = dataset.events.records.copy()
    records["value"][::7] = 3e38
    broken = dataset.with_events(replace(dataset.events, records=records))
    with pytest.raises(BuildError), np.errstate(all="ignore"):
        build(broken, copy, Settings(epochs=1), force=True)
    assert contents(copy) == before


@pytest.mark.slow
def test_a_second_build_is_refused_and_a_killed_one_changes_nothing(dataset, copy, tmp_path):
    before, data = contents(copy), tmp_path / "ratings.csv"
    ratings = dataset.ratings
    rows = zip(ratings.users + 1, ratings.movies + 1, ratings.values, ratings.times, strict=True)
    data.write_text(
        "userId,movieId,rating,timestamp\n"
        + "".join(f"{u},{m},{r},{t:.0f}\n" for u, m, r, t in rows)
    )
    with subprocess.Popen(
        [*MATINEE, "build", data, "--store", copy.root], stderr=subprocess.PIPE, text=True
    ) as first:
        assert any("epoch 1" in line for line in first.stderr)
        with pytest.raises(StoreError, match="another build"):
            build(dataset, copy, Settings())
        (worker,) = psutil.Process(first.pid).children()
        first.kill()
    eventually(lambda: not worker.is_running() or worker.status() == "zombie")
    assert contents(copy) == before
    with copy.writing():
        assert copy.open(copy.current()).model.dataset.simulated


@pytest.mark.slow
@pytest.mark.parametrize(
    "rows",
    [
        [("a", "x", 4, 1)],
        [("a", "x", None, None), ("a", "y", None, None), ("b", "x", None, None)],
        [("a", "x", -10, 1), ("b", "x", 10, 1), ("c", "y", None, None)],
    ],
    ids=["one rating", "no values or times", "mixed"],
)
def test_the_smallest_data_still_answers(rows):
    dataset = dataset_of(rows, unrated=["z"])
    recommender = as_built(fit(dataset, Settings(epochs=2)))
    unseen = len(dataset.movies.ids) - dataset.ratings.lengths[0]
    for strategy in (*PREDICTIVE, Strategy.NEWEST):
        page = recommender.recommend(Query("a", strategy=strategy, explain=True))
        assert len(page.movies) == len(page.reasons) == unseen
        assert np.isfinite(page.scores).all()
    assert recommender.recommend(Query(history=[Event.rating("z")])).personalized
    assert dataset.scale.low <= recommender.favorite("a").rating <= dataset.scale.high


@pytest.mark.slow
def test_data_with_no_times_or_values_in_id_order_still_beats_popularity(dataset):
    ratings = dataset.ratings
    order = np.lexsort((ratings.movies, ratings.users))
    unknown = np.full(len(ratings), np.nan)
    records = rating_records(ratings.movies[order], unknown, unknown)
    bare = dataset.with_events(Events(ratings.starts, records))
    test = np.random.default_rng(0).random(len(ratings)) < 0.1
    recommender = as_built(fit(bare.where(~test), Settings(epochs=6)))
    held = bare.ratings.where(test)

    def hits(strategy):
        pages = (
            recommender.recommend(Query(user, strategy=strategy)) for user in dataset.users.ids
        )
        return sum(
            np.isin(page.movies, held.movies[held.span(u)]).sum() for u, page in enumerate(pages)
        )

    assert hits(Strategy.DEFAULT) > 1.2 * hits(Strategy.POPULAR)
    follows = recommender.model.short_transitions.weights
    upward = follows.targets > np.repeat(np.arange(len(follows)), np.diff(follows.starts))
    assert 0.4 < upward.mean() < 0.6
    assert len({recommender.favorite(user).movie for user in dataset.users.ids[:100]}) > 5


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([4, 5], (1, 5)),
        ([7, 9], (1, 10)),
        ([0.5, 5], (0.5, 5)),
        ([0, 1], (0, 1)),
        ([-10, 10], (-10, 10)),
    ],
)
def test_high_ratings_alone_are_not_stretched_into_dislikes(values, scale):
    assert Scale.of(np.array(values, np.float32)) == Scale(*scale)


def test_an_id_that_no_call_could_name_is_refused(tmp_path):
    with pytest.raises(DataError, match=r"user id .* is over 256 characters"):
        build(dataset_of([("u" * 257, "m", 1, 1)]), Store(tmp_path), Settings(), force=True)


def test_the_training_curve_is_recorded(model):
    held_out = [epoch["held_out_loss"] for epoch in model.training]
    assert [epoch["kept"] for epoch in model.training] == [
        each == min(held_out) for each in held_out
    ]
    assert model.training[-1]["loss"] < model.training[0]["loss"]


@pytest.mark.slow
def test_a_failing_progress_report_ends_the_build(dataset, tmp_path):
    def closed(*_):
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        build(dataset, Store(tmp_path), Settings(), lambda _: nullcontext(closed))
