"""The RPCs. Each reads its request, asks the `Recommender`, and writes its response."""

from google.protobuf.wrappers_pb2 import BytesValue

from matinee.core import writes
from matinee.core.errors import MatineeError
from matinee.core.events import Event
from matinee.core.writes import bounded
from matinee.online.tailer import Snapshot
from matinee.ranking.query import list_size
from matinee.server import replies, requests
from matinee.server.metrics import Metrics
from matinee.server.requests import texts
from matinee.server.status import status
from matinee.v1 import recommender_pb2 as pb


class Service:
    """Answers from one model and catalogue. A method returns a message, or one serialized."""

    def __init__(self, snapshot: Snapshot, metrics: Metrics) -> None:
        self._metrics = metrics
        self.snapshot, self._version = snapshot, snapshot.manifest.name
        self._recommender, self._catalog = snapshot.recommender, snapshot.recommender.catalog
        self._encode = replies.ResultEncoder(self._catalog)
        self._constant = [
            pb.RecommendResponse(personalized=each, model_version=self._version).SerializeToString()
            for each in (False, True)
        ]

    def Recommend(self, request: pb.RecommendRequest) -> bytes:
        page = self._recommender.recommend(requests.query(request))
        self._metrics.listed(personalized=page.personalized)
        rest = pb.RecommendResponse(next_page_token=page.next_page_token)
        if page.unknown_movie_ids:
            rest.unknown_movie_ids.extend(page.unknown_movie_ids)
        results = self._encode(page.movies, page.scores, page.reasons)
        return results + self._constant[page.personalized] + rest.SerializeToString()

    def BatchRecommend(self, request: pb.BatchRecommendRequest) -> bytes:
        # On the wire, an embedded message is the same as its bytes.
        entries = (
            BytesValue(value=self._entry(each)).SerializeToString()
            for each in requests.batch(request.requests)
        )
        return (
            b"".join(entries)
            + pb.BatchRecommendResponse(model_version=self._version).SerializeToString()
        )

    def _entry(self, request: pb.RecommendRequest) -> bytes:
        try:
            return self.Recommend(request)
        except MatineeError as failure:
            code, message = status(failure)
            error = pb.Error(code=code.value[0], message=message)
            return pb.RecommendResponse(
                error=error, model_version=self._version
            ).SerializeToString()

    def SimilarItems(self, request: pb.SimilarItemsRequest) -> bytes:
        wanted = requests.filter_(request)
        movie_id = bounded("movie_id", request.movie_id)
        found = self._recommender.similar_items(movie_id, request.count, wanted)
        return (
            self._encode(*found)
            + pb.SimilarItemsResponse(model_version=self._version).SerializeToString()
        )

    def SimilarUsers(self, request: pb.SimilarUsersRequest) -> pb.SimilarUsersResponse:
        strategy = requests.strategy(request.strategy)
        user_id = bounded("user_id", request.user_id)
        found = self._recommender.similar_users(user_id, request.count, strategy)
        return pb.SimilarUsersResponse(
            results=[pb.ScoredUser(user_id=user_id, score=score) for user_id, score in found],
            model_version=self._version,
        )

    def UserFavorite(self, request: pb.UserFavoriteRequest) -> bytes:
        movie, rating, seen = self._recommender.favorite(
            bounded("user_id", request.user_id), unseen_only=request.unseen_only
        )
        rest = pb.UserFavoriteResponse(seen=seen, model_version=self._version)
        return self._encode.one(movie, rating) + rest.SerializeToString()

    def PredictRatings(self, request: pb.PredictRatingsRequest) -> pb.PredictRatingsResponse:
        user_id, movie_ids = (
            bounded("user_id", request.user_id),
            texts("movie_ids", request.movie_ids),
        )
        return pb.PredictRatingsResponse(
            ratings=self._recommender.predict(user_id, movie_ids).tolist(),
            unknown_movie_ids=self._catalog.unavailable(movie_ids),
            model_version=self._version,
        )

    def SearchMovies(self, request: pb.SearchMoviesRequest) -> bytes:
        requests.at_most(requests.MAX_QUERY_LENGTH, "query", request.query)
        found = self._recommender.search(request.query, request.count)
        return (
            self._encode(*found)
            + pb.SearchMoviesResponse(model_version=self._version).SerializeToString()
        )

    def GetMovies(self, request: pb.GetMoviesRequest) -> pb.GetMoviesResponse:
        catalog, movie_ids = self._catalog, texts("movie_ids", request.movie_ids)
        return pb.GetMoviesResponse(
            movies=[
                replies.movie(catalog, row)
                for row in catalog.known(movie_ids)
                if catalog.available[row]
            ],
            unknown_movie_ids=catalog.unavailable(movie_ids),
            model_version=self._version,
        )

    def GetUser(self, request: pb.GetUserRequest) -> pb.GetUserResponse:
        size = list_size(request.count)
        user = self.snapshot.users.known(self._catalog, bounded("user_id", request.user_id))
        response = replies.user(self._catalog, user, size)
        response.user_id, response.model_version = request.user_id, self._version
        return response

    def GetModel(self, _request: pb.GetModelRequest) -> pb.GetModelResponse:
        response = replies.summary(self.snapshot.manifest, self._recommender, self.snapshot.users)
        response.pending_event_count = self.snapshot.pending
        return response

    def RecordFeedback(self, request: pb.RecordFeedbackRequest) -> pb.RecordFeedbackResponse:
        event = writes.feedback(
            self._catalog,
            self._recommender.model.dataset.scale,
            request.user_id,
            requests.ratings("ratings", request.ratings),
            texts("remove_movie_ids", request.remove_movie_ids),
        )
        repeated = self._record(event, request.request_id)
        return pb.RecordFeedbackResponse(model_version=self._version, repeated=repeated)

    def UpdateMovies(self, request: pb.UpdateMoviesRequest) -> pb.UpdateMoviesResponse:
        event = writes.movie_changes(
            self._catalog,
            requests.listings(request.movies),
            texts("withdraw_movie_ids", request.withdraw_movie_ids),
        )
        repeated = self._record(event, request.request_id)
        return pb.UpdateMoviesResponse(model_version=self._version, repeated=repeated)

    def DeleteUser(self, request: pb.DeleteUserRequest) -> pb.DeleteUserResponse:
        event = writes.erasure(bounded("user_id", request.user_id))
        known = request.user_id in self.snapshot.users
        repeated = self._record(event, request.request_id)
        return pb.DeleteUserResponse(model_version=self._version, repeated=repeated, known=known)

    def _record(self, event: Event, request_id: str) -> bool:
        """Whether the request was a repeat, and so changed nothing."""
        return not self.snapshot.log.append(event, bounded("request_id", request_id))
