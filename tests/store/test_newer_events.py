"""A log that a newer release has also written to."""

import json

import pytest

from matinee.build.publish import build, rebuild, rebuild_if_due
from matinee.client import NotFoundError
from matinee.core.catalog import Status
from matinee.core.events import Event, Kind
from matinee.core.scale import Scale
from matinee.core.settings import Settings
from matinee.core.user import Profile, user_context
from matinee.core.writes import (
    Activity,
    Erasure,
    Listing,
    Merge,
    MovieChanges,
    ProfileChange,
    tombstone,
)
from matinee.online.tailer import LogTailer
from matinee.store import event_codec
from servers import connected, eventually
from tables import ids, rated, small_dataset

RATED = Activity("new", [Event("m0", Kind.RATE, 5, 1.0)], Scale(1, 5), 2.0)
NAMED = json.loads(event_codec.encode(RATED)[1])
UNREADABLE = {
    "an unknown kind": ("impressions", '{"user_id": "new"}'),
    "a field of another type": ("events", json.dumps(NAMED | {"time": "now"})),
    "a missing field": ("feedback", '{"user_id": "new"}'),
    "a rating off its scale": ("feedback", '["new", [["m0", Infinity, 1]], [], [1, 5], 2]'),
    "an id that is no text": ("events", json.dumps(NAMED | {"user_id": "\ud800"})),
    "a time in microseconds": ("feedback", '["new", [["m0", 5, 1.8e15]], [], [1, 5], 2]'),
    "a huge year": ("movies", json.dumps([[["m", "M", 2**40, []]], []])),
    "an unknown kind of event": ("events", json.dumps(NAMED).replace("rate", "share")),
    "no JSON": ("movies", "\x01"),
    "too short a list": ("feedback", '["new"]'),
}
PARTLY_READABLE = {
    "a new field": ("events", json.dumps(NAMED | {"device": "tv"})),
    "a new inner field": (
        "events",
        json.dumps(NAMED | {"events": [NAMED["events"][0] | {"row": 1}]}),
    ),
    "a fourth value": ("feedback", '["new", [["m0", 5, 1.0, 0.5]], [], [1, 5], 2.0]'),
}


def append(store, kind, body, user="new"):
    """As another release would. Returns its position."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(event_codec, "encode", lambda _: (kind, body))
        (log := store.any_log()).append([RATED._replace(user_id=user)])
    return log.end()


def test_the_names_in_the_log():
    changes = MovieChanges([Listing("m", "M", 1999, ("Drama",))], ["w"])
    for event, kind, body in [
        (
            RATED,
            "events",
            (
                '{"user_id":"new","events":[{"movie_id":"m0","kind":"rate","time":1.0,"value":5}],'
                '"scale":{"low":1,"high":5},"time":2.0}'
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
        (Erasure("ab", 2.0), "erasure", '{"tombstone":"ab","time":2.0}'),
        (Merge("a", "b", 2.0), "merge", '{"user_id":"a","merged_user_id":"b","time":2.0}'),
        (
            ProfileChange("a", Profile("F", 30, "chef", ("War",))),
            "profile",
            '{"user_id":"a","gender":"F","age":30,"occupation":"chef","genres":["War"]}',
        ),
    ]:
        assert event_codec.encode(event) == (kind, body)
        assert event_codec.decode(kind, None, body) == (event, True)


@pytest.mark.parametrize(("kind", "body"), PARTLY_READABLE.values(), ids=PARTLY_READABLE)
def test_the_known_fields_count_and_the_event_is_noted(kind, body):
    assert event_codec.decode(kind, None, body) == (RATED, False)


def test_an_erasure_counts_whatever_its_body():
    assert event_codec.decode("erasure", "ab", '{"who": 1}') == (Erasure("ab"), False)


def test_nothing_holds_up_the_events_behind_it(anywhere):
    with connected(anywhere) as client:
        for number, (kind, body) in enumerate(UNREADABLE.values()):
            client.record_feedback(f"gone-{number}", "m0")
            append(anywhere, kind, body)
            client.delete_user(f"gone-{number}")
            with pytest.raises(NotFoundError):
                client.get_user(f"gone-{number}")
        append(anywhere, *PARTLY_READABLE["a fourth value"])
        eventually(lambda: "m0" not in ids(client.recommend("new", 100)))
    with connected(anywhere) as client:
        assert client.get_model().user_count == 8 + 1


def test_an_erasure_blanks_events_of_unknown_kinds_too(small):
    append(small, *UNREADABLE["an unknown kind"])
    (log := small.any_log()).append([Erasure(tombstone("new"))])
    assert [page.unread for page in log.read(0)] == [[]]
    assert b"new" not in (small.root / "events.db").read_bytes()


@pytest.mark.slow
def test_builds_keep_what_they_cannot_read_for_a_release_that_can(anywhere, monkeypatch):
    log, added = anywhere.any_log(), MovieChanges([Listing("k", "K")], [])
    partly = append(anywhere, *PARTLY_READABLE["a new field"])
    log.append([rated("new", "m0", 2, 3.0)])
    log.append([Erasure(tombstone("viewer-0"))])
    unknown = append(anywhere, "arrivals", event_codec.encode(added)[1], "nobody")
    log.append([rated("new", "k", 4, 4.0)])
    log.append([MovieChanges([], ["k"])])

    def ratings_of_new(dataset):
        assert dataset.users.ids[::7] == ["viewer-1", "new"]
        user = user_context(dataset, 7)
        return {dataset.movies.ids[m]: v for m, v in zip(user.movies, user.values, strict=True)}

    for manifest, model in (
        build(small_dataset(), anywhere, Settings(epochs=1)),
        rebuild(anywhere),
    ):
        assert (manifest.log.position, manifest.log.unread) == (log.end(), [partly, unknown])
        assert ratings_of_new(model.dataset) == {"m0": 2, "k": 4}
        assert "k" in model.dataset.unlisted  # since its listing could not be read
    assert rebuild_if_due(anywhere) is None

    def newer(kind, subject, body, decode=event_codec.decode):
        return decode(kind.replace("arrivals", "movies"), subject, body)._replace(whole=True)

    monkeypatch.setattr(event_codec, "decode", newer)
    catalog = LogTailer(anywhere, anywhere.current()).snapshot().recommender.catalog
    manifest, model = rebuild(anywhere)
    assert catalog.with_status(Status.WITHDRAWN) == model.dataset.withdrawn == ["k"]
    assert (manifest.log.unread, ratings_of_new(model.dataset)) == ([], {"m0": 2, "k": 4})
