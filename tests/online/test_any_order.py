"""Any set of events, in any order, split between files, RPCs and rebuilds, gives the same user."""

import random
from datetime import UTC, datetime

import pandas as pd
import pytest

from matinee.build import api
from matinee.build.publish import rebuild
from matinee.client import Client, NotFoundError
from matinee.core.settings import Settings
from servers import Server, connected, matinee, swapped
from tables import everything, ids, small_rows

USERS, MOVIES = 40, 6
DEEDS = [
    *({"kind": kind} for kind in ("impression", "click", "save", "play", "like", "dislike")),
    *({"kind": "rate", "rating": rating} for rating in (1, 3, 5)),
    *({"kind": "play", "progress": progress} for progress in (0.02, 0.3, 0.6, 0.95, 1)),
    *({"kind": "play", "amount": amount} for amount in (2, 90)),
]


def drawn(chance):
    """Half-days apart, so that there are ties, repeats on one day, and rewatches."""
    return [
        chance.choice(DEEDS)
        | {
            "user_id": f"u{user}",
            "movie_id": f"m{chance.randrange(MOVIES)}",
            "time": datetime.fromtimestamp(1.7e9 + 43_200 * chance.randrange(8), UTC),
        }
        for user in range(USERS)
        for _ in range(chance.randint(1, 25))
    ]


def frame(events):
    rows = [
        {"user_id": user, "movie_id": movie, "kind": "rate", "rating": rating}
        | {"time": datetime.fromtimestamp(time, UTC)}
        for user, movie, rating, time in small_rows()
    ]
    columns = ["user_id", "movie_id", "kind", "rating", "progress", "amount", "time"]
    return pd.DataFrame(rows + events, columns=columns)


def build(events, store):
    api.build(frame(events), store.root, events=store.events, settings=Settings(1), force=True)


def users(client, prefix="u"):
    found = {}
    for user in range(USERS):
        try:
            unseen = set(ids(client.recommend(f"{prefix}{user}", 100)))
            found[user] = everything(client, f"{prefix}{user}"), unseen
        except NotFoundError:
            found[user] = None
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "anywhere"), [(0, "sqlite"), (1, "postgres")], indirect=["anywhere"]
)
def test_the_same_user(anywhere, seed, tmp_path):
    chance = random.Random(seed)
    events = drawn(chance)
    with Server(anywhere) as server, Client(server.target) as client:
        in_order = sorted(events, key=lambda event: event["time"])
        client.record_events([each | {"user_id": f"tidy-{each['user_id']}"} for each in in_order])
        expected = users(client, "tidy-u")

        events += chance.sample(events, len(events) // 4)  # Some come twice.
        chance.shuffle(events)
        first, filed, second, imported, third = (events[part::5] for part in range(5))
        assert not client.record_events(first).rejections
        build(filed, anywhere)
        for event in second:
            client.record_events(event)
        rebuild(anywhere)
        frame(imported).to_parquet(tmp_path / "log.parquet")
        assert (
            matinee("import", tmp_path / "log.parquet", "--target", server.target).returncode == 0
        )
        client.record_events(third)
        for step in (
            lambda: None,
            lambda: rebuild(anywhere),
            lambda: anywhere.roll_back(anywhere.names()[-3]),
            lambda: build(filed, anywhere),
        ):
            step()
            swapped(client, anywhere)
            assert users(client) == expected


@pytest.mark.slow
def test_new_files_keep_what_came_after_an_erasure_or_a_merge_and_nothing_before(small):
    def play(user, movie, time):
        return {"user_id": user, "movie_id": movie, "kind": "play", "time": time}

    old = datetime(2020, 1, 1, tzinfo=UTC)
    with connected(small) as client:
        client.delete_user("gone")
        client.delete_user("back")
        client.update_user("account", merge_user_id="visitor")
        rebuild(small)
        new = datetime.now(UTC)
        events = [play(user, "m0", old) for user in ("gone", "back", "visitor")]
        events += [play("back", "m1", old) | {"kind": "rate", "rating": 1}]
        events += [play(user, "m1", new) for user in ("back", "visitor")]
        build(events, small)
        swapped(client, small)
        for user, movie, time in (
            ("back", "m1", new),
            ("account", "m0", old),
            ("visitor", "m1", new),
        ):
            (event,) = client.get_user(user).events
            assert (event.movie_id, event.time.ToDatetime(UTC)) == (movie, time)
        with pytest.raises(NotFoundError):
            client.get_user("gone")
