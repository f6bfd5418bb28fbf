"""A user who asks again gets what a server with nothing cached would give."""

import time

from hypothesis import given, settings
from hypothesis import strategies as st

from matinee.core.events import Event, Kind
from matinee.core.filters import Filter
from matinee.core.movies import Listing
from matinee.core.user import Profile
from matinee.core.writes import Activity, Erasure, Merge, MovieChanges, ProfileChange, tombstone
from matinee.online.live_model import LiveModel
from matinee.ranking import head_cache, signals
from matinee.ranking.query import Query
from matinee.ranking.recommender import Recommender

USERS, MOVIES = ["1", "2", "new"], ["1", "2", "30", "added"]
STEPS = st.tuples(
    st.sampled_from(["like", "dislike", "remove", "profile", "erase", "merge", "list", "withdraw"]),
    st.sampled_from(USERS),
    st.sampled_from(MOVIES),
)


def writes(step, scale, now):
    action, user, movie = step
    match action:
        case "profile":
            return [ProfileChange(user, Profile("F", 20 + 15 * len(movie)))]
        case "erase":
            return [Erasure(tombstone(user), now)]
        case "merge":
            return [Merge(user, "3", now), Erasure(tombstone("3"), now)]
        case "list":
            return [MovieChanges([Listing(movie, f"By {user}", 2000, ("Horror",))], [])]
        case "withdraw":
            return [MovieChanges([], [movie])]
    return [Activity(user, [Event(movie, Kind[action.upper()], time=now)], scale, now)]


@settings(max_examples=40)
@given(st.lists(STEPS, min_size=3, max_size=8))
def test_no_write_leaves_a_stale_answer(model, steps):
    live, now = LiveModel(model), time.time()
    for number, step in enumerate(steps):
        live.apply(writes(step, model.dataset.scale, now + number))
        live.state.refresh()
        used = live.recommender
        for user in USERS:
            for later, wanted in [
                (60, Filter()),
                (60, Filter(genres=("Western",))),
                (9000, Filter()),
            ]:
                query = Query(user, filter=wanted, as_of=now + later)
                fresh = Recommender(used.model, live.users, used.catalog, live.state)
                assert list(used.recommend(query).scores) == list(fresh.recommend(query).scores)


def test_asking_again_runs_no_model_and_the_cache_is_bounded(model, monkeypatch):
    live, runs, of_user = LiveModel(model), [], signals.of_user
    monkeypatch.setattr(signals, "of_user", lambda *args: runs.append(1) or of_user(*args))
    monkeypatch.setattr(head_cache, "MAX_BYTES", 100_000)
    users = [str(number) for number in range(1, 60)]
    for user in users:
        live.apply(writes(("like", user, "1"), model.dataset.scale, time.time()))
        for _ in range(3):
            live.recommender.recommend(Query(user))
    assert len(runs) == len(users)
    live.recommender.recommend(Query(users[0]))
    assert len(runs) == len(users) + 1


def test_a_first_write_during_a_call_does_not_outlive_an_erasure(model, monkeypatch):
    live, now = LiveModel(model), time.time()
    context = live.users.context

    def overtaken(*args):
        monkeypatch.undo()
        live.apply(writes(("like", "new", "1"), model.dataset.scale, now))
        return context(*args)

    monkeypatch.setattr(live.users, "context", overtaken)
    assert live.recommender.recommend(Query("new")).personalized
    live.apply(writes(("erase", "new", ""), model.dataset.scale, now + 1))
    assert not live.recommender.recommend(Query("new")).personalized
