"""The servers that Matinee is compared with. Takes "limit" or "peer", and a store for its data.

Both have Matinee's thread count, and join their answers from movies serialized in advance.
"""

import struct
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks.speed.load import SERVICE
from benchmarks.speed.processes import ROOT
from matinee.core.dataset import Dataset
from matinee.core.movies import Movies
from matinee.server.dispatcher import THREADS
from matinee.store.store import Store
from matinee.v1 import recommender_pb2 as pb

PEER = ROOT / ".venv" / "peer"
FACTORS, COUNT = 64, 10

Handler = Callable[[bytes, grpc.ServicerContext], bytes]


def limit(dataset: Dataset) -> Handler:
    answer = _encoder(dataset.movies)(range(COUNT), [1.0] * COUNT)
    return lambda _body, _context: answer


def peer(dataset: Dataset) -> Handler:
    sys.path.append(str(PEER))
    from implicit.cpu.als import AlternatingLeastSquares  # type: ignore[import-not-found]

    threadpool_limits(1, "blas")
    ratings, width = dataset.ratings, len(dataset.movies.ids)
    matrix = csr_matrix(
        (ratings.stars, ratings.movies, ratings.starts),
        (len(dataset.users.ids), width),
        dtype=np.float32,
        copy=True,
    )
    model = AlternatingLeastSquares(FACTORS, regularization=30, num_threads=1, random_state=0)
    model.fit(matrix, show_progress=False)
    # Slicing a sparse row costs about as much as scoring it, so that is done once.
    users = {user_id: (row, matrix[row]) for row, user_id in enumerate(dataset.users.ids)}
    columns = {movie_id: column for column, movie_id in enumerate(dataset.movies.ids)}
    encode = _encoder(dataset.movies)

    def recommend(body: bytes, _context: grpc.ServicerContext) -> bytes:
        request = pb.RecommendRequest.FromString(body)
        if history := request.history:
            values = np.array([each.rating for each in history], np.float32)
            seen = np.array([columns[each.movie_id] for each in history], np.int32)
            own = csr_matrix((values, seen, np.array([0, len(seen)], np.int32)), (1, width))
            movies, scores = model.recommend(0, own, COUNT, recalculate_user=True)
        else:
            movies, scores = model.recommend(*users[request.user_id], COUNT)
        return encode(movies.tolist(), scores.tolist())

    return recommend


def _encoder(movies: Movies) -> Callable[[Iterable[int], Iterable[float]], bytes]:
    """From movies' rows and scores to a RecommendResponse."""
    heads, pack = [], struct.Struct("<f").pack
    details = zip(movies.ids, movies.titles, movies.years.tolist(), movies.genres, strict=True)
    for movie_id, title, year, genres in details:
        movie = pb.Movie(movie_id=movie_id, title=title, year=year, genres=genres)
        whole = pb.RecommendResponse(results=[pb.ScoredMovie(movie=movie, score=1)])
        heads.append(whole.SerializeToString()[:-4])  # the score is the last four bytes
    return lambda rows, scores: b"".join(
        [heads[row] + pack(score) for row, score in zip(rows, scores, strict=True)]
    )


def main(kind: str, folder: str) -> None:
    store = Store(Path(folder))
    handler = {"limit": limit, "peer": peer}[kind](store.open(store.current()).model.dataset)
    server = grpc.server(ThreadPoolExecutor(THREADS))
    server.add_registered_method_handlers(
        SERVICE, {"Recommend": grpc.unary_unary_rpc_method_handler(handler)}
    )
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"Serving on 127.0.0.1:{port}", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main(*sys.argv[1:])
