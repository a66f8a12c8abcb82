"""Calls the REST API, and holds each exchange to proto/openapi.yaml."""

import base64
import functools
import json
from contextlib import closing
from http.client import HTTPConnection
from typing import Any
from urllib.parse import urlencode

from jsonschema_path import SchemaPath
from openapi_core import OpenAPI
from openapi_core.testing import MockRequest, MockResponse

from harness.program import REPOSITORY
from harness.waiting import PATIENCE_SECONDS

SPEC_FILE = REPOSITORY / "proto/openapi.yaml"


@functools.cache
def spec() -> OpenAPI:
    """Fails unless the file is valid OpenAPI."""
    return OpenAPI(SchemaPath.from_file_path(SPEC_FILE))


def b64(data: str | bytes) -> str:
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


class ApiError(Exception):
    """Its text begins with the status."""


class Api:
    def __init__(self, address: str, **headers: str) -> None:
        self._address, self._headers = address, headers

    def get(self, path: str, **query: object) -> Any:
        return self.call("GET", path, query)

    def post(self, path: str, **fields: object) -> Any:
        return self.call("POST", path, body=json.dumps(fields).encode() if fields else None)

    def call(self, method: str, path: str, query=None, body: bytes | None = None) -> Any:
        path, query = f"/api/v1{path}", {name: str(value) for name, value in (query or {}).items()}
        with closing(HTTPConnection(self._address, timeout=PATIENCE_SECONDS)) as connection:
            headers = {"Content-Type": "application/json", **self._headers}
            connection.request(method, f"{path}?{urlencode(query)}", body, headers)
            response = connection.getresponse()
            data = response.read()
        request = MockRequest("http://localhost", method, path, args=query, data=body or b"{}")
        content_type = response.headers.get_content_type()
        spec().validate_response(
            request, MockResponse(data, response.status, content_type=content_type)
        )
        if response.status != 200:
            raise ApiError(f"{response.status} {data.decode().strip()}")
        spec().validate_request(request)
        return json.loads(data)

    def nodes(self) -> dict[int, Any]:
        return {node["id"]: node for node in self.get("/cluster")["nodes"]}

    def regions(self) -> list[Any]:
        return [one for one in self.get("/regions")["regions"] if not one.get("placement")]

    def answers(self, path: str, **query: object) -> dict[int, Any]:
        """By node. That of a node which gave none is None."""
        return {node["id"]: node.get("answer") for node in self.get(path, **query)["nodes"]}
