import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Strategy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STRATEGY_UNSPECIFIED: _ClassVar[Strategy]
    STRATEGY_NEURAL: _ClassVar[Strategy]
    STRATEGY_USER_CF: _ClassVar[Strategy]
    STRATEGY_POPULAR: _ClassVar[Strategy]
STRATEGY_UNSPECIFIED: Strategy
STRATEGY_NEURAL: Strategy
STRATEGY_USER_CF: Strategy
STRATEGY_POPULAR: Strategy

class Movie(_message.Message):
    __slots__ = ("movie_id", "title", "year", "genres")
    MOVIE_ID_FIELD_NUMBER: _ClassVar[int]
    TITLE_FIELD_NUMBER: _ClassVar[int]
    YEAR_FIELD_NUMBER: _ClassVar[int]
    GENRES_FIELD_NUMBER: _ClassVar[int]
    movie_id: str
    title: str
    year: int
    genres: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, movie_id: _Optional[str] = ..., title: _Optional[str] = ..., year: _Optional[int] = ..., genres: _Optional[_Iterable[str]] = ...) -> None: ...

class ScoredMovie(_message.Message):
    __slots__ = ("movie", "score", "reason", "reason_movies")
    MOVIE_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    REASON_MOVIES_FIELD_NUMBER: _ClassVar[int]
    movie: Movie
    score: float
    reason: str
    reason_movies: _containers.RepeatedCompositeFieldContainer[Movie]
    def __init__(self, movie: _Optional[_Union[Movie, _Mapping]] = ..., score: _Optional[float] = ..., reason: _Optional[str] = ..., reason_movies: _Optional[_Iterable[_Union[Movie, _Mapping]]] = ...) -> None: ...

class Rating(_message.Message):
    __slots__ = ("movie_id", "rating", "time")
    MOVIE_ID_FIELD_NUMBER: _ClassVar[int]
    RATING_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    movie_id: str
    rating: float
    time: _timestamp_pb2.Timestamp
    def __init__(self, movie_id: _Optional[str] = ..., rating: _Optional[float] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Filter(_message.Message):
    __slots__ = ("movie_ids", "exclude_movie_ids", "genres", "exclude_genres", "min_year", "max_year", "include_seen")
    MOVIE_IDS_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_MOVIE_IDS_FIELD_NUMBER: _ClassVar[int]
    GENRES_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_GENRES_FIELD_NUMBER: _ClassVar[int]
    MIN_YEAR_FIELD_NUMBER: _ClassVar[int]
    MAX_YEAR_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_SEEN_FIELD_NUMBER: _ClassVar[int]
    movie_ids: _containers.RepeatedScalarFieldContainer[str]
    exclude_movie_ids: _containers.RepeatedScalarFieldContainer[str]
    genres: _containers.RepeatedScalarFieldContainer[str]
    exclude_genres: _containers.RepeatedScalarFieldContainer[str]
    min_year: int
    max_year: int
    include_seen: bool
    def __init__(self, movie_ids: _Optional[_Iterable[str]] = ..., exclude_movie_ids: _Optional[_Iterable[str]] = ..., genres: _Optional[_Iterable[str]] = ..., exclude_genres: _Optional[_Iterable[str]] = ..., min_year: _Optional[int] = ..., max_year: _Optional[int] = ..., include_seen: _Optional[bool] = ...) -> None: ...

class Profile(_message.Message):
    __slots__ = ("gender", "age", "occupation", "genres")
    GENDER_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    OCCUPATION_FIELD_NUMBER: _ClassVar[int]
    GENRES_FIELD_NUMBER: _ClassVar[int]
    gender: str
    age: int
    occupation: str
    genres: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, gender: _Optional[str] = ..., age: _Optional[int] = ..., occupation: _Optional[str] = ..., genres: _Optional[_Iterable[str]] = ...) -> None: ...

class RecommendRequest(_message.Message):
    __slots__ = ("user_id", "count", "filter", "strategy", "history", "profile", "as_of_time", "diversity", "explain", "page_token")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    HISTORY_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    AS_OF_TIME_FIELD_NUMBER: _ClassVar[int]
    DIVERSITY_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    count: int
    filter: Filter
    strategy: Strategy
    history: _containers.RepeatedCompositeFieldContainer[Rating]
    profile: Profile
    as_of_time: _timestamp_pb2.Timestamp
    diversity: float
    explain: bool
    page_token: str
    def __init__(self, user_id: _Optional[str] = ..., count: _Optional[int] = ..., filter: _Optional[_Union[Filter, _Mapping]] = ..., strategy: _Optional[_Union[Strategy, str]] = ..., history: _Optional[_Iterable[_Union[Rating, _Mapping]]] = ..., profile: _Optional[_Union[Profile, _Mapping]] = ..., as_of_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., diversity: _Optional[float] = ..., explain: _Optional[bool] = ..., page_token: _Optional[str] = ...) -> None: ...

class RecommendResponse(_message.Message):
    __slots__ = ("results", "personalized", "unknown_movie_ids", "next_page_token", "model_version", "error")
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    PERSONALIZED_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_MOVIE_IDS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[ScoredMovie]
    personalized: bool
    unknown_movie_ids: _containers.RepeatedScalarFieldContainer[str]
    next_page_token: str
    model_version: str
    error: Error
    def __init__(self, results: _Optional[_Iterable[_Union[ScoredMovie, _Mapping]]] = ..., personalized: _Optional[bool] = ..., unknown_movie_ids: _Optional[_Iterable[str]] = ..., next_page_token: _Optional[str] = ..., model_version: _Optional[str] = ..., error: _Optional[_Union[Error, _Mapping]] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: int
    message: str
    def __init__(self, code: _Optional[int] = ..., message: _Optional[str] = ...) -> None: ...

class BatchRecommendRequest(_message.Message):
    __slots__ = ("requests",)
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    requests: _containers.RepeatedCompositeFieldContainer[RecommendRequest]
    def __init__(self, requests: _Optional[_Iterable[_Union[RecommendRequest, _Mapping]]] = ...) -> None: ...

class BatchRecommendResponse(_message.Message):
    __slots__ = ("responses", "model_version")
    RESPONSES_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    responses: _containers.RepeatedCompositeFieldContainer[RecommendResponse]
    model_version: str
    def __init__(self, responses: _Optional[_Iterable[_Union[RecommendResponse, _Mapping]]] = ..., model_version: _Optional[str] = ...) -> None: ...

class SimilarItemsRequest(_message.Message):
    __slots__ = ("movie_id", "count", "filter")
    MOVIE_ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    movie_id: str
    count: int
    filter: Filter
    def __init__(self, movie_id: _Optional[str] = ..., count: _Optional[int] = ..., filter: _Optional[_Union[Filter, _Mapping]] = ...) -> None: ...

class SimilarItemsResponse(_message.Message):
    __slots__ = ("results", "model_version")
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[ScoredMovie]
    model_version: str
    def __init__(self, results: _Optional[_Iterable[_Union[ScoredMovie, _Mapping]]] = ..., model_version: _Optional[str] = ...) -> None: ...

class SimilarUsersRequest(_message.Message):
    __slots__ = ("user_id", "count", "strategy")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    count: int
    strategy: Strategy
    def __init__(self, user_id: _Optional[str] = ..., count: _Optional[int] = ..., strategy: _Optional[_Union[Strategy, str]] = ...) -> None: ...

class ScoredUser(_message.Message):
    __slots__ = ("user_id", "score")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    score: float
    def __init__(self, user_id: _Optional[str] = ..., score: _Optional[float] = ...) -> None: ...

class SimilarUsersResponse(_message.Message):
    __slots__ = ("results", "model_version")
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[ScoredUser]
    model_version: str
    def __init__(self, results: _Optional[_Iterable[_Union[ScoredUser, _Mapping]]] = ..., model_version: _Optional[str] = ...) -> None: ...

class UserFavoriteRequest(_message.Message):
    __slots__ = ("user_id", "unseen_only")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    UNSEEN_ONLY_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    unseen_only: bool
    def __init__(self, user_id: _Optional[str] = ..., unseen_only: _Optional[bool] = ...) -> None: ...

class UserFavoriteResponse(_message.Message):
    __slots__ = ("result", "seen", "model_version")
    RESULT_FIELD_NUMBER: _ClassVar[int]
    SEEN_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    result: ScoredMovie
    seen: bool
    model_version: str
    def __init__(self, result: _Optional[_Union[ScoredMovie, _Mapping]] = ..., seen: _Optional[bool] = ..., model_version: _Optional[str] = ...) -> None: ...

class PredictRatingsRequest(_message.Message):
    __slots__ = ("user_id", "movie_ids")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    MOVIE_IDS_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    movie_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, user_id: _Optional[str] = ..., movie_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class PredictRatingsResponse(_message.Message):
    __slots__ = ("ratings", "unknown_movie_ids", "model_version")
    RATINGS_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_MOVIE_IDS_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    ratings: _containers.RepeatedScalarFieldContainer[float]
    unknown_movie_ids: _containers.RepeatedScalarFieldContainer[str]
    model_version: str
    def __init__(self, ratings: _Optional[_Iterable[float]] = ..., unknown_movie_ids: _Optional[_Iterable[str]] = ..., model_version: _Optional[str] = ...) -> None: ...

class SearchMoviesRequest(_message.Message):
    __slots__ = ("query", "count")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    query: str
    count: int
    def __init__(self, query: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class SearchMoviesResponse(_message.Message):
    __slots__ = ("results", "model_version")
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    results: _containers.RepeatedCompositeFieldContainer[ScoredMovie]
    model_version: str
    def __init__(self, results: _Optional[_Iterable[_Union[ScoredMovie, _Mapping]]] = ..., model_version: _Optional[str] = ...) -> None: ...

class GetMoviesRequest(_message.Message):
    __slots__ = ("movie_ids",)
    MOVIE_IDS_FIELD_NUMBER: _ClassVar[int]
    movie_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, movie_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class GetMoviesResponse(_message.Message):
    __slots__ = ("movies", "unknown_movie_ids", "model_version")
    MOVIES_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_MOVIE_IDS_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    movies: _containers.RepeatedCompositeFieldContainer[Movie]
    unknown_movie_ids: _containers.RepeatedScalarFieldContainer[str]
    model_version: str
    def __init__(self, movies: _Optional[_Iterable[_Union[Movie, _Mapping]]] = ..., unknown_movie_ids: _Optional[_Iterable[str]] = ..., model_version: _Optional[str] = ...) -> None: ...

class GetUserRequest(_message.Message):
    __slots__ = ("user_id", "count")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    count: int
    def __init__(self, user_id: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class GetUserResponse(_message.Message):
    __slots__ = ("user_id", "profile", "ratings", "movies", "rating_count", "model_version")
    USER_ID_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    RATINGS_FIELD_NUMBER: _ClassVar[int]
    MOVIES_FIELD_NUMBER: _ClassVar[int]
    RATING_COUNT_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    user_id: str
    profile: Profile
    ratings: _containers.RepeatedCompositeFieldContainer[Rating]
    movies: _containers.RepeatedCompositeFieldContainer[Movie]
    rating_count: int
    model_version: str
    def __init__(self, user_id: _Optional[str] = ..., profile: _Optional[_Union[Profile, _Mapping]] = ..., ratings: _Optional[_Iterable[_Union[Rating, _Mapping]]] = ..., movies: _Optional[_Iterable[_Union[Movie, _Mapping]]] = ..., rating_count: _Optional[int] = ..., model_version: _Optional[str] = ...) -> None: ...

class GetModelRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Figure(_message.Message):
    __slots__ = ("protocol", "strategy", "metric", "value", "low", "high", "sample_size")
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_SIZE_FIELD_NUMBER: _ClassVar[int]
    protocol: str
    strategy: str
    metric: str
    value: float
    low: float
    high: float
    sample_size: int
    def __init__(self, protocol: _Optional[str] = ..., strategy: _Optional[str] = ..., metric: _Optional[str] = ..., value: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ..., sample_size: _Optional[int] = ...) -> None: ...

class GetModelResponse(_message.Message):
    __slots__ = ("model_version", "build_time", "data_name", "simulated", "user_count", "movie_count", "rating_count", "min_rating", "max_rating", "genres", "quality")
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    BUILD_TIME_FIELD_NUMBER: _ClassVar[int]
    DATA_NAME_FIELD_NUMBER: _ClassVar[int]
    SIMULATED_FIELD_NUMBER: _ClassVar[int]
    USER_COUNT_FIELD_NUMBER: _ClassVar[int]
    MOVIE_COUNT_FIELD_NUMBER: _ClassVar[int]
    RATING_COUNT_FIELD_NUMBER: _ClassVar[int]
    MIN_RATING_FIELD_NUMBER: _ClassVar[int]
    MAX_RATING_FIELD_NUMBER: _ClassVar[int]
    GENRES_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    model_version: str
    build_time: _timestamp_pb2.Timestamp
    data_name: str
    simulated: bool
    user_count: int
    movie_count: int
    rating_count: int
    min_rating: float
    max_rating: float
    genres: _containers.RepeatedScalarFieldContainer[str]
    quality: _containers.RepeatedCompositeFieldContainer[Figure]
    def __init__(self, model_version: _Optional[str] = ..., build_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., data_name: _Optional[str] = ..., simulated: _Optional[bool] = ..., user_count: _Optional[int] = ..., movie_count: _Optional[int] = ..., rating_count: _Optional[int] = ..., min_rating: _Optional[float] = ..., max_rating: _Optional[float] = ..., genres: _Optional[_Iterable[str]] = ..., quality: _Optional[_Iterable[_Union[Figure, _Mapping]]] = ...) -> None: ...
