"""ListMovies' pages, which add up to the catalogue."""

import numpy as np

from matinee.core.catalog import Catalog, Status
from matinee.core.errors import InvalidRequestError
from matinee.ranking.paging import MALFORMED
from matinee.server import replies
from matinee.v1 import recommender_pb2 as pb

PAGE_BYTES = 2 * 2**20  # past which a page ends early, since stock clients take at most 4 MiB


def page(catalog: Catalog, version: str, size: int, token: str) -> bytes:
    """A token is a row of one version. Another may number its rows anew, so it starts again."""
    start, _, of = (token or f"0 {version}").partition(" ")
    if not (of and start.isascii() and start.isdecimal() and len(start) < 10):
        raise InvalidRequestError(MALFORMED)
    first = int(start) * (of == version)
    rows = first + np.flatnonzero(catalog.statuses[first:] == Status.LISTED.value)[: size + 1]
    parts, used, rest = [], 0, pb.ListMoviesResponse(model_version=version)
    for part in replies.listed(catalog, rows[:size].tolist()):
        parts.append(part)
        if (used := used + len(part)) > PAGE_BYTES:
            break
    if len(rows) > len(parts):
        rest.next_page_token = f"{rows[len(parts)]} {version}"
    return b"".join(parts) + rest.SerializeToString()
