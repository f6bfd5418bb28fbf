"""The service's RPCs, as the proto lists them."""

from typing import NamedTuple

from google.protobuf.descriptor_pb2 import MethodOptions
from google.protobuf.message import Message

from matinee.v1 import recommender_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["Recommender"]


class Rpc(NamedTuple):
    name: str
    request: type[Message]
    response: type[Message]
    writes: bool
    bulk: bool  # It may take seconds.


RPCS = [
    Rpc(
        method.name,
        getattr(pb, method.input_type.name),
        getattr(pb, method.output_type.name),
        # An RPC is a write unless it says otherwise, so no oversight opens one to read keys.
        writes=method.GetOptions().idempotency_level != MethodOptions.NO_SIDE_EFFECTS,
        bulk=method.name in ("BatchRecommend", "RecommendUsers", "GetExperiment"),
    )
    for method in SERVICE.methods
]
