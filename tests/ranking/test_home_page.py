"""Rows, promotions, groups and audiences, on the demo's model."""

import math
import time

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matinee.core import filters
from matinee.core.arrays import without
from matinee.core.errors import InvalidRequestError
from matinee.core.events import Event, Kind
from matinee.core.filters import Filter
from matinee.core.movies import Listing
from matinee.core.validation import erasure
from matinee.core.writes import Activity, MovieChanges
from matinee.online.live_model import LiveModel
from matinee.ranking.batch import Batch
from matinee.ranking.query import Promotion, Query, Strategy

HORROR, COMEDY = Filter(genres=("Horror",)), Filter(genres=("Comedy",))


@pytest.fixture
def live(model):
    return LiveModel(model)


def record(live, user_id, *events):
    now = time.time()
    dated = [each._replace(time=now - 100 + place) for place, each in enumerate(events)]
    live.apply([Activity(user_id, dated, live.recommender.model.dataset.scale, now)])


def listed(live, *args, **options):
    page = live.recommender.recommend(Query(*args, **options))
    return [live.recommender.catalog.ids[movie] for movie in page.movies]


def best_known(live, wanted, count):
    return listed(live, "", count, wanted, Strategy.POPULAR)


@pytest.fixture(scope="module")
def busy(model):
    """With a changed user, and new titles on trial."""
    live = LiveModel(model)
    new = [
        each._replace(movie_id=f"new{each.movie_id}") for each in list(model.dataset.movies)[:40]
    ]
    live.apply([MovieChanges(new, ["3"], time=time.time())])
    record(live, "2", *(Event(str(movie), Kind.PLAY, 0.5) for movie in range(20, 40)))
    return live


def some(kind, **fields):
    """The other fields keep their defaults."""
    return st.fixed_dictionaries(fields).map(lambda given: kind(**given))


FILTERS = some(
    Filter,
    movie_ids=st.sampled_from([(), (), [str(number) for number in range(1, 30)]]),
    genres=st.sampled_from([(), (), ("Comedy",), ("Horror", "Western")]),
    max_year=st.sampled_from([0, 0, 1980]),
    include_seen=st.booleans(),
)
ROWS = some(
    Query,
    user_id=st.sampled_from(["1", "2", "stranger"]),
    size=st.integers(1, 25),
    filter=FILTERS,
    strategy=st.sampled_from([Strategy.DEFAULT, *Strategy]),
    as_of=st.just(math.inf),
    diversity=st.sampled_from([0, 0, 0.5]),
    explain=st.booleans(),
    like_movie_id=st.sampled_from(["", "", "1", "new5"]),
    promotions=st.lists(st.builds(Promotion, FILTERS, st.integers(1, 30)), max_size=3),
    with_user_ids=st.sampled_from([(), (), ["4"], ["2", "guest"]]),
).map(
    lambda row: (
        row._replace(like_movie_id="", with_user_ids=())
        if row.strategy is Strategy.CONTINUE
        else row
    )
)


@settings(max_examples=150)
@given(st.lists(ROWS, min_size=1, max_size=5), st.booleans())
def test_nothing_repeats_or_breaks_a_filter_and_rows_stay_full(busy, rows, together):
    recommender, catalog, shown = busy.recommender, busy.recommender.catalog, []
    held = []  # A title that waits for its promotion's page is no other row's.
    for number in range(3 if together else 2):
        tokens = [row.page_token for row in rows]
        batch = Batch(distinct=True, tokens=tokens) if together or not number else None
        before, pages = list(shown), []
        for row in rows:
            pages.append(page := recommender.recommend(row, batch))
            allowed = filters.allowed(catalog, row.filter).copy()
            allowed[(shown if batch else before) + catalog.known([row.like_movie_id])] = False
            if not row.filter.include_seen and row.strategy is not Strategy.CONTINUE:
                for user_id in (row.user_id, *row.with_user_ids):
                    allowed[busy.users.context(catalog, user_id).seen] = False
            movies = page.movies.tolist()
            assert allowed[movies].all()
            assert len(set(movies)) == len(movies)
            assert (np.diff(page.scores) <= 0).all()
            assert len(page.reasons) == len(movies) * row.explain
            if row.strategy is not Strategy.CONTINUE and not row.with_user_ids:
                assert min(row.size, without(allowed, held).sum()) <= len(movies) <= row.size
            held += page.promoted
            offers = [filters.allowed(catalog, each.filter) for each in row.promotions]
            assert all(any(offer[movie] for offer in offers) for movie in page.promoted)
            shown += movies
        tokens = [page.next_page_token for page in pages]
        tokens = [each and batch.widened(each, len(rows)) for each in tokens] if batch else tokens
        rows = [row._replace(page_token=t) for row, t in zip(rows, tokens, strict=True) if t]


@settings(max_examples=100)
@given(ROWS)
def test_pages_add_up_to_the_list_of_one_call(busy, row):
    whole, paged = busy.recommender.recommend(row._replace(size=3 * row.size)), []
    for _ in range(3):
        page = busy.recommender.recommend(row)
        paged += page.movies.tolist()
        if not (row := row._replace(page_token=page.next_page_token)).page_token:
            break
    assert paged == whole.movies.tolist()


def test_the_first_row_is_as_it_would_be_alone(live):
    batch = Batch(distinct=True)
    first, second = (live.recommender.recommend(Query("1"), batch).movies for _ in range(2))
    assert [*first, *second] == live.recommender.recommend(Query("1", 20)).movies.tolist()


def test_a_promotion_is_the_users_best_title_that_passes_both_filters(live):
    old = Filter(max_year=1980)
    usual, best = (
        listed(live, "1", 11, old),
        listed(live, "1", 1, old._replace(genres=("Western",))),
    )
    promoted = listed(live, "1", 10, old, promotions=[Promotion(Filter(genres=("Western",)), 3)])
    rest = [each for each in usual if each not in best]
    assert promoted == [*rest[:2], *best, *rest[2:9]]
    assert (
        listed(live, "1", 10, old, promotions=[Promotion(Filter(min_year=1990), 3)]) == usual[:10]
    )


def test_a_title_that_waits_for_its_page_goes_to_no_other_row(live):
    recommender, batch = live.recommender, Batch(distinct=True)
    eleventh = recommender.recommend(Query("1", 11)).movies[-1]
    offer = Promotion(Filter(movie_ids=[recommender.catalog.ids[eleventh]]), 12)
    rows = Query("1", promotions=[offer]), Query("1")
    pages = [recommender.recommend(row, batch) for row in rows]
    tokens = [batch.widened(page.next_page_token, 2) for page in pages]
    own, other = (
        recommender.recommend(r._replace(page_token=t)) for r, t in zip(rows, tokens, strict=True)
    )
    assert eleventh not in [*pages[1].movies, *other.movies]
    assert own.movies[1] == eleventh


def test_no_promotion_gets_past_a_dislike(live):
    hated = best_known(live, HORROR, 6)
    record(live, "1", *(Event(movie, Kind.DISLIKE) for movie in hated))
    nearest = live.recommender.similar_items(hated[0], 1, HORROR._replace(exclude_movie_ids=hated))
    offer = Filter(movie_ids=[*hated, live.recommender.catalog.ids[nearest[0].item()]])
    query = Query("1", filter=Filter(include_seen=True), promotions=[Promotion(offer, 1)])
    assert not live.recommender.recommend(query).promoted
    assert live.recommender.recommend(query._replace(user_id="stranger")).promoted


def test_because_you_watched_is_near_unseen_and_personal(live):
    recommender, lists = live.recommender, set()
    near = set(recommender.similar_items("1", 160)[0].tolist())
    for user_id in "12345":
        movies = recommender.recommend(Query(user_id, like_movie_id="1")).movies.tolist()
        assert set(movies) <= near - set(live.users.context(recommender.catalog, user_id).seen)
        lists.add(tuple(movies))
    assert len(lists) == 5


def test_newest_goes_by_arrival_then_licence_then_year(live):
    now, years = time.time(), live.recommender.model.dataset.movies.years
    relicensed = live.recommender.catalog[0]._replace(window=(now - 3600, math.inf))
    upcoming = Listing("soon", "Soon", 2099, window=(now + 3600, math.inf))
    live.apply(
        [MovieChanges([Listing("old", "A Classic", 1931), relicensed, upcoming], [], time=now)]
    )
    found = listed(live, "", 5, strategy=Strategy.NEWEST)
    assert found[:2] == ["old", relicensed.movie_id]
    by_year = [live.recommender.catalog[live.recommender.catalog.row(m)].year for m in found[2:]]
    assert by_year == sorted(years[1:], reverse=True)[:3]


def test_continue_has_what_was_begun_and_not_finished_the_latest_first(live):
    plays = {"1": 0.5, "2": 0.95, "3": 0.01, "4": 0.05, "5": 0.3, "6": 0.3, "7": 0.3, "8": math.nan}
    later = [Event("5", Kind.PLAY, 1), Event("6", Kind.DISLIKE), Event("1", Kind.PLAY, 0.2)]
    record(live, "kim", *(Event(movie, Kind.PLAY, own) for movie, own in plays.items()), *later)
    assert listed(live, "kim", strategy=Strategy.CONTINUE) == ["1", "7", "4"]
    assert listed(live, "kim", strategy=Strategy.CONTINUE, history=[Event("7")]) == ["1", "4"]
    assert listed(live, "stranger", strategy=Strategy.CONTINUE) == []
    page = live.recommender.recommend(Query("kim", strategy=Strategy.CONTINUE, explain=True))
    assert page.reasons[0].text == "you watched 50%"


def test_a_group_gets_nothing_that_one_of_them_would_hate(live):
    horror, catalog = best_known(live, HORROR, 16), live.recommender.catalog
    record(live, "fan", *(Event.rating(movie, 5) for movie in horror[:8]))
    record(live, "foe", *(Event.rating(movie, 1) for movie in horror[:8]))
    record(live, "foe", *(Event.rating(movie, 5) for movie in best_known(live, COMEDY, 8)))
    assert set(listed(live, "fan")) & set(horror)
    both = listed(live, "fan", with_user_ids=["foe"])
    assert len(both) == 10
    assert not any("Horror" in catalog[catalog.row(movie)].genres for movie in both)
    assert both == listed(live, "foe", with_user_ids=["fan", "foe", "guest"])
    page = live.recommender.recommend(Query("fan", 100, with_user_ids=["foe"], explain=True))
    assert not any(reason.movies or "you" in reason.text for reason in page.reasons)


def audience(live, movie_id, size=1000):
    found, token = [], ""
    while True:
        users, token = live.recommender.recommend_users(movie_id, size, token)
        found += [user_id for user_id, _ in users]
        if not token:
            return found


def test_an_audience_is_everyone_who_has_not_seen_it_and_is_not_erased(live):
    dataset, before = live.recommender.model.dataset, audience(live, "1")
    seen = dataset.ratings.users[dataset.ratings.movies == live.recommender.catalog.row("1")]
    viewers = [dataset.users.ids[user] for user in seen]
    assert sorted(before + viewers) == sorted(dataset.users.ids)
    record(live, before[0], Event("1"))
    record(live, before[1], Event("1", Kind.CLICK))
    live.apply([erasure(before[2])])
    record(live, before[2], Event("2"))
    assert audience(live, "1", 37) == [before[1], *before[3:]]


def test_new_titles_each_have_an_audience_of_their_own_taste(live):
    genres, ratings = ("Horror", "Romance"), live.recommender.model.dataset.ratings
    soon = time.time() + 3600, math.inf
    new = [Listing(genre, "New", 2020, (genre,), window=soon) for genre in genres]
    live.apply([MovieChanges(new, [])])
    horror = filters.allowed(live.recommender.catalog, HORROR)[ratings.movies]
    shares = np.bincount(ratings.users, horror) / ratings.lengths
    own, other = ([live.users.rows[user] for user in audience(live, each)[:50]] for each in genres)
    assert shares[own].mean() > 1.5 * shares[other].mean()
    assert len({*own} & {*other}) < 15
    token = live.recommender.recommend_users("Horror", 5).next_page_token
    with pytest.raises(InvalidRequestError, match="another movie"):
        live.recommender.recommend_users("Romance", 5, token)
