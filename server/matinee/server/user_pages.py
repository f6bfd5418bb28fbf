"""GetUser's pages, which add up to everything that is held about a person."""

import math
import struct
from collections import defaultdict

import numpy as np

from matinee.core.aggregation import Evidence
from matinee.core.catalog import Catalog
from matinee.core.errors import InvalidRequestError
from matinee.core.events import as_events
from matinee.online.user_state import UserState
from matinee.server import movie_messages, replies
from matinee.server.timestamps import set_time
from matinee.v1 import recommender_pb2 as pb

SEEN, UNSEEN, WITHOUT_EFFECT = range(3)  # The last were taken back, or stopped at once.
_TOKEN = struct.Struct("<idi")  # a group, an age and a row


def page(
    catalog: Catalog, users: UserState, user_id: str, size: int, token: str
) -> pb.GetUserResponse:
    """A token is the last movie's place in the order, so events that arrive shift no page."""
    user, records = users.known(catalog, user_id), users.events(catalog, user_id)
    seen, gone = user.evidence >= Evidence.WATCHED.value, records[:0]
    if len(records) > len(user.movies):
        gone = records[np.isin(records["movie"], user.movies, invert=True)][::-1]
        gone = gone[np.unique(gone["movie"], return_index=True)[1]]  # the last of each movie
    movies, times = np.append(user.movies, gone["movie"]), np.append(user.times, gone["time"])
    groups = np.append(np.where(seen, SEEN, UNSEEN), np.full(len(gone), WITHOUT_EFFECT))
    ages = -np.fmax(times, -np.inf)
    # A build shuffles the undated, so their order is that of their rows.
    ties = np.where(np.isnan(times), movies, np.arange(len(movies)))
    order = np.lexsort((-ties, ages, groups))
    if token:
        group, age, movie = _decode(token)
        tie = ties[(movies == movie) & (ages == age)].min(initial=len(catalog))
        later = (ages > age) | ((ages == age) & (ties < tie))
        order = order[((groups > group) | ((groups == group) & later))[order]]

    response = pb.GetUserResponse(
        user_id=user_id, profile=pb.Profile(**user.profile._asdict()), rating_count=int(seen.sum())
    )
    if len(order) > size:
        last = order[size - 1]
        response.next_page_token = _TOKEN.pack(groups[last], ages[last], movies[last]).hex()
    order, ids, events = order[:size], catalog.ids, defaultdict(list)
    shown = np.zeros(len(catalog), bool)
    shown[movies[order]] = True
    for event in as_events(records[shown[records["movie"]]][::-1], ids):
        events[event.movie_id].append(event)
    plain, columns = movie_messages.plain(catalog), (order, movies[order], groups[order])
    for place, row, group in zip(*(column.tolist() for column in columns), strict=True):
        if group == SEEN:
            response.movies.add().MergeFromString(plain[row])
            rating = response.ratings.add(movie_id=ids[row])
            if not math.isnan(value := user.values.item(place)):
                rating.rating = value
            if not math.isnan(time := times.item(place)):
                set_time(rating.time, time)
        else:
            response.unseen_movies.add().MergeFromString(plain[row])
        for event in events[ids[row]]:
            replies.event(user_id, event, response.events.add)
        if not catalog.available[row]:
            response.withdrawn_movie_ids.append(ids[row])
    return response


def _decode(token: str) -> tuple[int, float, int]:
    try:
        return _TOKEN.unpack(bytes.fromhex(token))
    except ValueError, struct.error:
        raise InvalidRequestError(
            "malformed page_token: pass a next_page_token unchanged"
        ) from None
