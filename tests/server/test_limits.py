"""Whatever a request holds, both transports give an answer or a clear refusal."""

import pytest
from google.protobuf.descriptor import FieldDescriptor as Field
from hypothesis import given, settings
from hypothesis import strategies as st

from servers import Server
from transports import RPCS, SERVICE, TRANSPORTS, by_grpc, by_http, request

LONG = "x" * 257


@pytest.fixture(scope="module")
def own(store, moved):
    with Server(moved(store, "sqlite"), "--http-port", 0) as server:
        yield server


def text_fields(message, path=()):
    for field in message.fields:
        if field.type == Field.TYPE_STRING:
            yield (*path, field)
        elif field.message_type and field.message_type.name != "Struct":
            yield from text_fields(field.message_type, (*path, field))


def holding(path, value):
    for field in reversed(path):
        value = {field.name: [value] if field.is_repeated else value}
        if field.containing_type.name == "Movie":
            value = {"movie_id": "new", "title": "New"} | value
    return value


VALID = {
    "RecordFeedback": {"user_id": "1", "ratings": [{"movie_id": "1"}]},
    "UpdateMovies": {"withdraw_movie_ids": ["200"]},
    "UpdateUser": {"user_id": "1", "profile": {}},
    "SimilarItems": {"movie_id": "1"},
    "DeleteUser": {"user_id": "nobody"},
}
TEXTS = [
    pytest.param(rpc, path, id=".".join([rpc, *(field.name for field in path)]))
    for rpc in RPCS
    if rpc != "BatchRecommend"
    for path in text_fields(SERVICE.methods_by_name[rpc].input_type)
    if path[0].name != "events"  # Those fail one by one, and have a test of their own.
    and path[-1].name not in ("query", "title", "page_token")
]


@pytest.mark.parametrize(("rpc", "path"), TEXTS)
def test_every_id_has_a_limit(own, rpc, path):
    code, message = by_grpc(own, rpc, request(rpc, **VALID.get(rpc, {}) | holding(path, LONG)))
    assert (code, "over 256 characters" in message) == ("INVALID_ARGUMENT", True)


@pytest.mark.parametrize("transport", TRANSPORTS)
@pytest.mark.parametrize(
    ("rpc", "fields", "limit"),
    [
        ("Recommend", lambda n: {"history": [{"movie_id": "1"}] * n}, 10_000),
        ("Recommend", lambda n: {"filter": {"movie_ids": ["1"] * n}}, 10_000),
        ("Recommend", lambda n: {"filter": {"exclude_genres": ["Drama"] * n}}, 100),
        (
            "Recommend",
            lambda n: {"filter": {"conditions": [{"attribute": "year", "min": 1}] * n}},
            32,
        ),
        ("Recommend", lambda n: {"profile": {"genres": ["Drama"] * n}}, 100),
        ("Recommend", lambda n: {"user_id": "é" * n}, 256),
        ("BatchRecommend", lambda n: {"requests": [{"count": 1}] * n}, 1000),
        (
            "BatchRecommend",
            lambda n: {"requests": [{"count": 1000, "filter": {"max_year": 1}}] * n},
            20,
        ),
        ("RecordEvents", lambda n: {"events": [{"movie_id": "1"}] * n}, 10_000),
        ("PredictRatings", lambda n: {"movie_ids": ["1"] * n}, 10_000),
        ("SearchMovies", lambda n: {"query": "a" * n}, 500),
    ],
)
def test_a_limit_is_exact(own, transport, rpc, fields, limit):
    assert transport(own, rpc, request(rpc, **fields(limit)))[0] == "OK"
    assert transport(own, rpc, request(rpc, **fields(limit + 1)))[0] == "INVALID_ARGUMENT"


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_a_huge_request(own, transport):
    assert (
        transport(own, "GetUser", request("GetUser", user_id="x" * 2**22))[0]
        == "RESOURCE_EXHAUSTED"
    )


SCALAR = st.none() | st.booleans() | st.floats(-9, 9) | st.text()
JSON = SCALAR | st.lists(SCALAR, max_size=3)


def values(field):
    match field.type:
        case Field.TYPE_MESSAGE if field.message_type.name == "Struct":
            one = st.dictionaries(st.sampled_from(["Drama", "toy"]) | st.text(), JSON, max_size=3)
        case Field.TYPE_MESSAGE:
            one = messages(field.message_type)
        case Field.TYPE_STRING:
            likely = ["Drama", "toy", "F"] if "id" not in field.name else ["1", "2", "37", "new"]
            one = st.sampled_from(likely) | st.sampled_from(likely) | st.text()
        case Field.TYPE_FLOAT | Field.TYPE_DOUBLE:
            one = st.sampled_from([1.0, 0.5, 5.0]) | st.floats(width=32)
        case Field.TYPE_BOOL:
            one = st.booleans()
        case _:
            bits = 63 if field.type == Field.TYPE_INT64 else 31
            one = st.integers(0, 4) | st.integers(0, 3000) | st.integers(-(2**bits), 2**bits - 1)
    return st.lists(one, max_size=4) if field.is_repeated else one


def messages(descriptor):
    return st.fixed_dictionaries({}, optional={f.name: values(f) for f in descriptor.fields})


EXPECTED = {"OK", "INVALID_ARGUMENT", "NOT_FOUND"}
REQUESTS = {rpc: messages(SERVICE.methods_by_name[rpc].input_type) for rpc in RPCS}


# The writes come first, so that the reads also meet whatever those left.
@pytest.mark.parametrize("rpc", RPCS[::-1])
@settings(max_examples=150)
@given(data=st.data())
def test_arbitrary_fields(own, rpc, data):
    fields = data.draw(REQUESTS[rpc])
    if data.draw(st.booleans()):
        fields = VALID.get(rpc, {}) | fields
    message = request(rpc, **fields)
    code, _ = by_grpc(own, rpc, message)
    assert code in EXPECTED
    if "time" not in str(message):  # JSON cannot spell a time that is out of range.
        assert by_http(own, rpc, message)[0] == code


@given(rpc=st.sampled_from(RPCS), body=st.binary())
def test_arbitrary_bytes(own, rpc, body):
    assert by_grpc(own, rpc, body)[0] in EXPECTED
