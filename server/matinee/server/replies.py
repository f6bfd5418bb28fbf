"""From the `Recommender`'s rows to response messages."""

from collections.abc import Sequence

from google.protobuf.timestamp_pb2 import Timestamp

from matinee.index.catalog import Catalog
from matinee.index.dataset import Floats, Rows
from matinee.index.reasons import Reason
from matinee.index.recommender import Recommender
from matinee.index.store import Manifest
from matinee.v1 import recommender_pb2 as pb


def movie(catalog: Catalog, row: int) -> pb.Movie:
    movies = catalog.movies
    return pb.Movie(
        movie_id=movies.ids[row],
        title=movies.titles[row],
        year=movies.years.item(row),
        genres=movies.genres[row],
    )


def results(
    catalog: Catalog, movies: Rows, scores: Floats, reasons: Sequence[Reason] = ()
) -> list[pb.ScoredMovie]:
    scored = [
        pb.ScoredMovie(movie=movie(catalog, row), score=score)
        for row, score in zip(movies.tolist(), scores.tolist(), strict=True)
    ]
    for result, reason in zip(scored, reasons, strict=False):
        result.reason = reason.text
        result.reason_movies.extend(movie(catalog, row) for row in reason.movies)
    return scored


def summary(manifest: Manifest, recommender: Recommender) -> pb.GetModelResponse:
    dataset = recommender.model.dataset
    return pb.GetModelResponse(
        model_version=manifest.name,
        build_time=timestamp(manifest.build_time),
        data_name=dataset.name,
        simulated=dataset.simulated,
        user_count=len(recommender.audience),
        movie_count=int(recommender.catalog.offered.sum()),
        rating_count=len(dataset.ratings),
        min_rating=dataset.scale.low,
        max_rating=dataset.scale.high,
        genres=recommender.catalog.genres,
        quality=[pb.Figure(**figure) for figure in recommender.model.quality],
    )


def timestamp(seconds: float) -> Timestamp:
    stamp = Timestamp()
    stamp.FromMicroseconds(round(seconds * 1e6))
    return stamp
