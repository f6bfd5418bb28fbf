"""Conditions and licence windows, against a few lines of brute force."""

import random
import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matinee.core.attribute_index import AttributeIndex, Condition
from matinee.core.errors import InvalidRequestError, NotFoundError
from matinee.core.events import Event
from matinee.core.filters import Filter
from matinee.core.movies import ALWAYS, Listing, Movies
from matinee.core.user import Profile, user_context
from matinee.core.writes import MovieChanges
from matinee.models.model import NOTHING_PRECOMPUTED
from matinee.ranking.query import PREDICTIVE, Query, Strategy
from tables import as_built

NOW = time.time()
WINDOWS = [ALWAYS] * 6 + [(0, NOW - 9), (NOW + 9e6, np.inf), (-np.inf, NOW + 9e6)]


def described(listing, draw):
    attributes = {
        "Certificate": draw.choice(["G", "PG", "pg", "R"]),
        "countries": tuple(draw.sample(["DE", "FR", "US"], draw.randint(1, 3))),
        "runtime": draw.choice([80.0, 100.0, 100.5, 140.0, "TBD"]),
    }
    some = {name: value for name, value in attributes.items() if draw.random() < 0.9}
    return listing._replace(attributes=some, window=draw.choice(WINDOWS))


@pytest.fixture(scope="module")
def worlds(model):
    """Recommenders, stored and live and before and after changes, each with what is listed."""
    draw = random.Random(0)
    built = [described(each, draw) for each in model.dataset.movies]
    dataset = replace(model.dataset, movies=Movies.of(built))
    model = replace(model, dataset=dataset, attribute_index=AttributeIndex.of(built))
    edits = [described(each._replace(genres=("Noir",)), draw) for each in draw.sample(built, 60)]
    added = [described(Listing(f"new{n}", "New", 2030, ("Comedy",)), draw) for n in range(20)]
    found = []
    for own in (model, replace(model, precomputed=NOTHING_PRECOMPUTED)):
        recommender, listed = as_built(own), {each.movie_id: each for each in built}
        found.append((recommender, dict(listed)))
        for changes in (MovieChanges(edits, ["1", "2"]), MovieChanges(added + edits[:9], ["3"])):
            recommender = recommender.with_catalog(recommender.catalog.after([changes]))
            listed |= {each.movie_id: each for each in changes.listed}
            listed = {key: each for key, each in listed.items() if key not in changes.withdrawn}
            found.append((recommender, dict(listed)))
    return found


def holds(listing, condition):
    name, any_of, none_of, low, high = condition
    own = {"movie_id": listing.movie_id, "year": listing.year, "genres": listing.genres}
    value = (own | {k.lower(): v for k, v in listing.attributes.items()}).get(name.lower())
    if not value:
        return False
    number = isinstance(value, int | float)
    values = value if isinstance(value, tuple) else [f"{value:g}" if number else value]
    texts = {each.lower() for each in values}
    return (
        (not any_of or any(each.lower() in texts for each in any_of))
        and not any(each.lower() in texts for each in none_of)
        and (low is None or (number and value >= low))
        and (high is None or (number and value <= high))
    )


def conditions_on(name, values, bounds=(None,)):
    some, bound = st.lists(st.sampled_from(values), max_size=3).map(tuple), st.sampled_from(bounds)
    return st.builds(Condition, st.just(name), some, some, bound, bound).filter(
        lambda c: any(c[1:]) and (c.min or 0) <= (c.max or np.inf)
    )


CONDITION = st.one_of(
    conditions_on("certificate", ["G", "PG", "r", "X"]),
    conditions_on("COUNTRIES", ["DE", "fr", "US", "D"]),
    conditions_on("runtime", ["100", "100.5", "tbd"], [None, None, 100, 120]),
    conditions_on("year", ["1994", "2030"], [None, None, 1980, 2000]),
    conditions_on("genres", ["Comedy", "drama", "Noir", "Polka"]),
    conditions_on("movie_id", ["1", "5", "50", "new3", "nothing"]),
)
VISITS = [{}, {"history": [Event("7")]}, {"user_id": "", "profile": Profile(genres=("Drama",))}]


@settings(max_examples=250)
@given(
    world=st.integers(0, 5),
    conditions=st.lists(CONDITION, max_size=3).map(tuple),
    user=st.integers(0, 50),
    strategy=st.sampled_from([Strategy.DEFAULT, Strategy.NEWEST, *PREDICTIVE]),
    diversity=st.sampled_from([0, 0, 0.5]),
    visit=st.sampled_from(VISITS[:1] + VISITS),
)
def test_every_answer_keeps_to_the_conditions(
    worlds, world, conditions, user, strategy, diversity, visit
):
    recommender, listed = worlds[world]
    dataset, ids = recommender.model.dataset, recommender.catalog.ids
    passing = {
        key
        for key, each in listed.items()
        if each.window[0] <= NOW < each.window[1] and all(holds(each, c) for c in conditions)
    }
    wanted, user_id = Filter(conditions=conditions), dataset.users.ids[user]
    query = Query(user_id, 40, wanted, strategy, diversity=diversity)._replace(**visit)
    seen = {ids[row] for row in user_context(dataset, user).seen} if query.user_id else set()
    pages = [recommender.recommend(query)]
    while token := pages[-1].next_page_token:
        pages.append(recommender.recommend(query._replace(page_token=token)))
    served = [ids[row] for page in pages for row in page.movies]
    assert sorted(served) == sorted(passing - seen - {each.movie_id for each in query.history})

    reasons = recommender.recommend(query._replace(size=3, explain=True)).reasons
    assert {ids[row] for reason in reasons for row in reason.movies} <= passing
    subject = ids[recommender.catalog.available.argmax()]
    for count in (5, 1000):
        similar = {ids[row] for row in recommender.similar_items(subject, count, wanted)[0]}
        assert similar <= passing - {subject}
        assert len(similar) == min(count, len(passing - {subject}))
    assert {ids[row] for row in recommender.search("the", 1000, wanted)[0]} <= passing
    if passing:
        assert ids[recommender.favorite(user_id, wanted).movie] in passing
    else:
        with pytest.raises(NotFoundError):
            recommender.favorite(user_id, wanted)


@settings(max_examples=60)
@given(world=st.integers(0, 2), conditions=st.lists(CONDITION, max_size=2), user=st.integers(1, 50))
def test_a_stored_list_is_the_live_one(worlds, world, conditions, user):
    query = Query(str(user), filter=Filter(conditions=tuple(conditions)))
    stored, live = (worlds[world + each][0].recommend(query) for each in (0, 3))
    assert list(stored.movies) == list(live.movies)


@pytest.mark.parametrize(
    ("condition", "cause"),
    [
        (Condition("certficate", ("G",)), "unknown attribute 'certficate'.*Certificate"),
        (Condition("movie_id"), "tests nothing"),
        (Condition("runtime", min=np.nan), "NaN"),
        (Condition("runtime", min=2, max=1), "over its max"),
        (Condition("certificate", max=12), "no movie's value is a number"),
    ],
)
def test_a_wrong_condition_is_refused(worlds, condition, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        worlds[0][0].recommend(Query("1", filter=Filter(conditions=(condition,))))
