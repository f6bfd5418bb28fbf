from matinee.server import requests
from matinee.v1 import recommender_pb2 as pb


def test_an_empty_profile_is_none_so_that_stored_lists_apply():
    assert requests.query(pb.RecommendRequest(profile=pb.Profile())).profile is None
    assert requests.query(pb.RecommendRequest(profile=pb.Profile(age=30))).profile.age == 30
