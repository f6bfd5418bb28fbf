"""From the `Recommender`'s rows to response messages."""

import math
import struct
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import zip_longest

import numpy as np

from matinee.core.arrays import Floats, Rows
from matinee.core.catalog import Catalog
from matinee.core.events import Event, Kind
from matinee.core.filters import check_attributes
from matinee.core.memo import Memo
from matinee.online.user_state import UserState
from matinee.ranking.query import Reason
from matinee.ranking.recommender import Recommender
from matinee.server import movie_messages, wire
from matinee.server.reply_budget import within_limit
from matinee.server.timestamps import set_time, timestamp
from matinee.store.versions import Manifest
from matinee.v1 import recommender_pb2 as pb

MAX_PIECE_BYTES = 2**23  # that one encoder keeps
MAX_PART_BYTES = 2**19  # the same, of each part of the results that have a reason
EXAMPLES = 5
_VALUE_FIELDS = {Kind.RATE: "rating", Kind.PLAY: "progress", Kind.AMOUNT: "amount"}
_float = struct.Struct("<f").pack
_SCORE_TAG = pb.ScoredMovie(score=1).SerializeToString()[:-4]
_PROMOTED = pb.ScoredMovie(promoted=True).SerializeToString()
_RESULTS, _MOVIE = pb.RecommendResponse.RESULTS_FIELD_NUMBER, pb.ScoredMovie.MOVIE_FIELD_NUMBER
_REASON, _CITED = pb.ScoredMovie.REASON_FIELD_NUMBER, pb.ScoredMovie.REASON_MOVIES_FIELD_NUMBER


class ResultEncoder:
    """Serialized `results`, which is field 1 of every response that lists movies.

    Serialized messages merge when joined. So each movie is serialized once, up to its score, and a
    response is these pieces followed by its other fields: several times faster than building it.
    """

    def __init__(self, catalog: Catalog, attributes: Sequence[str] = ()) -> None:
        check_attributes(catalog, attributes)
        self.catalog, plain = catalog, movie_messages.plain(catalog)

        def start(row: int) -> bytes:
            movie = (
                movie_messages.serialized(catalog, attributes, row) if attributes else plain[row]
            )
            return wire.field(_MOVIE, movie) + _SCORE_TAG

        def piece(row: int) -> bytes:
            return wire.field(_RESULTS, start(row) + _float(0))[:-4]

        def ending(reason: Reason) -> bytes:
            cited = [wire.field(_CITED, plain[row]) for row in reason.movies]
            return wire.field(_REASON, reason.text.encode()) + b"".join(cited)

        self._pieces = Memo(piece, MAX_PIECE_BYTES)
        self._starts, self._endings = Memo(start, MAX_PART_BYTES), Memo(ending, MAX_PART_BYTES)

    def __call__(
        self,
        movies: Rows,
        scores: Floats,
        reasons: Sequence[Reason] = (),
        promoted: Collection[int] = (),
    ) -> bytes:
        if reasons or promoted:
            entries = zip_longest(movies.tolist(), scores.tolist(), reasons)
            marked = (self._marked(*entry, entry[0] in promoted) for entry in entries)
            return b"".join(within_limit(marked))
        pieces, pairs = self._pieces, zip(movies.tolist(), scores.tolist(), strict=True)
        return b"".join([pieces[row] + _float(score) for row, score in pairs])

    def one(self, row: int, score: float) -> bytes:
        return self._pieces[row] + _float(score)

    def _marked(self, row: int, score: float, reason: Reason | None, promoted: bool) -> bytes:
        ending = self._endings[reason] if reason else b""
        return wire.field(
            _RESULTS, self._starts[row] + _float(score) + ending + _PROMOTED * promoted
        )


def listed(catalog: Catalog, rows: Iterable[int]) -> Iterator[bytes]:
    """Serialized `movies` with all their attributes, for GetMovies and ListMovies."""
    movies = movie_messages.detailed(catalog)
    return (wire.field(pb.GetMoviesResponse.MOVIES_FIELD_NUMBER, movies[row]) for row in rows)


def scored_users(found: Iterable[tuple[str, float]]) -> list[pb.ScoredUser]:
    return [pb.ScoredUser(user_id=user_id, score=score) for user_id, score in found]


def event(user_id: str, given: Event, make: Callable[..., pb.Event] = pb.Event) -> pb.Event:
    """To save a copy, `make` may be the `add` of the list that it is for."""
    movie_id, kind, value, time = given
    number = pb.EVENT_KIND_PLAY if kind is Kind.AMOUNT else kind
    held = make(user_id=user_id, movie_id=movie_id, kind=number)
    if not math.isnan(value):
        setattr(held, _VALUE_FIELDS[kind], value)
    if time is None or math.isnan(time):
        held.undated = True
    else:
        set_time(held.time, time)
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
