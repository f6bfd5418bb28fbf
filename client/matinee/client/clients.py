"""The two clients. They differ only in how they wait."""

from typing import Self

import grpc

from matinee.client import requests
from matinee.client.connection import Connection
from matinee.client.methods import awaitable, blocking
from matinee.v1 import recommender_pb2 as pb


class Client(Connection):
    """A connection to Matinee's servers. Make one and keep it: threads can share it."""

    _grpc = grpc

    recommend = blocking(requests.recommend, pb.RecommendResponse)
    batch_recommend = blocking(requests.batch_recommend, pb.BatchRecommendResponse)
    recommend_users = blocking(requests.recommend_users, pb.RecommendUsersResponse)
    similar_items = blocking(requests.similar_items, pb.SimilarItemsResponse)
    similar_users = blocking(requests.similar_users, pb.SimilarUsersResponse)
    user_favorite = blocking(requests.user_favorite, pb.UserFavoriteResponse)
    predict_ratings = blocking(requests.predict_ratings, pb.PredictRatingsResponse)
    search_movies = blocking(requests.search_movies, pb.SearchMoviesResponse)
    get_movies = blocking(requests.get_movies, pb.GetMoviesResponse)
    list_movies = blocking(requests.list_movies, pb.ListMoviesResponse)
    get_user = blocking(requests.get_user, pb.GetUserResponse)
    get_model = blocking(requests.get_model, pb.GetModelResponse)
    get_experiment = blocking(requests.get_experiment, pb.GetExperimentResponse)
    record_events = blocking(requests.record_events, pb.RecordEventsResponse)
    record_feedback = blocking(requests.record_feedback, pb.RecordFeedbackResponse)
    update_movies = blocking(requests.update_movies, pb.UpdateMoviesResponse)
    update_user = blocking(requests.update_user, pb.UpdateUserResponse)
    delete_user = blocking(requests.delete_user, pb.DeleteUserResponse)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient(Connection):
    """`Client` for asyncio. It belongs to the event loop that makes its first call."""

    _grpc = grpc.aio

    recommend = awaitable(requests.recommend, pb.RecommendResponse)
    batch_recommend = awaitable(requests.batch_recommend, pb.BatchRecommendResponse)
    recommend_users = awaitable(requests.recommend_users, pb.RecommendUsersResponse)
    similar_items = awaitable(requests.similar_items, pb.SimilarItemsResponse)
    similar_users = awaitable(requests.similar_users, pb.SimilarUsersResponse)
    user_favorite = awaitable(requests.user_favorite, pb.UserFavoriteResponse)
    predict_ratings = awaitable(requests.predict_ratings, pb.PredictRatingsResponse)
    search_movies = awaitable(requests.search_movies, pb.SearchMoviesResponse)
    get_movies = awaitable(requests.get_movies, pb.GetMoviesResponse)
    list_movies = awaitable(requests.list_movies, pb.ListMoviesResponse)
    get_user = awaitable(requests.get_user, pb.GetUserResponse)
    get_model = awaitable(requests.get_model, pb.GetModelResponse)
    get_experiment = awaitable(requests.get_experiment, pb.GetExperimentResponse)
    record_events = awaitable(requests.record_events, pb.RecordEventsResponse)
    record_feedback = awaitable(requests.record_feedback, pb.RecordFeedbackResponse)
    update_movies = awaitable(requests.update_movies, pb.UpdateMoviesResponse)
    update_user = awaitable(requests.update_user, pb.UpdateUserResponse)
    delete_user = awaitable(requests.delete_user, pb.DeleteUserResponse)

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
