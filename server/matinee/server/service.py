"""The RPCs. Each reads its request, asks the `Recommender`, and writes its response."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from google.protobuf.wrappers_pb2 import BytesValue

from matinee.core import filters, validation
from matinee.core.errors import InvalidRequestError, LogError, MatineeError
from matinee.core.events import Event, Kind
from matinee.core.texts import bounded
from matinee.core.writes import Write, tombstone
from matinee.online.loader import ModelLoader
from matinee.online.tailer import Snapshot
from matinee.ranking.batch import Batch
from matinee.ranking.query import list_size
from matinee.server import (
    experiment_replies,
    movie_pages,
    replies,
    requests,
    user_pages,
)
from matinee.server.bulk import BulkScheduler
from matinee.server.list_replies import ArmReplies, ListReplies
from matinee.server.metrics import Metrics
from matinee.server.reply_budget import check_size, within_limit
from matinee.server.requests import texts
from matinee.server.status import status
from matinee.v1 import recommender_pb2 as pb


class Service:
    """Answers from one model and catalogue. A method returns a message, or one serialized."""

    def __init__(
        self, snapshot: Snapshot, loader: ModelLoader, metrics: Metrics, bulk: BulkScheduler
    ) -> None:
        self._loader, self._metrics, self._bulk = loader, metrics, bulk
        self.snapshot, self._version = snapshot, snapshot.manifest.name
        self._recommender, self._catalog = snapshot.recommender, snapshot.recommender.catalog
        self._scale = self._recommender.model.dataset.scale
        self._own = ListReplies(snapshot, metrics)
        self._encoder = self._own.encoder
        self._arms: ArmReplies | None = None

    def Recommend(self, request: pb.RecommendRequest) -> bytes:
        results, rest = self._lists().answer(request)
        return results + rest.SerializeToString()

    def BatchRecommend(self, request: pb.BatchRecommendRequest) -> bytes:
        lists, asked, size = self._lists(), requests.batch(request.requests), 0
        batch = Batch(distinct=request.distinct, tokens=(each.page_token for each in asked))

        def entry(each: pb.RecommendRequest) -> tuple[bytes, pb.RecommendResponse]:
            nonlocal size
            try:
                results, rest = lists.answer(each, batch)
            except MatineeError as failure:
                return b"", pb.RecommendResponse(error=_error(failure), model_version=self._version)
            check_size(size := size + len(results) + rest.ByteSize())
            return results, rest

        parts = []
        for results, rest in self._bulk.map(entry, asked):
            if batch.distinct and rest.next_page_token:
                rest.next_page_token = batch.widened(rest.next_page_token, len(asked))
            # On the wire, an embedded message is the same as its bytes.
            parts.append(BytesValue(value=results + rest.SerializeToString()).SerializeToString())
        ending = pb.BatchRecommendResponse(model_version=self._version)
        return b"".join(parts) + ending.SerializeToString()

    def RecommendUsers(self, request: pb.RecommendUsersRequest) -> pb.RecommendUsersResponse:
        movie_id = bounded("movie_id", request.movie_id)
        found, token = self._recommender.recommend_users(
            movie_id, request.count, request.page_token
        )
        return pb.RecommendUsersResponse(
            results=replies.scored_users(found), next_page_token=token, model_version=self._version
        )

    def SimilarItems(self, request: pb.SimilarItemsRequest) -> bytes:
        wanted, encode = requests.filter_(request), self._encoder(request)
        movie_id = bounded("movie_id", request.movie_id)
        found = self._recommender.similar_items(movie_id, request.count, wanted)
        return (
            encode(*found)
            + pb.SimilarItemsResponse(model_version=self._version).SerializeToString()
        )

    def SimilarUsers(self, request: pb.SimilarUsersRequest) -> pb.SimilarUsersResponse:
        strategy = requests.strategy(request.strategy)
        user_id = bounded("user_id", request.user_id)
        found = self._recommender.similar_users(user_id, request.count, strategy)
        return pb.SimilarUsersResponse(
            results=replies.scored_users(found),
            model_version=self._version,
        )

    def UserFavorite(self, request: pb.UserFavoriteRequest) -> bytes:
        encode = self._encoder(request)
        movie, rating, seen = self._recommender.favorite(
            bounded("user_id", request.user_id),
            requests.filter_(request),
            unseen_only=request.unseen_only,
        )
        rated = self._recommender.model.predicts_ratings
        rest = pb.UserFavoriteResponse(
            seen=seen, model_version=self._version, watches_only=not rated
        )
        return encode.one(movie, rating * rated) + rest.SerializeToString()

    def PredictRatings(self, request: pb.PredictRatingsRequest) -> pb.PredictRatingsResponse:
        user_id, movie_ids = (
            bounded("user_id", request.user_id),
            texts("movie_ids", request.movie_ids),
        )
        return pb.PredictRatingsResponse(
            ratings=self._recommender.predict(user_id, movie_ids).tolist(),
            unknown_movie_ids=self._catalog.unavailable(movie_ids),
            model_version=self._version,
            watches_only=not self._recommender.model.predicts_ratings,
            unknown_user=user_id not in self.snapshot.users,
        )

    def SearchMovies(self, request: pb.SearchMoviesRequest) -> bytes:
        requests.at_most(requests.MAX_QUERY_LENGTH, "query", request.query)
        encode = self._encoder(request)
        found = self._recommender.search(request.query, request.count, requests.filter_(request))
        return (
            encode(*found)
            + pb.SearchMoviesResponse(model_version=self._version).SerializeToString()
        )

    def GetMovies(self, request: pb.GetMoviesRequest) -> bytes:
        catalog, movie_ids = self._catalog, texts("movie_ids", request.movie_ids)
        allowed = filters.allowed(catalog, requests.filter_(request))
        rows = [row for row in catalog.known(movie_ids) if allowed[row]]
        found = {catalog.ids[row] for row in rows}
        rest = pb.GetMoviesResponse(
            unknown_movie_ids=[each for each in dict.fromkeys(movie_ids) if each not in found],
            model_version=self._version,
        )
        return b"".join(within_limit(replies.listed(catalog, rows))) + rest.SerializeToString()

    def ListMovies(self, request: pb.ListMoviesRequest) -> bytes:
        size, token = list_size(request.count), request.page_token
        return movie_pages.page(self._catalog, self._version, size, token)

    def GetUser(self, request: pb.GetUserRequest) -> pb.GetUserResponse:
        user_id, size = bounded("user_id", request.user_id), list_size(request.count)
        users = self.snapshot.users
        response = user_pages.page(self._catalog, users, user_id, size, request.page_token)
        response.model_version = self._version
        return response

    def GetModel(self, _request: pb.GetModelRequest) -> pb.GetModelResponse:
        response = replies.summary(self.snapshot.manifest, self._recommender, self.snapshot.users)
        response.pending_event_count = self.snapshot.pending
        return response

    def GetExperiment(self, request: pb.GetExperimentRequest) -> pb.GetExperimentResponse:
        if running := self._loader.experiment:
            with suppress(LogError):  # as on a full disk, where the results can still be read
                running.save()
        return experiment_replies.status(self.snapshot.log, bounded("name", request.name))

    def RecordEvents(self, request: pb.RecordEventsRequest) -> pb.RecordEventsResponse:
        requests.at_most(requests.MAX_EVENTS, "events", request.events)
        response, events = pb.RecordEventsResponse(model_version=self._version), []
        for index, given in enumerate(request.events):
            try:
                user_id, event = given.user_id, requests.event(given)
                validation.check_event(self._catalog, self._scale, user_id, event)
                events.append((user_id, event, given.recommendation_id))
            except InvalidRequestError as failure:
                response.rejections.add(index=index, error=_error(failure))
        writes: list[Write] = [*validation.activities(self._scale, (each[:2] for each in events))]
        if shown := [
            (user, each.movie_id) for user, each, _ in events if each.kind is Kind.IMPRESSION
        ]:
            writes += self.snapshot.live.unrecorded(shown)
        response.repeated = self._record(writes, "events ", request.request_id, events)
        if not response.repeated:
            self._count(event.kind for _, event, _ in events)
        return response

    def RecordFeedback(self, request: pb.RecordFeedbackRequest) -> pb.RecordFeedbackResponse:
        ratings = requests.ratings("ratings", request.ratings)
        writes = validation.feedback(
            self._catalog,
            self._scale,
            request.user_id,
            ratings,
            texts("remove_movie_ids", request.remove_movie_ids),
        )
        scope = f"feedback {tombstone(request.user_id)}"
        events = ((request.user_id, each, "") for each in ratings)
        if not (repeated := self._record(writes, scope, request.request_id, events)):
            self._count(event.kind for event in writes[0].events)
        return pb.RecordFeedbackResponse(model_version=self._version, repeated=repeated)

    def UpdateMovies(self, request: pb.UpdateMoviesRequest) -> pb.UpdateMoviesResponse:
        changes = validation.movie_changes(
            self._catalog,
            requests.listings(request.movies),
            texts("withdraw_movie_ids", request.withdraw_movie_ids),
            synced=request.synced,
        )
        repeated = self._record([changes], "movies ", request.request_id)
        return pb.UpdateMoviesResponse(model_version=self._version, repeated=repeated)

    def UpdateUser(self, request: pb.UpdateUserRequest) -> pb.UpdateUserResponse:
        user_id = request.user_id
        profile = requests.profile(request.profile) if request.HasField("profile") else None
        writes = validation.user_changes(self._catalog, user_id, profile, request.merge_user_id)
        repeated = self._record(writes, f"user {tombstone(user_id)}", request.request_id)
        return pb.UpdateUserResponse(model_version=self._version, repeated=repeated)

    def DeleteUser(self, request: pb.DeleteUserRequest) -> pb.DeleteUserResponse:
        erasure = validation.erasure(bounded("user_id", request.user_id))
        known = request.user_id in self.snapshot.users
        repeated = self._record([erasure], f"erasure {erasure.tombstone}", request.request_id)
        return pb.DeleteUserResponse(model_version=self._version, repeated=repeated, known=known)

    def _lists(self) -> ListReplies | ArmReplies:
        if (running := self._loader.experiment) is None:
            self._arms = None
            return self._own
        snapshot, arms = running.tailer.snapshot() if running.tailer else self.snapshot, self._arms
        if arms is None or arms.running is not running or arms.arms[1].snapshot is not snapshot:
            other = ListReplies(snapshot, self._metrics) if running.tailer else self._own
            arms = self._arms = ArmReplies(running, self._own, other)
        return arms

    def _record(
        self,
        writes: Sequence[Write],
        scope: str,
        request_id: str,
        events: Iterable[tuple[str, Event, str]] = (),
    ) -> bool:
        """Whether the request was a repeat within its `scope`, and so changed nothing.

        Logs hold hashes of the scopes, so one that has been released must never change. `events`,
        each between its user and its `recommendation_id`, count towards a running experiment.
        """
        request = f"{scope} {request_id}" if bounded("request_id", request_id) else ""
        running = self._loader.experiment
        also = running.recorder(events, self._scale) if running else None
        return bool(writes) and not self.snapshot.log.append(writes, request, also)

    def _count(self, kinds: Iterable[Kind]) -> None:
        for kind in kinds:
            self._metrics.recorded(kind)


def _error(failure: MatineeError) -> pb.Error:
    code, message = status(failure)
    return pb.Error(code=code.value[0], message=message)
