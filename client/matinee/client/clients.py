"""The two clients. They differ only in how they wait."""

from functools import cached_property
from typing import Self

import grpc

from matinee.client import requests
from matinee.client.channel import DEFAULT_TIMEOUT, channel_options, resolve_target
from matinee.client.methods import awaitable, blocking
from matinee.v1 import recommender_pb2 as pb
from matinee.v1.recommender_pb2_grpc import RecommenderStub


class Client:
    """A connection to a Matinee server. Make one and keep it: threads can share it.

    Args:
        target: "HOST:PORT". The default is $MATINEE_TARGET, or else 127.0.0.1:50051.
        timeout: The seconds that a call may take, retries included. None is no limit.
    """

    def __init__(
        self, target: str | None = None, *, timeout: float | None = DEFAULT_TIMEOUT
    ) -> None:
        self.target = resolve_target(target)
        self.timeout = timeout
        self._channel = grpc.insecure_channel(self.target, channel_options(self.target))
        self._stub = RecommenderStub(self._channel)

    recommend = blocking(requests.recommend, pb.RecommendResponse)
    batch_recommend = blocking(requests.batch_recommend, pb.BatchRecommendResponse)
    similar_items = blocking(requests.similar_items, pb.SimilarItemsResponse)
    similar_users = blocking(requests.similar_users, pb.SimilarUsersResponse)
    user_favorite = blocking(requests.user_favorite, pb.UserFavoriteResponse)
    predict_ratings = blocking(requests.predict_ratings, pb.PredictRatingsResponse)
    search_movies = blocking(requests.search_movies, pb.SearchMoviesResponse)
    get_movies = blocking(requests.get_movies, pb.GetMoviesResponse)
    get_user = blocking(requests.get_user, pb.GetUserResponse)
    get_model = blocking(requests.get_model, pb.GetModelResponse)
    record_feedback = blocking(requests.record_feedback, pb.RecordFeedbackResponse)
    update_movies = blocking(requests.update_movies, pb.UpdateMoviesResponse)
    delete_user = blocking(requests.delete_user, pb.DeleteUserResponse)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client` for asyncio. It belongs to the event loop that makes its first call."""

    def __init__(
        self, target: str | None = None, *, timeout: float | None = DEFAULT_TIMEOUT
    ) -> None:
        self.target = resolve_target(target)
        self.timeout = timeout

    # A channel binds to the loop of the moment, and a client made at import time has none yet.
    @cached_property
    def _channel(self) -> grpc.aio.Channel:
        return grpc.aio.insecure_channel(self.target, channel_options(self.target))

    @cached_property
    def _stub(self) -> RecommenderStub:
        return RecommenderStub(self._channel)

    recommend = awaitable(requests.recommend, pb.RecommendResponse)
    batch_recommend = awaitable(requests.batch_recommend, pb.BatchRecommendResponse)
    similar_items = awaitable(requests.similar_items, pb.SimilarItemsResponse)
    similar_users = awaitable(requests.similar_users, pb.SimilarUsersResponse)
    user_favorite = awaitable(requests.user_favorite, pb.UserFavoriteResponse)
    predict_ratings = awaitable(requests.predict_ratings, pb.PredictRatingsResponse)
    search_movies = awaitable(requests.search_movies, pb.SearchMoviesResponse)
    get_movies = awaitable(requests.get_movies, pb.GetMoviesResponse)
    get_user = awaitable(requests.get_user, pb.GetUserResponse)
    get_model = awaitable(requests.get_model, pb.GetModelResponse)
    record_feedback = awaitable(requests.record_feedback, pb.RecordFeedbackResponse)
    update_movies = awaitable(requests.update_movies, pb.UpdateMoviesResponse)
    delete_user = awaitable(requests.delete_user, pb.DeleteUserResponse)

    async def close(self) -> None:
        await self._channel.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
