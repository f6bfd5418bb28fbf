"""A log that a newer release has also written to."""

import json

import pytest

from matinee.build.publish import build, rebuild, rebuild_if_due
from matinee.client import NotFoundError
from matinee.core.events import Erasure, Feedback, Listing, MovieChanges, Rating, tombstone
from matinee.core.settings import Settings
from matinee.online.tailer import LogTailer
from matinee.store import event_codec
from servers import connected, eventually
from tables import ids, small_dataset

RATED = Feedback("new", [Rating("m0", 5, 1.0)], [], (1, 5), 2.0)
NAMED = json.loads(event_codec.encode(RATED)[1])
UNREADABLE = {
    "an unknown kind": ("impressions", '{"user_id": "new"}'),
    "a field of another type": ("feedback", json.dumps(NAMED | {"time": "now"})),
    "a missing field": ("feedback", '{"user_id": "new"}'),
    "no JSON": ("movies", "\x01"),
    "too short a list": ("feedback", '["new"]'),
}
PARTLY_READABLE = {
    "a new field": json.dumps(NAMED | {"device": "tv"}),
    "a new inner field": json.dumps(NAMED | {"ratings": [NAMED["ratings"][0] | {"progress": 1}]}),
    "a fourth value": '["new", [["m0", 5, 1.0, 0.5]], [], [1, 5], 2.0]',
}


def append(store, kind, body, user="new"):
    """As another release would. Returns its position."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(event_codec, "encode", lambda _: (kind, body))
        (log := store.any_log()).append(Erasure(tombstone(user)))
    return log.end()


def test_the_names_in_the_log():
    changes = MovieChanges([Listing("m", "M", 1999, ("Drama",))], ["w"])
    for event, kind, body in [
        (
            RATED,
            "feedback",
            (
                '{"user_id":"new","ratings":[{"movie_id":"m0","rating":5,"time":1.0}],'
                '"removed_movie_ids":[],"scale":{"low":1,"high":5},"time":2.0}'
            ),
        ),
        (
            changes,
            "movies",
            (
                '{"movies":[{"movie_id":"m","title":"M","year":1999,"genres":["Drama"]}],'
                '"withdrawn_movie_ids":["w"]}'
            ),
        ),
        (Erasure("ab"), "erasure", '{"tombstone":"ab"}'),
    ]:
        assert event_codec.encode(event) == (kind, body)
        assert event_codec.decode(kind, None, body) == (event, True)


@pytest.mark.parametrize("body", PARTLY_READABLE.values(), ids=PARTLY_READABLE)
def test_the_known_fields_count_and_the_event_is_noted(body):
    assert event_codec.decode("feedback", None, body) == (RATED, False)


def test_an_erasure_counts_whatever_its_body():
    assert event_codec.decode("erasure", "ab", '{"who": 1}') == (Erasure("ab"), False)


def test_nothing_holds_up_the_events_behind_it(anywhere):
    with connected(anywhere) as client:
        for number, (kind, body) in enumerate(UNREADABLE.values()):
            append(anywhere, kind, body)
            client.delete_user(f"viewer-{number}")
            with pytest.raises(NotFoundError):
                client.get_user(f"viewer-{number}")
        append(anywhere, "feedback", PARTLY_READABLE["a fourth value"])
        eventually(lambda: "m0" not in ids(client.recommend("new", 100)))
    with connected(anywhere) as client:
        assert client.get_model().user_count == 8 - len(UNREADABLE) + 1


def test_an_erasure_blanks_events_of_unknown_kinds_too(small):
    append(small, *UNREADABLE["an unknown kind"])
    (log := small.any_log()).append(Erasure(tombstone("new")))
    assert log.read(0).unread == []
    assert b"new" not in (small.root / "events.db").read_bytes()


@pytest.mark.slow
def test_builds_keep_what_they_cannot_read_for_a_release_that_can(anywhere, monkeypatch):
    partly = append(anywhere, "feedback", PARTLY_READABLE["a new field"])
    anywhere.any_log().append(RATED._replace(ratings=[Rating("m0", 2)]))
    anywhere.any_log().append(Erasure(tombstone("viewer-0")))
    unknown = append(anywhere, "likes", json.dumps(NAMED | {"user_id": "later"}), "later")
    for make in (
        lambda: build(small_dataset(), anywhere, Settings(epochs=1)),
        lambda: rebuild(anywhere),
    ):
        manifest, model = make()
        assert (manifest.log.position, manifest.log.unread) == (unknown, [partly, unknown])
        assert model.dataset.users.ids[::7] == ["viewer-1", "new"]
        assert model.dataset.ratings.values[-1] == 2  # The first event did not count again.
    assert rebuild_if_due(anywhere) is None

    decode = event_codec.decode
    monkeypatch.setattr(
        event_codec, "decode", lambda kind, *rest: decode(kind.replace("likes", "feedback"), *rest)
    )
    assert "later" in LogTailer(anywhere, anywhere.current()).snapshot().users
    manifest, model = rebuild(anywhere)
    assert (manifest.log.unread, model.dataset.users.ids[-1]) == ([partly], "later")
