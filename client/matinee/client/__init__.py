"""Call a Matinee server: one method for each RPC, each returning the proto response."""

from matinee.client.channel import DEFAULT_TARGET, DEFAULT_TIMEOUT
from matinee.client.clients import AsyncClient, Client
from matinee.client.errors import (
    ClientError,
    DeadlineExceededError,
    InvalidArgumentError,
    NotFoundError,
    PermissionDeniedError,
    ResourceExhaustedError,
    UnauthenticatedError,
    UnavailableError,
    raise_for_error,
)
from matinee.client.fields import KindName, StrategyName
from matinee.client.requests import recommend as recommend_request
from matinee.v1.recommender_pb2 import Condition, Event, Movie, Profile, Promotion, Rating

__all__ = [
    "DEFAULT_TARGET",
    "DEFAULT_TIMEOUT",
    "AsyncClient",
    "Client",
    "ClientError",
    "Condition",
    "DeadlineExceededError",
    "Event",
    "InvalidArgumentError",
    "KindName",
    "Movie",
    "NotFoundError",
    "PermissionDeniedError",
    "Profile",
    "Promotion",
    "Rating",
    "ResourceExhaustedError",
    "StrategyName",
    "UnauthenticatedError",
    "UnavailableError",
    "raise_for_error",
    "recommend_request",
]
