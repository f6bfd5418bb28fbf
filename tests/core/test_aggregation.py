"""The one rule, against a few lines of brute force."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matinee.core.aggregation import DAY, Evidence
from matinee.core.dataset import Events, Ratings
from matinee.core.events import RECORD, Kind
from matinee.core.scale import Scale
from matinee.core.user import NO_RECORDS, combined

NAN = math.nan
DEEDS = [
    *((kind, NAN) for kind in (Kind.IMPRESSION, Kind.CLICK, Kind.SAVE, Kind.PLAY)),
    *((kind, NAN) for kind in (Kind.LIKE, Kind.DISLIKE, Kind.REMOVE)),
    *((Kind.RATE, value) for value in (2, 4)),
    *((Kind.PLAY, value) for value in (0, 0.0625, 0.25, 0.5, 0.9375, 1)),
    *((Kind.AMOUNT, value) for value in (0, 1, 30)),
]
# Few movies and times, so that there are many repeats and ties.
EVENTS = st.lists(
    st.builds(
        lambda movie, deed, time: (movie, *deed, time * DAY / 2),
        st.integers(0, 2),
        st.sampled_from(DEEDS),
        st.integers(0, 9),
    ),
    max_size=30,
)


def kept(*batches):
    records = NO_RECORDS
    for batch in batches:
        records = combined(records, np.array(batch, RECORD))
    return records


def learned(records):
    """Each movie's stars, and whether it is seen, in order."""
    ratings = Ratings.of(Events(np.array([0, len(records)]), records), Scale(1, 5))
    seen = (ratings.evidence >= Evidence.WATCHED).tolist()
    return dict(
        zip(ratings.movies.tolist(), zip(ratings.stars.tolist(), seen, strict=True), strict=True)
    )


def brute(events):
    """For events with no amounts."""
    result = {}
    for movie in {event[0] for event in events}:
        own = [event[1:] for event in events if event[0] == movie]
        removed = max((time for kind, _, time in own if kind is Kind.REMOVE), default=-1)
        own = [each for each in own if each[2] > removed]
        thumbs = {Kind.LIKE: 5, Kind.DISLIKE: 1}
        opinions = [(-t, thumbs.get(k, v)) for k, v, t in own if k in (*thumbs, Kind.RATE)]
        plays = [(1 if math.isnan(v) else v, t) for k, v, t in own if k is Kind.PLAY]
        days = {time // DAY for progress, time in plays if progress >= 0.9}
        if opinions:
            result[movie] = min(opinions)[1], True
        elif days:
            result[movie] = [4, 4.6, 5][min(len(days), 3) - 1], True
        elif plays and max(plays)[0] >= 0.1:
            result[movie] = 3 + max(plays)[0], True
        elif any(kind is Kind.SAVE for kind, _, _ in own):
            result[movie] = 3.6, False
        elif any(k is Kind.CLICK and all(t > when for _, when in plays) for k, _, t in own):
            result[movie] = 3.2, False
    return {movie: (pytest.approx(stars), seen) for movie, (stars, seen) in result.items()}


@settings(max_examples=300)
@given(EVENTS)
def test_the_rule(events):
    events = [event for event in events if event[1] is not Kind.AMOUNT]
    assert learned(kept(events)) == brute(events)


@settings(max_examples=300)
@given(EVENTS, st.randoms(use_true_random=True))
def test_order_batches_and_repeats_never_matter(events, chance):
    again = events + chance.sample(events, len(events) // 2)
    chance.shuffle(again)
    cuts = sorted(chance.choices(range(len(again) + 1), k=3))
    batches = [again[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    assert kept(*batches).tobytes() == kept(events).tobytes()


@settings(max_examples=300)
@given(EVENTS, st.integers(0, 9))
def test_what_is_kept_can_be_erased_up_to_any_time(events, half_days):
    records, time = kept(events), half_days * DAY / 2
    since = kept([event for event in events if event[3] > time])
    assert records[records["time"] > time].tobytes() == since.tobytes()


@pytest.mark.parametrize("unit", [1, 60, 1 / 3600])
def test_an_amount_is_never_a_dislike_whatever_its_unit(unit):
    amounts = [1, 10, 100, 1000, 350_000]
    events = [(movie, Kind.AMOUNT, unit * amount, 0) for movie, amount in enumerate(amounts)]
    stars, seen = zip(*learned(kept(events)).values(), strict=True)
    assert stars == pytest.approx((3.01, 3.09, 3.66, 4.66, 5), abs=0.02)
    assert all(seen)


def test_a_movies_amounts_add_up():
    events = [(0, Kind.AMOUNT, 20, day * DAY) for day in range(6)] + [(1, Kind.AMOUNT, 120, 0)]
    assert learned(kept(events)) == {0: (4, True), 1: (4, True)}


def test_undated_events_are_the_oldest_and_the_last_undated_rating_stands():
    events = [(0, Kind.RATE, 2, 5), (0, Kind.RATE, 5, NAN), (1, Kind.RATE, 1, NAN)]
    result = learned(kept(events, [(1, Kind.RATE, 3, NAN)]))
    assert list(result.items()) == [(1, (3, True)), (0, (2, True))]


def test_endless_plays_of_one_movie_take_little_room():
    progress = np.random.default_rng(0).random(100_000)
    events = [(0, Kind.PLAY, value, 60 * minute) for minute, value in enumerate(progress)]
    assert len(kept(events)) < 12
