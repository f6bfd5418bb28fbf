from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pytest

from matinee.build.fitting.rankers import BLENDS
from matinee.models.model import NOTHING_PRECOMPUTED
from matinee.ranking.query import Query
from tables import as_built, ids, scores


def pages(client, size, **options):
    token = ""
    while True:
        page = client.recommend(9, size, page_token=token, **options)
        yield page
        if not (token := page.next_page_token):
            return


@pytest.mark.parametrize("diversity", [0, 0.4, 0.6])
@pytest.mark.parametrize("strategy", ["default", "neural", "user-cf", "popular"])
def test_pages_add_up_to_one_long_list(client, strategy, diversity):
    options = {"strategy": strategy, "diversity": diversity}
    whole = client.recommend(9, 1000, **options)
    assert [movie for page in pages(client, 37, **options) for movie in ids(page)] == ids(whole)
    assert scores(whole) == sorted(scores(whole), reverse=True)


@pytest.mark.parametrize("size", [4, 12, 13])
def test_short_varied_pages_add_up_too(client, size):
    whole = client.recommend(9, 3 * size, diversity=0.5)
    parts = list(islice(pages(client, size, diversity=0.5), 3))
    assert [movie for page in parts for movie in ids(page)] == ids(whole)
    assert [score for page in parts for score in scores(page)] == scores(whole)


def test_each_varied_pick_has_the_best_margin(recommender, model):
    best = recommender.recommend(Query("9", 1000)).movies
    page, vectors = (
        recommender.recommend(Query("9", 60, diversity=0.8)),
        model.item_embeddings[best],
    )
    relevance, nearest = 1 - np.log1p(np.arange(len(best))) / np.log(1000), np.zeros(len(best))
    for movie, score in zip(page.movies, page.scores, strict=True):
        margins, rank = relevance - 1.6 * nearest, best.tolist().index(movie)
        assert [margins[rank], score] == pytest.approx([margins.max()] * 2, abs=1e-5)
        relevance[rank], nearest = -np.inf, np.maximum(nearest, vectors @ vectors[rank])


def test_a_token_outlives_its_model(client, model):
    first = client.recommend(9, 40)
    other = as_built(replace(model, head_rankers=BLENDS, precomputed=NOTHING_PRECOMPUTED))
    names = np.array(model.dataset.movies.ids)
    order = names[other.recommend(Query("9", 1000)).movies]
    assert list(order[:40]) != ids(first)
    second = other.recommend(Query("9", 40, page_token=first.next_page_token))
    assert list(names[second.movies]) == [movie for movie in order if movie not in ids(first)][:40]


def test_diversity_spreads_a_list_over_genres(client):
    def overlap(diversity):
        responses = client.batch_recommend(range(1, 60), diversity=diversity).responses
        lists = [[set(result.movie.genres) for result in each.results] for each in responses]
        return np.mean([bool(a & b) for each in lists for a, b in combinations(each, 2)])

    assert overlap(0) > overlap(0.3) > overlap(1)
