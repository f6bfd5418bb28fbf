"""The service's RPCs, as the proto lists them."""

from typing import NamedTuple

from google.protobuf.message import Message

from matinee.v1 import recommender_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["Recommender"]


class Rpc(NamedTuple):
    number: int
    name: str
    request: type[Message]
    response: type[Message]
    writes: bool


RPCS = [
    Rpc(
        method.index,
        method.name,
        getattr(pb, method.input_type.name),
        getattr(pb, method.output_type.name),
        # Every write has one, so no new write can be left open to read keys by oversight.
        writes="request_id" in method.input_type.fields_by_name,
    )
    for method in SERVICE.methods
]
