"""Our JSON, both ways, against protobuf's own."""

import json
from unittest.mock import patch

import numpy as np
import pytest
from google.protobuf import json_format, message_factory
from google.protobuf.descriptor import FieldDescriptor as Field
from hypothesis import given, settings
from hypothesis import strategies as st

from matinee.core.errors import InvalidRequestError
from matinee.server import protojson
from matinee.server.json_writer import to_json
from matinee.server.rpcs import RPCS
from matinee.v1 import recommender_pb2 as pb

TEXTS = st.text("ab é%,]}", max_size=4) | st.text(max_size=4) | st.just("long " * 40)
SCALARS = {
    Field.TYPE_STRING: TEXTS,
    Field.TYPE_BOOL: st.booleans(),
    Field.TYPE_INT32: st.integers(-(2**31), 2**31 - 1),
    Field.TYPE_INT64: st.integers(-(2**63), 2**63 - 1),
    Field.TYPE_FLOAT: st.floats(width=32, allow_nan=False, allow_infinity=False),
    Field.TYPE_DOUBLE: st.floats(-1e9, 1e9),
    Field.TYPE_ENUM: st.integers(0, 6),
}
SPECIAL = {
    "Timestamp": st.fixed_dictionaries(
        {
            "seconds": st.integers(0, 2**32) | st.integers(-62135596800, 253402300799),
            "nanos": st.sampled_from([0, 0, 5, 5000, 120_000_000, 999_999_999]),
        }
    ),
    "Struct": st.dictionaries(TEXTS, TEXTS | st.floats(-9, 9) | st.lists(TEXTS), max_size=2),
}
ODD = st.sampled_from(
    [None, True, 1, 1.5, 1e39, 10**400, float("nan"), "1", "", "\ud800", [], {}, [None], [1], ["1"]]
)


def values(field):
    if not (inner := field.message_type):
        one = SCALARS[field.type]
    elif inner.GetOptions().map_entry:
        return st.dictionaries(*map(values, inner.fields), max_size=2)
    else:
        one = SPECIAL[inner.name] if inner.name in SPECIAL else messages(inner)
    return st.lists(one, max_size=3) if field.is_repeated else one


def messages(descriptor):
    fields = st.fixed_dictionaries({}, optional={f.name: values(f) for f in descriptor.fields})
    return fields.map(lambda given: message_factory.GetMessageClass(descriptor)(**given))


def check(kind, serialized):
    expected = json_format.MessageToDict(
        kind.FromString(serialized),
        always_print_fields_with_no_presence=True,
        preserving_proto_field_name=True,
    )
    found = json.loads(to_json(kind, serialized), parse_float=np.float32)
    assert found == json.loads(json.dumps(expected), parse_float=np.float32)


@pytest.mark.parametrize("rpc", RPCS, ids=lambda rpc: rpc.name)
@settings(max_examples=25)
@given(data=st.data())
def test_any_response_even_in_joined_parts(rpc, data):
    parts = data.draw(st.lists(messages(rpc.response.DESCRIPTOR), min_size=1, max_size=2))
    check(rpc.response, b"".join(part.SerializeToString() for part in parts))


def test_a_float_has_no_digits_that_were_not_given():
    response = pb.PredictRatingsResponse(ratings=[3.7])
    assert json.loads(to_json(type(response), response.SerializeToString()))["ratings"] == [3.7]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def outcome(rpc, body):
    try:
        return protojson.request(rpc, body).SerializeToString(deterministic=True)
    except InvalidRequestError as error:
        return str(error)


@pytest.mark.parametrize("rpc", RPCS, ids=lambda rpc: rpc.name)
@settings(max_examples=25)
@given(data=st.data(), own_names=st.booleans(), odd=st.lists(ODD, max_size=1))
def test_any_request_is_read_as_protobuf_reads_it(rpc, data, own_names, odd):
    message = data.draw(messages(rpc.request.DESCRIPTOR))
    fields = json_format.MessageToDict(message, preserving_proto_field_name=own_names)
    if fields and odd:
        holder, key = data.draw(st.sampled_from(list(places(fields))))
        holder[key] = odd[0]
    body = json.dumps(fields).encode()
    with patch.object(protojson, "_readers", side_effect=TypeError):
        expected = outcome(rpc, body)
    assert outcome(rpc, body) == expected


def test_a_usual_request_needs_no_parse_dict():
    history = [{"movieId": "1", "rating": 4, "time": "2025-01-31T20:00:00Z"}]
    entry = {"filter": {"genres": ["Drama"]}, "strategy": "STRATEGY_NEURAL", "history": history}
    fields = {"requests": [entry, {"user_id": "1", "count": 3, "profile": {}}], "distinct": True}
    expected = json_format.ParseDict(fields, pb.BatchRecommendRequest())
    with patch.object(json_format, "ParseDict", side_effect=AssertionError):
        assert protojson.request(RPCS[1], json.dumps(fields).encode()) == expected
