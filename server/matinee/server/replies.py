"""From the `Recommender`'s rows to response messages."""

import math
import struct
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.core.catalog import Catalog
from matinee.core.events import Event, Kind
from matinee.core.filters import check_attributes
from matinee.online.user_state import UserState
from matinee.ranking.query import Reason
from matinee.ranking.recommender import Recommender
from matinee.server.movie_messages import message
from matinee.server.reply_budget import check_size
from matinee.server.timestamps import timestamp
from matinee.store.versions import Manifest
from matinee.v1 import recommender_pb2 as pb

MAX_PIECE_BYTES = 2**23  # that one encoder keeps
EXAMPLES = 5
_VALUE_FIELDS = {Kind.RATE: "rating", Kind.PLAY: "progress", Kind.AMOUNT: "amount"}
_float = struct.Struct("<f").pack


def movie(catalog: Catalog, row: int, attributes: Sequence[str] = ()) -> pb.Movie:
    return message(catalog[row], attributes)


class ResultEncoder:
    """Serialized `results`, which is field 1 of every response that lists movies.

    Serialized messages merge when joined. So each movie is serialized once, up to its score, and a
    response is these pieces followed by its other fields: several times faster than building it.
    """

    def __init__(self, catalog: Catalog, attributes: Sequence[str] = ()) -> None:
        check_attributes(catalog, attributes)
        self.catalog, self._attributes = catalog, attributes
        self._pieces: dict[int, bytes] = {}
        self._size = 0

    def __call__(
        self,
        movies: Rows,
        scores: Floats,
        reasons: Sequence[Reason] = (),
        promoted: Collection[int] = (),
    ) -> bytes:
        if reasons or promoted:
            entries = zip_longest(movies.tolist(), scores.tolist(), reasons)
            parts, size = [], 0
            for row, score, reason in entries:
                plain = reason is None and row not in promoted
                whole = (
                    self.one(row, score)
                    if plain
                    else self._marked(row, score, reason, row in promoted)
                )
                check_size(size := size + len(whole))
                parts.append(whole)
            return b"".join(parts)
        known, pairs = self._pieces.get, zip(movies.tolist(), scores.tolist(), strict=True)
        return b"".join([(known(row) or self._piece(row)) + _float(score) for row, score in pairs])

    def one(self, row: int, score: float) -> bytes:
        return (self._pieces.get(row) or self._piece(row)) + _float(score)

    def _piece(self, row: int) -> bytes:
        if self._size >= MAX_PIECE_BYTES:
            self._pieces, self._size = {}, 0
        result = pb.ScoredMovie(movie=movie(self.catalog, row, self._attributes), score=1)
        piece = self._pieces[row] = pb.RecommendResponse(results=[result]).SerializeToString()[:-4]
        self._size += len(piece)
        return piece

    def _marked(self, row: int, score: float, reason: Reason | None, promoted: bool) -> bytes:
        text, cited = reason or Reason("")
        result = pb.ScoredMovie(
            movie=movie(self.catalog, row, self._attributes),
            score=score,
            reason=text,
            reason_movies=[movie(self.catalog, each) for each in cited],
            promoted=promoted,
        )
        return pb.RecommendResponse(results=[result]).SerializeToString()


def scored_users(found: Iterable[tuple[str, float]]) -> list[pb.ScoredUser]:
    return [pb.ScoredUser(user_id=user_id, score=score) for user_id, score in found]


def event(user_id: str, given: Event) -> pb.Event:
    movie_id, kind, value, time = given
    held = pb.Event(user_id=user_id, movie_id=movie_id)
    held.kind = pb.EVENT_KIND_PLAY if kind is Kind.AMOUNT else pb.EventKind.ValueType(kind)
    if not math.isnan(value):
        setattr(held, _VALUE_FIELDS[kind], value)
    if time is None or math.isnan(time):
        held.undated = True
    else:
        held.time.FromMicroseconds(round(time * 1e6))
    return held


def summary(manifest: Manifest, recommender: Recommender, users: UserState) -> pb.GetModelResponse:
    dataset = recommender.model.dataset
    return pb.GetModelResponse(
        model_version=manifest.name,
        build_time=timestamp(manifest.build_time),
        data_name=dataset.name,
        simulated=dataset.simulated,
        user_count=len(users),
        movie_count=int(np.count_nonzero(recommender.catalog.available)),
        rating_count=len(dataset.ratings),
        min_rating=dataset.scale.low,
        max_rating=dataset.scale.high,
        watches_only=not recommender.model.predicts_ratings,
        genres=sorted(recommender.catalog.genres.values()),
        attributes=[
            pb.Attribute(name=name, type=kind)
            for name, kind in recommender.catalog.attributes.values()
        ],
        search_recalls=recommender.model.recalls,
        quality=[pb.Figure(**metric) for metric in recommender.model.quality],
        training=[pb.Epoch(**epoch) for epoch in recommender.model.training],
        example_user_ids=users.examples(EXAMPLES),
    )
