"""RecommendResponses: from one version, or from the arm of an experiment that the user is in."""

from functools import lru_cache, partial

from matinee.core.experiment import Arm
from matinee.online.experiment import RunningExperiment
from matinee.online.tailer import Snapshot
from matinee.ranking.batch import Batch
from matinee.ranking.query import Strategy
from matinee.server import requests
from matinee.server.metrics import Metrics
from matinee.server.replies import ResultEncoder
from matinee.v1 import recommender_pb2 as pb

ENCODERS = 8  # for different choices of attributes


class ListReplies:
    """From one model and catalogue."""

    def __init__(self, snapshot: Snapshot, metrics: Metrics) -> None:
        self.snapshot, self._metrics = snapshot, metrics
        self._plain = ResultEncoder(catalog := snapshot.recommender.catalog)
        self._encoders = lru_cache(ENCODERS)(partial(ResultEncoder, catalog))
        version = snapshot.manifest.name
        self._constant = [
            pb.RecommendResponse(personalized=each, model_version=version).SerializeToString()
            for each in (False, True)
        ]

    def encoder(self, request: requests.Listed) -> ResultEncoder:
        return self._encoders(requests.attributes(request)) if request.attributes else self._plain

    def answer(
        self,
        request: pb.RecommendRequest,
        batch: Batch | None = None,
        arm: Arm | None = None,
        strategy: Strategy | None = None,
    ) -> tuple[bytes, pb.RecommendResponse]:
        """A response in two parts: what is serialized already, and what may yet change."""
        encode, query = self.encoder(request), requests.query(request)
        if strategy:
            query = query._replace(strategy=strategy)
        page = self.snapshot.recommender.recommend(query, batch)
        self._metrics.listed(arm, personalized=page.personalized)
        rest = pb.RecommendResponse(next_page_token=page.next_page_token)
        if page.unknown_movie_ids:
            rest.unknown_movie_ids.extend(page.unknown_movie_ids)
        results = encode(page.movies, page.scores, page.reasons, page.promoted)
        return results + self._constant[page.personalized], rest


class ArmReplies:
    """The same, while an experiment runs."""

    def __init__(
        self, running: RunningExperiment, control: ListReplies, treatment: ListReplies
    ) -> None:
        self.running, self.arms = running, (control, treatment)
        self._experiment = experiment = running.experiment
        # An outside system's users get a plain list, for when that system fails.
        own = None if experiment.version else Strategy.named(experiment.strategy or "popular")
        self._strategies = None, own
        self._labels = [pb.RecommendResponse(arm=arm.label).SerializeToString() for arm in Arm]

    def answer(
        self, request: pb.RecommendRequest, batch: Batch | None = None
    ) -> tuple[bytes, pb.RecommendResponse]:
        user_id, experiment = request.user_id, self._experiment
        # A group's members may be in different arms.
        exempt = not user_id or request.skip_experiment or len(request.with_user_ids)
        if exempt or (request.strategy and not experiment.version):
            return self.arms[Arm.CONTROL].answer(request, batch)
        arm = experiment.arm(user_id)
        results, rest = self.arms[arm].answer(request, batch, arm, self._strategies[arm])
        rest.recommendation_id = self.running.listed(user_id, arm)
        return results + self._labels[arm], rest
