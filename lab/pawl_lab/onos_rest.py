"""A client for ONOS's REST interface, which reaches it from one of the lab's hosts."""

import base64
import http.client
import json
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from email.message import Message
from typing import Any

from . import LabError
from .host import Host

REST_PORT = 8181
USER, PASSWORD = "onos", "rocks"


class NoAnswerError(LabError):
    """Nothing listens, or the connection ended early."""


class RestError(LabError):
    def __init__(self, request: str, status: int, body: str) -> None:
        super().__init__(f"{request}: {status} {body}")
        self.status = status
        self.body = body


@dataclass(frozen=True)
class Response:
    status: int
    headers: Message
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body) if self.body else None


@dataclass(frozen=True)
class Rest:
    host: Host
    address: str = "127.0.0.1"
    timeout: float = 60

    def request(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        credentials: tuple[str, str] | None = (USER, PASSWORD),
    ) -> Response:
        """Any status is an answer. A body is sent as JSON unless `headers` say otherwise."""
        usual = {} if body is None else {"Content-Type": "application/json"}
        if credentials:
            token = base64.b64encode(":".join(credentials).encode()).decode()
            usual["Authorization"] = f"Basic {token}"
        with closing(http.client.HTTPConnection(self.address, REST_PORT)) as connection:
            connection.sock = self.host.open_socket()
            try:
                connection.sock.settimeout(self.timeout)
                connection.sock.connect((self.address, REST_PORT))
                connection.request(method, path, body, {**usual, **(headers or {})})
                answer = connection.getresponse()
                return Response(answer.status, answer.headers, answer.read())
            except (OSError, http.client.HTTPException) as error:
                raise NoAnswerError(f"{method} {path}: ONOS did not answer: {error}") from error

    def get(self, path: str) -> Any:
        return self._call("GET", path, None)

    def post(self, path: str, body: object = None) -> Any:
        return self._call("POST", path, body)

    def put(self, path: str, body: object) -> Any:
        return self._call("PUT", path, body)

    def delete(self, path: str, body: object = None) -> Any:
        return self._call("DELETE", path, body)

    def _call(self, method: str, path: str, body: object) -> Any:
        answer = self.request(method, path, None if body is None else json.dumps(body).encode())
        if answer.status >= 400:
            raise RestError(f"{method} {path}", answer.status, answer.body.decode(errors="replace"))
        return answer.json()
