"""Seconds since 1970, to and from the wire."""

from google.protobuf.timestamp_pb2 import Timestamp

from matinee.core.errors import InvalidRequestError
from matinee.core.events import TIMES

_SECONDS = range(*TIMES)


def seconds(time: Timestamp) -> float:
    if time.seconds not in _SECONDS or not 0 <= time.nanos < 10**9:
        raise InvalidRequestError(f"{time.seconds} s and {time.nanos} ns is not a valid time")
    return time.seconds + time.nanos / 1e9


def timestamp(seconds: float) -> Timestamp:
    set_time(stamp := Timestamp(), seconds)
    return stamp


def set_time(stamp: Timestamp, seconds: float) -> None:
    # A float rounds the last moments of the year 9999 up to a time that has no timestamp.
    whole, micros = divmod(min(round(seconds * 1e6), _SECONDS.stop * 10**6 - 1), 10**6)
    stamp.seconds, stamp.nanos = whole, 1000 * micros
