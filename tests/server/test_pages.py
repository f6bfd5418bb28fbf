from dataclasses import replace
from itertools import combinations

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


@pytest.mark.parametrize("diversity", [0, 0.6])
@pytest.mark.parametrize("strategy", ["default", "neural", "user-cf", "popular"])
def test_pages_add_up_to_one_long_list(client, strategy, diversity):
    options = {"strategy": strategy, "diversity": diversity}
    whole = client.recommend(9, 1000, **options)
    assert [movie for page in pages(client, 37, **options) for movie in ids(page)] == ids(whole)
    assert scores(whole) == sorted(scores(whole), reverse=True)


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
