"""Staged versions and A/B tests, against real servers."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from matinee.build import api
from matinee.build.publish import rebuild, rebuild_if_due
from matinee.client import Client, NotFoundError, recommend_request
from matinee.core.errors import MatineeError, StoreError
from matinee.core.experiment import Arm, Experiment
from matinee.core.validation import erasure
from matinee.data.simulator.movie_traits import MovieTraits
from matinee.data.simulator.user_traits import UserTraits
from matinee.store import experiment_tables
from matinee.store.backup import back_up
from matinee.store.store import Store
from servers import Server, connected, eventually, matinee, swapped, where
from tables import ids, rated, small_rows
from transports import scrape

POPULAR = Experiment("trial", 0.5, strategy="popular")


def of_arm(arm, names=tuple(f"viewer-{number}" for number in range(8))):
    return next(name for name in names if POPULAR.arm(name) is arm)


CONTROL, TREATED = of_arm(Arm.CONTROL), of_arm(Arm.TREATMENT)


def means(status):
    return {each.name: (each.control, each.treatment) for each in status.measures}


@pytest.mark.slow
def test_a_staged_version_waits_through_rebuilds_and_is_then_promoted(small, monkeypatch):
    monkeypatch.setattr("matinee.store.store.KEPT_VERSIONS", 1)
    first = small.current()
    staged = rebuild(small, stage=True).manifest.name
    assert small.current() == first
    for _ in range(2):
        latest = rebuild(small).manifest.name
    assert staged in small.names()
    assert first not in small.names()
    with connected(small) as client:
        matinee("promote", 2, *where(small)).check_returncode()
        eventually(lambda: client.recommend("viewer-1").model_version == staged)
    assert small.pointer()[:3] == (staged, False, "")
    small.prune()
    assert small.roll_back().name == latest


@pytest.mark.slow
def test_a_schedule_stages_a_version_only_when_something_has_happened_since_the_last(small):
    log = small.log_of(small.manifest(small.current()))
    for user in ("viewer-1", "viewer-2"):
        log.append([erasure(user)])
        staged = rebuild_if_due(small, stage=True).manifest.name
        assert rebuild_if_due(small, stage=True) is None
        assert small.pointer().staged == staged
    assert rebuild_if_due(small).manifest.name == small.current()


@pytest.mark.slow
def test_a_purge_spares_a_staged_version_only_until_it_holds_a_deleted_user(small):
    staged = rebuild(small, stage=True).manifest.name
    rebuild_if_due(small, purge=True)
    assert staged in small.names()
    small.log_of(small.manifest(small.current())).append([erasure("viewer-1")])
    rebuild(small, purge=True)
    assert (small.names(), small.pointer().staged) == ([small.current()], "")


def test_each_arm_gets_its_own_lists_and_some_calls_stay_outside(small):
    with Server(small, "--http-port", 0) as server, Client(server.target) as client:
        usual, popular = (
            ids(client.recommend(TREATED, strategy=s)) for s in ("default", "popular")
        )
        assert usual != popular
        assert client.get_experiment().verdict == "No experiment has been started."
        matinee("experiment", "start", "trial", "--outside", *where(small)).check_returncode()
        treated = eventually(lambda: (own := client.recommend(TREATED)).arm and own)
        assert (treated.arm, ids(treated)) == ("treatment", popular)
        control = client.batch_recommend([CONTROL]).responses[0]
        assert (control.arm, control.personalized) == ("control", True)
        assert "" != treated.recommendation_id != control.recommendation_id
        outside = [
            recommend_request(),
            recommend_request(TREATED, strategy="neural"),
            recommend_request(TREATED, with_user_ids=CONTROL),
            recommend_request(TREATED, skip_experiment=True),
        ]
        answers = client.batch_recommend(outside).responses
        assert [each.arm for each in answers] == [""] * 4
        assert ids(answers[-1]) == usual
        assert scrape(server)["matinee_lists_total", "control", "true"] == 1
        matinee("experiment", "stop", *where(small)).check_returncode()
        eventually(lambda: not client.recommend(TREATED).arm)
        printed = matinee("experiment", "status", "--json", "--target", server.target).stdout
        wanted = {"running": False, "outside": True, "control_users": 1, "treatment_users": 1}
        assert json.loads(printed).items() >= wanted.items()
        assert (
            "No winner: each" in matinee("experiment", "status", "--target", server.target).stdout
        )
        with pytest.raises(NotFoundError):
            client.get_experiment("other")


@pytest.mark.slow
def test_outcomes_count_once_from_the_first_list_and_outlast_everything(anywhere, tmp_path):
    anywhere.start_experiment(POPULAR)
    with connected(anywhere) as client:
        client.record_feedback(TREATED, "m0")
        first, _ = (client.recommend(TREATED) for _ in range(2))
        client.recommend(CONTROL)
        event = {"user_id": TREATED, "movie_id": "m1", "kind": "play"}
        events = [
            event | {"progress": 0.3, "recommendation_id": first.recommendation_id},
            event | {"progress": 0.95, "recommendation_id": first.recommendation_id},
            event | {"kind": "like"},
            event | {"movie_id": "m2", "progress": 0.5},
            event | {"movie_id": "m3", "progress": 0.01, "recommendation_id": "another system's"},
            event | {"movie_id": "m4", "time": datetime.now(UTC) - timedelta(days=1)},
            event | {"user_id": "given no list"},
        ]
        for _ in range(2):
            client.record_events(events)
        client.record_feedback(CONTROL, {"m5": 1})
        assert means(status := client.get_experiment()) == {
            "played": (0, 1),
            "plays": (0, 2),
            "finished_plays": (0, 1),
            "likes": (0, 1),
            "dislikes": (1, 0),
            "click_rate": (0, 0.5),
        }
    anywhere.stop_experiment()
    rebuild(anywhere, purge=True)
    back_up(anywhere, backup := Store(tmp_path / "backup"))
    with connected(backup) as client:
        client.record_feedback(CONTROL, "m6")
        assert client.get_experiment().measures == status.measures


def test_erasing_a_user_erases_their_part_and_that_of_a_visitor_merged_in(anywhere):
    anywhere.start_experiment(POPULAR)
    with connected(anywhere) as client:
        for user in ("visitor", "brief", CONTROL):
            client.recommend(user)
            client.record_feedback(user, "m0")
            if user == "brief":
                client.delete_user(user)  # most likely before the list is recorded
        client.update_user(CONTROL, merge_user_id="visitor")
        client.record_feedback(CONTROL, "m1")
        status = client.get_experiment()
        assert status.control_users + status.treatment_users == 2
        assert means(status)["plays"][POPULAR.arm("visitor")] == 2
        client.delete_user(CONTROL)
    with anywhere.any_log().reading() as database:
        tables = {table for table, rows in experiment_tables.parts(database) if rows}
    assert tables == {experiment_tables.EXPERIMENTS}


@pytest.mark.slow
def test_two_versions_offer_the_same_movies_follow_one_log_and_age_alike(small):
    rows = [row for row in small_rows() if row[1] != "m11"] + [("viewer-0", "extra", 5, 1)]
    files = pd.DataFrame(rows, columns=["user", "movie", "rating", "time"])
    staged = api.build(files, small.root, settings=api.Settings(epochs=1), stage=True).manifest.name
    control = small.current()
    small.start_experiment(Experiment("trial", 0.5, version="2"))
    first, second = matinee("versions", *where(small)).stdout.splitlines()[-2:]
    assert (first.split()[-1], second.split()[-1]) == ("current", "treatment")
    with connected(small) as client:

        def offered():
            pages = client.batch_recommend([CONTROL, TREATED], 100, include_seen=True).responses
            assert [page.model_version for page in pages] == [control, staged]
            assert set(ids(pages[0])) == set(ids(pages[1]))
            return set(ids(pages[0]))

        assert offered() == {f"m{number}" for number in range(12)}
        client.update_movies({"movie_id": "new", "title": "New"}, withdraw_movie_ids="m1")
        assert {"new", "m1"} & offered() == {"new"}
        rows = client.batch_recommend([CONTROL, TREATED], 4, distinct=True).responses
        assert len({*ids(rows[0]), *ids(rows[1])}) == 8
        client.record_feedback(TREATED, best := ids(client.recommend(TREATED))[0])
        assert best not in ids(client.recommend(TREATED, strategy="popular"))
        client.delete_user(TREATED)
        assert not client.recommend(TREATED).personalized

        assert rebuild_if_due(small) is None
        with pytest.raises(StoreError, match="unfair"):
            rebuild(small)
        small.promote(staged)
        eventually(lambda: not client.recommend(CONTROL).arm)
        assert not client.get_experiment().running
        assert rebuild_if_due(small)


@pytest.mark.slow
def test_rebuilds_go_on_while_both_arms_share_a_version(small):
    small.start_experiment(POPULAR)
    small.any_log().append([rated("viewer-1", "m0", 5, 1000)])
    with connected(small) as client:
        assert rebuild_if_due(small)
        swapped(client, small)
        assert client.recommend(TREATED).arm == "treatment"


def test_a_wrong_experiment_is_refused_with_its_cause(small):
    small.start_experiment(POPULAR)
    with pytest.raises(StoreError, match="trial is running"):
        small.start_experiment(POPULAR._replace(name="second"))
    small.stop_experiment()
    for wrong, words in [
        (POPULAR, "pick another name"),
        (Experiment("a b", 0.5), "letters, digits"),
        (Experiment("a", 50), "not between 0 and 1"),
        (Experiment("a", 0.5, version="1"), "is the control"),
        (Experiment("a", 0.5, version="9"), "no such version"),
    ]:
        with pytest.raises(MatineeError, match=words):
            small.start_experiment(wrong)
    assert "Give one of" in matinee("experiment", "start", "a", *where(small)).stderr


def test_simulated_viewers_show_that_the_default_beats_popular(copy, dataset):
    """Each looks at three titles, and plays one the more readily the better it suits them."""
    random = np.random.default_rng(0)  # which gives the demo's own viewers
    movies = MovieTraits.of(dataset.movies, random)
    viewers = UserTraits.of(len(dataset.users.ids), movies, random)
    copy.start_experiment(POPULAR)
    with connected(copy) as client:
        events = []
        for user, user_id in enumerate(dataset.users.ids):
            page = client.recommend(user_id, 3)
            rows = [dataset.movies.ids.index(movie) for movie in ids(page)]
            chances = viewers.affinity(np.full(3, user), movies.styles[rows]).clip(0) ** 3
            echo = {"user_id": user_id, "kind": "play", "recommendation_id": page.recommendation_id}
            played = np.array(ids(page))[random.random(3) < chances]
            events += [echo | {"movie_id": movie} for movie in played]
        client.record_events(events)
        status = client.get_experiment()
    print(status.verdict)
    assert (status.winner, status.warning) == ("control", "")
    assert status.verdict.startswith("The control wins")
    assert status.control_users + status.treatment_users == len(dataset.users.ids)
