"""The same raw call through either transport."""

import http.client
import json
from typing import NamedTuple
from urllib.parse import urlsplit

import grpc
from google.protobuf.json_format import MessageToJson
from prometheus_client.parser import text_string_to_metric_families

from matinee.v1 import recommender_pb2 as pb

SERVICE = pb.DESCRIPTOR.services_by_name["Recommender"]
RPCS = list(SERVICE.methods_by_name)
WRITES = {"RecordEvents", "RecordFeedback", "UpdateMovies", "UpdateUser", "DeleteUser"}
JSON = {"Content-Type": "application/json"}


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def fetch(server, path, body=None, headers=(), context=None):
    """A POST if there is a body. `context` is for TLS."""
    place = urlsplit(server.url).netloc
    connection = (
        http.client.HTTPSConnection(place, timeout=30, context=context)
        if context
        else http.client.HTTPConnection(place, timeout=30)
    )
    try:
        connection.request("GET" if body is None else "POST", path, body, dict(headers))
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def post(server, rpc, body, headers=JSON, context=None):
    text = body if isinstance(body, bytes | str) else json.dumps(body)
    return fetch(server, f"/{SERVICE.full_name}/{rpc}", text, headers, context)


def request(rpc, **fields):
    return getattr(pb, f"{rpc}Request")(**fields)


def by_grpc(server, rpc, message, authorization=None):
    """The status's name and its message."""
    body = message if isinstance(message, bytes) else message.SerializeToString()
    metadata = [("authorization", authorization)] if authorization else None
    with grpc.insecure_channel(server.target) as channel:
        try:
            channel.unary_unary(f"/{SERVICE.full_name}/{rpc}")(body, 30, metadata)
        except grpc.RpcError as failure:
            return failure.code().name, failure.details()
    return "OK", ""


def by_http(server, rpc, message, authorization=None):
    headers = JSON | ({"Authorization": authorization} if authorization else {})
    reply = post(
        server, rpc, MessageToJson(message, preserving_proto_field_name=True, indent=None), headers
    )
    return ("OK", "") if reply.status == 200 else (reply.json["status"], reply.json["message"])


TRANSPORTS = [by_grpc, by_http]


def scrape(server):
    """Each sample's value, by its name and then its labels' values in the labels' order."""
    families = text_string_to_metric_families(fetch(server, "/metrics").body.decode())
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }
