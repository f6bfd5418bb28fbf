"""One function for each RPC, from friendly arguments to its request.

Both clients make their methods from these, signatures and docstrings included.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Unpack

from matinee.client import fields
from matinee.client.fields import (
    Conditions,
    Event,
    FilterFields,
    History,
    Id,
    Ids,
    Listing,
    Names,
    ProfileFields,
    Promotion,
    RecommendFields,
    Strategy,
)
from matinee.v1 import recommender_pb2 as pb


def recommend(
    user_id: Id = "",
    count: int = 10,
    *,
    strategy: Strategy = "default",
    movie_ids: Ids | None = None,
    exclude_movie_ids: Ids = (),
    genres: Names = (),
    exclude_genres: Names = (),
    min_year: int | None = None,
    max_year: int | None = None,
    conditions: Conditions = (),
    include_seen: bool = False,
    attributes: Names = (),
    history: History = (),
    profile: pb.Profile | ProfileFields | None = None,
    as_of_time: datetime | None = None,
    diversity: float = 0.0,
    explain: bool = False,
    page_token: str = "",
    skip_trials: bool = False,
    like_movie_id: Id = "",
    promotions: Promotion | Iterable[Promotion] = (),
    with_user_ids: Ids = (),
    skip_experiment: bool = False,
) -> pb.RecommendRequest:
    """The movies that a user should see next. Someone we know nothing of gets what is trending.

    Args:
        strategy: "default", "neural", "user-cf", "popular", "trending", "newest" or "continue".
        movie_ids: Rank only these. An empty list allows nothing.
        genres: Allow only movies with any of these.
        conditions: Tests that must all hold. Each is a `Condition`, or a dict of its fields, such
            as {"attribute": "certificate", "any_of": ["G", "PG"]}.
        attributes: The names of those to give with each result.
        history: Added to the user's own for this call, oldest first. Each entry is an id
            (watched), an (id, rating) pair, an (id, rating, time) triple or a `Rating`.
        profile: A `Profile`, or a dict of its fields: gender, age, occupation, genres. Each one
            that is set replaces the stored one for this call.
        as_of_time: Says how long ago the user's last event was. The default is now.
        diversity: From 0, the best movies, to 1, good movies unlike each other.
        explain: Give each result a reason.
        page_token: The `next_page_token` of the page before.
        skip_trials: Give no place to new titles that are on trial.
        like_movie_id: Keep near this movie, for a "because you watched" row.
        promotions: Places for a campaign. Each is a `Promotion`, or a dict of a position and
            filters, such as {"position": 3, "genres": "Horror"}.
        with_user_ids: Others who will watch too.
        skip_experiment: Keep this call out of any experiment.
    """
    return pb.RecommendRequest(
        user_id=fields.id_(user_id),
        count=count,
        strategy=fields.strategy(strategy),
        filter=fields.filter_(
            movie_ids=movie_ids,
            exclude_movie_ids=exclude_movie_ids,
            genres=genres,
            exclude_genres=exclude_genres,
            min_year=min_year,
            max_year=max_year,
            conditions=conditions,
            include_seen=include_seen,
        ),
        attributes=fields.listed(attributes),
        history=fields.ratings(history),
        profile=fields.profile(profile),
        as_of_time=fields.timestamp(as_of_time),
        diversity=diversity,
        explain=explain,
        page_token=page_token,
        skip_trials=skip_trials,
        like_movie_id=fields.id_(like_movie_id),
        promotions=fields.promotions(promotions),
        with_user_ids=fields.ids(with_user_ids),
        skip_experiment=skip_experiment,
    )


def batch_recommend(
    users: Id | Iterable[Id | pb.RecommendRequest],
    /,
    count: int = 10,
    *,
    distinct: bool = False,
    **options: Unpack[RecommendFields],
) -> pb.BatchRecommendRequest:
    """Many lists in one call, in order, all from the same model.

    Each of `users` is an id, to which `count` and every other option of `recommend` apply,
    or a whole request from `recommend_request`, which is sent as it is. An entry that fails
    has its `error` set: see `raise_for_error`. If `distinct`, no movie is in two of the lists.
    """
    shared, batch = recommend("", count, **options), pb.BatchRecommendRequest(distinct=distinct)
    for user in fields.listed(users):
        if isinstance(user, pb.RecommendRequest):
            batch.requests.append(user)
        else:
            batch.requests.add(user_id=fields.id_(user)).MergeFrom(shared)
    return batch


def recommend_users(
    movie_id: Id, count: int = 10, *, page_token: str = ""
) -> pb.RecommendUsersRequest:
    """The users who have not seen a movie, and are the most likely to want it."""
    return pb.RecommendUsersRequest(
        movie_id=fields.id_(movie_id), count=count, page_token=page_token
    )


def similar_items(
    movie_id: Id, count: int = 10, *, attributes: Names = (), **filters: Unpack[FilterFields]
) -> pb.SimilarItemsRequest:
    """The movies most like a given one. It takes the filters of `recommend`."""
    return pb.SimilarItemsRequest(
        movie_id=fields.id_(movie_id),
        count=count,
        filter=fields.filter_(**filters),
        attributes=fields.listed(attributes),
    )


def similar_users(
    user_id: Id, count: int = 10, *, strategy: Strategy = "default"
) -> pb.SimilarUsersRequest:
    """The users most like a given one: by their vectors, or with "user-cf" by what they rated."""
    return pb.SimilarUsersRequest(
        user_id=fields.id_(user_id), count=count, strategy=fields.strategy(strategy)
    )


def user_favorite(
    user_id: Id,
    *,
    unseen_only: bool = False,
    attributes: Names = (),
    **filters: Unpack[FilterFields],
) -> pb.UserFavoriteRequest:
    """The movie that a user would rate highest, among those with enough ratings to trust."""
    return pb.UserFavoriteRequest(
        user_id=fields.id_(user_id),
        unseen_only=unseen_only,
        filter=fields.filter_(**filters),
        attributes=fields.listed(attributes),
    )


def predict_ratings(user_id: Id, movie_ids: Ids) -> pb.PredictRatingsRequest:
    """The ratings that a user would give, in order, on the data's own scale."""
    return pb.PredictRatingsRequest(user_id=fields.id_(user_id), movie_ids=fields.ids(movie_ids))


def search_movies(
    query: str, count: int = 10, *, attributes: Names = (), **filters: Unpack[FilterFields]
) -> pb.SearchMoviesRequest:
    """Movies by words of their title, and perhaps its year."""
    return pb.SearchMoviesRequest(
        query=query,
        count=count,
        filter=fields.filter_(**filters),
        attributes=fields.listed(attributes),
    )


def get_movies(movie_ids: Ids, *, conditions: Conditions = ()) -> pb.GetMoviesRequest:
    """Movies by id, in order, with all their attributes. The other ids are listed apart."""
    wanted = fields.filter_(conditions=conditions)
    return pb.GetMoviesRequest(movie_ids=fields.ids(movie_ids), filter=wanted)


def list_movies(count: int = 10, *, page_token: str = "") -> pb.ListMoviesRequest:
    """A page of the catalogue, with the movies that are outside their licence windows."""
    return pb.ListMoviesRequest(count=count, page_token=page_token)


def get_user(user_id: Id, count: int = 10, *, page_token: str = "") -> pb.GetUserRequest:
    """A user's profile and their `count` latest ratings. The pages add up to all that is held."""
    return pb.GetUserRequest(user_id=fields.id_(user_id), count=count, page_token=page_token)


def get_model() -> pb.GetModelRequest:
    """What is being served: sizes, genres, attributes and quality."""
    return pb.GetModelRequest()


def get_experiment(name: str = "") -> pb.GetExperimentRequest:
    """How the arms of an A/B test compare. By default, those of the latest."""
    return pb.GetExperimentRequest(name=name)


def record_events(
    events: Event | Iterable[Event], *, request_id: str = ""
) -> pb.RecordEventsRequest:
    """Record up to 10,000 events of any users. Check `rejections`: a bad entry fails alone.

    Each is an `Event`, or a dict of its fields, whose `kind` may be "impression", "click", "save",
    "play", "like", "dislike", "rate" or "remove".
    """
    return pb.RecordEventsRequest(
        events=fields.events(events), request_id=fields.request_id(request_id)
    )


def record_feedback(
    user_id: Id, ratings: History = (), *, remove_movie_ids: Ids = (), request_id: str = ""
) -> pb.RecordFeedbackRequest:
    """Record ratings, given as for `history`, or take them back. Returns once they are on disk."""
    return pb.RecordFeedbackRequest(
        user_id=fields.id_(user_id),
        ratings=fields.ratings(ratings),
        remove_movie_ids=fields.ids(remove_movie_ids),
        request_id=fields.request_id(request_id),
    )


def update_movies(
    movies: Listing | Iterable[Listing] = (),
    *,
    withdraw_movie_ids: Ids = (),
    synced: bool = False,
    request_id: str = "",
) -> pb.UpdateMoviesRequest:
    """Add or replace movies, each a `Movie` or a dict; bring them back, by id; or withdraw them."""
    return pb.UpdateMoviesRequest(
        movies=fields.movies(movies),
        withdraw_movie_ids=fields.ids(withdraw_movie_ids),
        synced=synced,
        request_id=fields.request_id(request_id),
    )


def update_user(
    user_id: Id,
    *,
    profile: pb.Profile | ProfileFields | None = None,
    merge_user_id: Id = "",
    request_id: str = "",
) -> pb.UpdateUserRequest:
    """Replace a user's profile, or move another's events to them, as when a visitor logs in."""
    return pb.UpdateUserRequest(
        user_id=fields.id_(user_id),
        profile=fields.profile(profile),
        merge_user_id=fields.id_(merge_user_id),
        request_id=fields.request_id(request_id),
    )


def delete_user(user_id: Id, *, request_id: str = "") -> pb.DeleteUserRequest:
    """Erase a user. Later feedback under the same id starts a fresh one."""
    return pb.DeleteUserRequest(
        user_id=fields.id_(user_id), request_id=fields.request_id(request_id)
    )
