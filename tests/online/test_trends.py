"""Live trends and trials of new titles, in process and through a server."""

import random
import time
from dataclasses import replace

import numpy as np
import pytest

from matinee.build.apply_log import apply_log
from matinee.build.fitting.trends import fit_trends
from matinee.core.events import Event, Kind
from matinee.core.filters import Filter
from matinee.core.writes import Activity, Erasure, Impressions, MovieChanges, tombstone
from matinee.models.model import NOTHING_PRECOMPUTED
from matinee.models.trends import Pace
from matinee.online.live_model import LiveModel
from matinee.ranking.query import Query, Strategy
from matinee.store.compaction import compact
from servers import connected
from tables import dataset_of, ids

NOW, DAY = time.time(), 86_400
USERS = [str(number) for number in range(1, 601)]


def did(user, movie, kind=Kind.PLAY, when=NOW):
    return Activity(user, [Event(movie, kind, time=when)], (1, 5), NOW)


def after(model, *batches):
    live = LiveModel(model)
    for writes in batches:
        live.apply(list(writes))
        live.state.refresh()
    return live


def listed(live, user="", size=10, **options):
    page = live.recommender.recommend(Query(user, size, **options))
    return [live.recommender.catalog.ids[row] for row in page.movies]


def reach(live, movie, users=USERS[300:], **options):
    return np.mean([movie in listed(live, user, **options) for user in users])


@pytest.fixture(scope="module")
def obscure(model):
    return model.dataset.movies.ids[model.item_stats.by_count[-1]]


@pytest.fixture(scope="module")
def sequel(model):
    """A new title, and the users who gave its original five stars."""
    dataset, ratings = model.dataset, model.dataset.ratings
    row = dataset.movies.titles.index("Toy Story (1995)")
    listing = dataset.movies[row]._replace(movie_id="new", title="Toy Story Again (1995)")
    fans = ratings.users[(ratings.movies == row) & (ratings.values == 5)]
    return [MovieChanges([listing], [], time=NOW)], [dataset.users.ids[user] for user in fans]


def test_plays_make_a_trend_and_a_backfill_does_not(model, obscure):
    plays = [did(user, obscure) for user in USERS[:300]]
    live, built = after(model, plays), listed(after(model), strategy=Strategy.TRENDING)
    assert listed(live, strategy=Strategy.TRENDING)[0] == listed(live)[0] == obscure
    assert reach(live, obscure) > 0.05 + reach(after(model), obscure)
    backfill = after(model, [did(user, obscure, when=1e9) for user in USERS[:300]])
    assert listed(backfill, strategy=Strategy.TRENDING) == built
    assert listed(live, strategy=Strategy.TRENDING, as_of=NOW + 1e5 * DAY) == built


def test_browsing_does_not_use_up_a_days_votes(model, obscure):
    def trend(kind):
        others = [did("new", movie, kind) for movie in model.dataset.movies.ids[:99]]
        live = after(model, [*others, did("new", obscure, Kind.LIKE)])
        return live.state.at(NOW).trends.counts[Pace.PUBLIC, model.item_stats.by_count[-1]]

    assert trend(Kind.CLICK) == trend(Kind.SAVE) > trend(Kind.DISLIKE) + 0.5


def test_the_counts_depend_on_no_order_and_follow_an_erasure(model):
    draw, movies = random.Random(0), model.dataset.movies.ids
    kinds = [Kind.PLAY, Kind.PLAY, Kind.LIKE, Kind.DISLIKE, Kind.REMOVE]
    writes = [
        did(
            draw.choice(USERS[:40]),
            draw.choice(movies[:30]),
            draw.choice(kinds),
            NOW - draw.random() * 1e7,
        )
        for _ in range(400)
    ]
    extra = [did("gone", movie) for movie in movies[:9]]
    one = after(model, writes)
    other = after(
        model, extra, *([each] for each in writes[::-1]), writes, [Erasure(tombstone("gone"))]
    )
    counts = [each.state.at(NOW).trends.counts for each in (one, other)]
    assert counts[0] == pytest.approx(counts[1], abs=1e-4)
    assert counts[0] != pytest.approx(model.trends.counts, abs=0.1)


def test_stored_lists_follow_trends_and_trials_as_live_ones_do(model, obscure, sequel):
    draw, movies = random.Random(0), model.dataset.movies.ids
    plays = [did(user, draw.choice([obscure, *movies[:20]])) for user in USERS[300:]]
    stored, live = (
        after(own, sequel[0], plays)
        for own in (model, replace(model, precomputed=NOTHING_PRECOMPUTED))
    )
    changed = 0
    for user in USERS[:60]:
        for wanted in (Filter(), Filter(genres=("Western", "Horror"))):
            whole = listed(live, user, 35, filter=wanted)
            assert listed(stored, user, 35, filter=wanted) == whole
        changed += listed(stored, user) != listed(after(model), user)
        page, paged = stored.recommender.recommend(Query(user, 7)), []
        for _ in range(5):
            paged += [stored.recommender.catalog.ids[row] for row in page.movies]
            assert (np.diff(page.scores) <= 0).all()
            page = stored.recommender.recommend(Query(user, 7, page_token=page.next_page_token))
        assert paged == listed(live, user, 35)
    assert changed >= 20


def test_new_accounts_with_one_play_each_move_no_personal_list(model, obscure):
    live = after(model, [did(f"new{number}", obscure) for number in range(300)])
    built = after(model)
    assert all(listed(live, user) == listed(built, user) for user in USERS[:100])


def test_a_like_that_the_build_counted_is_not_counted_again(model):
    ratings, dataset = model.dataset.ratings, model.dataset
    again = [
        did(dataset.users.ids[user], dataset.movies.ids[0], Kind.LIKE)
        for user in ratings.users[ratings.liked & (ratings.movies == 0)]
    ]
    assert again
    assert not after(model, again).state.at(NOW).trends.moved


def test_one_call_of_one_account_makes_no_trend_in_a_build():
    rows = [(f"u{u}", f"m{(u * k) % 40}", 5, 1e9 + 3600 * u) for u in range(60) for k in range(5)]
    rows += [("bomber", f"m{n}", 5 if n >= 195 else 1, 1.7e9) for n in range(200)]
    dataset = dataset_of(rows)
    leaders = np.argsort(-fit_trends(dataset).counts[Pace.PUBLIC])[:10]
    assert all(int(dataset.movies.ids[row][1:]) < 40 for row in leaders)


@pytest.mark.parametrize(("turnover", "low", "high"), [(2, 0, 1), (10_000, 16, 512)])
def test_a_build_learns_the_pace(turnover, low, high):
    """Over 100 days, the ten titles that people watch are replaced every `turnover` days."""
    draw = np.random.default_rng(0)
    days, picks = np.sort(draw.random(4000) * 100), draw.zipf(1.3, 4000) % 100
    rows = [
        (f"u{n}", f"m{day // turnover}-{pick}", 5, day * DAY)
        for n, (day, pick) in enumerate(zip(days, picks, strict=True))
    ]
    assert low <= fit_trends(dataset_of(rows)).half_lives[0] / DAY <= high


def test_a_new_title_is_tried_in_one_place_in_ten_with_those_whom_it_suits(model, sequel):
    writes, fans = sequel
    live, others = after(model, writes), sorted(set(USERS) - set(fans))
    assert reach(live, "new", fans) > max(0.5, 3 * reach(live, "new", others))
    fan = next(user for user in fans if "new" in listed(live, user))
    assert listed(live, fan) == [*listed(live, fan, 9, explore=False), "new"]
    assert live.recommender.recommend(Query(fan, explain=True)).reasons[9].text.startswith("new")
    assert reach(live, "new", fans, explore=False) == 0
    assert reach(live, "new", fans, filter=Filter(exclude_genres=("Animation",))) == 0
    assert reach(after(model, [writes[0]._replace(time=NOW - 15 * DAY)]), "new", fans) == 0


@pytest.mark.parametrize("response", [Kind.LIKE, Kind.DISLIKE, Kind.IMPRESSION])
def test_a_good_title_spreads_and_a_bad_or_ignored_one_fades(model, sequel, response):
    live, draw, shares = after(model, sequel[0]), random.Random(0), []
    waiting = list(USERS)
    for _ in range(10 if response is Kind.IMPRESSION else 6):
        shown = [user for user in waiting if "new" in listed(live, user)]
        shares.append(len(shown) / len(waiting))
        if response is Kind.IMPRESSION:  # as on a service with more users than this one
            visitors = [(f"{user}-{len(shares)}", "new") for user in shown]
            live.apply(live.state.unrecorded(visitors))
        else:
            viewers = draw.sample(shown, min(len(shown), 8))
            live.apply([did(user, "new", response) for user in viewers])
            waiting = [user for user in waiting if user not in viewers]
        live.state.refresh()
    assert shares[0] > 0.03
    assert shares[-1] > 1.5 * shares[0] if response is Kind.LIKE else shares[-1] < shares[0] / 3


def test_a_build_hands_on_the_trial(copy, model, sequel):
    log = copy.any_log()
    log.append([*sequel[0], Impressions([("new", 3), ("new", 3), ("new", 9)])])
    dataset, checkpoint = apply_log(model.dataset, log, copy.manifest(copy.current()).log)
    compact(log, checkpoint)
    assert dataset.arrivals["new"].time == NOW
    assert dataset.arrivals["new"].audience == pytest.approx(2, abs=0.01)
    assert apply_log(dataset, log, checkpoint)[0].arrivals == dataset.arrivals


def test_through_a_server(copy, obscure, sequel):
    [listing], fans = sequel[0][0].listed, sequel[1]
    with connected(copy) as client:
        client.update_movies({"movie_id": "new", "title": listing.title, "genres": listing.genres})
        assert any("new" in ids(client.recommend(user)) for user in fans)
        assert not any("new" in ids(client.recommend(user, skip_trials=True)) for user in fans)
        events = [{"user_id": f"v{n}", "movie_id": obscure, "kind": "play"} for n in range(300)]
        client.record_events(
            events + [each | {"movie_id": "new", "kind": "impression"} for each in events]
        )
        time.sleep(2)
        trending = client.recommend(strategy="trending")
        assert ids(trending)[0] == obscure
        assert not any("new" in ids(client.recommend(user)) for user in fans)
    with connected(copy) as client:
        assert ids(client.recommend(strategy="trending")) == ids(trending)
