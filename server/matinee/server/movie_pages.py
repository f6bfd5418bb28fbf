"""ListMovies' pages, which add up to the catalogue."""

import numpy as np

from matinee.core.catalog import Catalog, Status
from matinee.core.errors import InvalidRequestError
from matinee.ranking.paging import MALFORMED
from matinee.server.movie_messages import message
from matinee.v1 import recommender_pb2 as pb

PAGE_BYTES = 2 * 2**20  # past which a page ends early, since stock clients take at most 4 MiB


def page(catalog: Catalog, version: str, size: int, token: str) -> pb.ListMoviesResponse:
    """A token is a row of one version. Another may number its rows anew, so it starts again."""
    start, _, of = (token or f"0 {version}").partition(" ")
    if not (of and start.isascii() and start.isdecimal() and len(start) < 10):
        raise InvalidRequestError(MALFORMED)
    first, response, used = int(start) * (of == version), pb.ListMoviesResponse(), 0
    for row in (first + np.flatnonzero(catalog.statuses[first:] == Status.LISTED.value))[
        : size + 1
    ].tolist():
        if len(response.movies) == size or used > PAGE_BYTES:
            response.next_page_token = f"{row} {version}"
            break
        response.movies.append(movie := message(catalog[row]))
        used += movie.ByteSize()
    response.model_version = version
    return response
