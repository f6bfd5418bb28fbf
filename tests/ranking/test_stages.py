"""The default ranking, against scoring every movie by brute force."""

from dataclasses import replace

import numpy as np
import pytest

from matinee.build.pipeline import fit
from matinee.core.events import Event, Kind
from matinee.core.filters import Filter, allowed
from matinee.core.scale import DISLIKED
from matinee.core.settings import Settings
from matinee.core.user import MAX_NAMED, user_context
from matinee.data.simulator import invented_movies, simulate
from matinee.models.model import NOTHING_PRECOMPUTED
from matinee.online.user_state import UserState
from matinee.ranking import dislikes, stages
from matinee.ranking.query import Query
from matinee.ranking.stages import Ranking
from tables import as_built, find, ids


def brute_penalties(model, user, movies):
    table, latest = model.item_embeddings.table, slice(-dislikes.MAX_HISTORY, None)
    closeness = (table[movies] @ table[user.movies[latest]].T - dislikes.MIN_COSINE).clip(0) ** 2
    short = closeness @ (3 - user.stars[latest]) / (closeness.sum(axis=1) + 0.05)
    ages = np.arange(closeness.shape[1])[::-1] * (len(user.movies) > MAX_NAMED)
    recent = (DISLIKED - user.stars[latest]).clip(0) * 0.5 ** (ages / dislikes.RECENT_HALF_LIFE)
    return (
        dislikes.DISLIKE_WEIGHT * short.clip(0)
        + dislikes.HATE_WEIGHT * (short - 1).clip(0)
        + dislikes.RECENT_WEIGHT * closeness @ recent
    )


def brute_force(model, user):
    """Every unseen movie: the head by its ranker, then all the others by the tail's."""
    ranking = Ranking(model, user)
    retrieved = ranking.retrieved.candidates
    movies = np.flatnonzero(user.unseen(len(model.dataset.movies.ids))).astype(np.int32)
    penalties = brute_penalties(model, user, movies)
    head, tail = (
        rankers.suited_to(user)(ranking.features(movies))
        for rankers in (model.head_rankers, model.tail_rankers)
    )
    candidate = np.isin(movies, retrieved)
    low = int(stages.HEAD_QUANTILE * candidate.sum())
    floor = np.sort(head[candidate])[low] - np.sort(penalties[candidate])[low]
    in_head = candidate & (head - penalties >= floor)
    return movies[np.lexsort((penalties - np.where(in_head, head, tail), ~in_head))]


def test_a_ranker_scores_the_whole_top_ten_of_every_genre(model, recommender):
    catalog, past_the_head = recommender.catalog, 0
    for row in range(0, 600, 25):
        user = user_context(model.dataset, row)
        order, head = brute_force(model, user), Ranking(model, user).head.movies
        for wanted in (Filter(genres=(genre,)) for genre in catalog.genres):
            page = recommender.recommend(Query(model.dataset.users.ids[row], filter=wanted))
            assert list(page.movies) == list(order[allowed(catalog, wanted)[order]][:10])
            past_the_head += not np.isin(page.movies, head).all()
    assert past_the_head > 100


@pytest.mark.parametrize("last", ["loved", "hated"])
def test_what_is_like_the_disliked_comes_after_a_callers_other_movies(client, last):
    loved = {find(client, title): 5 for title in ("Casablanca", "Citizen Kane", "Vertigo")}
    hated = {find(client, title): 1 for title in ("The Shining", "The Exorcist", "Halloween 1978")}
    horror = ids(client.similar_items(find(client, "The Exorcist"), 2, exclude_movie_ids=hated))
    others = [
        find(client, title) for title in ("Rear Window", "Notting Hill", "Toy Story", "Rocky")
    ]
    history = hated | loved if last == "loved" else loved | hated
    assert set(ids(client.recommend(history=history, movie_ids=horror + others))[4:]) == set(horror)


@pytest.fixture(scope="module")
def wide():
    """More movies than the tail ranks at once."""
    return fit(simulate(invented_movies(3000, 0), 90, 6000, 0), Settings(epochs=1))


@pytest.mark.parametrize(
    "wanted", [Filter(), Filter(exclude_genres=("Drama",)), Filter(max_year=1980)]
)
def test_in_a_wide_catalogue_pages_are_full_add_up_and_are_the_same_stored_or_live(wide, wanted):
    for recommender in (as_built(wide), as_built(replace(wide, precomputed=NOTHING_PRECOMPUTED))):
        eligible = allowed(recommender.catalog, wanted) & user_context(wide.dataset, 0).unseen(3000)
        whole = recommender.recommend(Query("1", 1000, wanted))
        assert len(set(whole.movies)) == min(1000, eligible.sum())
        assert eligible[whole.movies].all()
        assert (np.diff(whole.scores) <= 0).all()
        page = recommender.recommend(Query("1", 30, wanted))
        paged = list(page.movies)
        while page.next_page_token:
            page = recommender.recommend(Query("1", 30, wanted, page_token=page.next_page_token))
            paged += list(page.movies)
        # Two scores that differ in their last bit may swap places between stored and live.
        score_of = dict(zip(whole.movies, whole.scores, strict=True))
        assert sorted(paged) == sorted(whole.movies)
        assert [score_of[movie] for movie in paged] == pytest.approx(whole.scores, abs=1e-5)


def test_a_callers_own_list_is_scored_whole_by_one_ranker_however_long(wide):
    user = user_context(wide.dataset, 0)
    movies = np.flatnonzero(user.unseen(3000) & ~wide.content.cold).astype(np.int32)
    scores = wide.tail_rankers.returning(Ranking(wide, user).features(movies))
    scores -= brute_penalties(wide, user, movies)
    for count in (10, 1000):
        page = as_built(wide).recommend(
            Query("1", count, Filter(movie_ids=[wide.dataset.movies.ids[row] for row in movies]))
        )
        assert page.scores == pytest.approx(np.sort(scores)[::-1][:count], abs=1e-5)


def test_a_thumb_down_is_no_step_for_the_tower_to_follow(model):
    users, catalog = UserState(model.dataset), as_built(model).catalog
    plain, thumbed = (
        model.user_vectors(users.context(catalog, "", 0, [Event("1"), *more]))
        for more in ([], [Event("200", Kind.DISLIKE)])
    )
    assert thumbed.next == pytest.approx(plain.next)
