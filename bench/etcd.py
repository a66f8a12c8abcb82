"""A member of an etcd cluster, at its default settings, spoken to through its JSON gateway."""

import json
from base64 import b64encode
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from bench import machine
from bench.process import PATIENCE_SECONDS
from bench.resp import ReplyError
from bench.servers import Server
from bench.settings import HOST, Settings


class Etcd(Server):
    name = "etcd"

    def __init__(self, settings: Settings, port: int, peer_port: int, all_peers: list[int]) -> None:
        super().__init__(settings, fsync=True)
        self.port = port
        self._peer_port = peer_port
        self._all_peers = all_peers

    @staticmethod
    def program() -> Path:
        return machine.environment("etcd") / "etcd"

    def arguments(self) -> list[str]:
        clients, peers = _url(self.port), _url(self._peer_port)
        return [
            *("--name", str(self._peer_port), "--data-dir", str(self.data)),
            *("--listen-client-urls", clients, "--advertise-client-urls", clients),
            *("--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers),
            *("--initial-cluster", ",".join(f"{port}={_url(port)}" for port in self._all_peers)),
        ]

    def is_ready(self) -> bool:
        try:
            return "leader" in self.status()
        except (OSError, ReplyError):
            return False

    def status(self) -> Any:
        return self._call("maintenance/status", {}, timeout=1)

    def put(self, key: bytes, value: bytes, timeout: float) -> None:
        self._call("kv/put", {"key": _encode(key), "value": _encode(value)}, timeout)

    def count_keys(self) -> int:
        everything = {"key": _encode(b"\0"), "range_end": _encode(b"\0"), "count_only": True}
        return int(self._call("kv/range", everything, PATIENCE_SECONDS).get("count", 0))

    def _call(self, method: str, request: dict[str, Any], timeout: float) -> Any:
        with closing(HTTPConnection(HOST, self.port, timeout=timeout)) as connection:
            try:
                connection.request("POST", f"/v3/{method}", json.dumps(request))
                response = connection.getresponse()
                body = response.read()
            except HTTPException as error:
                raise ConnectionError(f"etcd broke off its reply: {error!r}") from error
        if response.status != 200:
            raise ReplyError(f"etcd replied: {body.decode(errors='replace')}")
        return json.loads(body)


def _url(port: int) -> str:
    return f"http://{HOST}:{port}"


def _encode(data: bytes) -> str:
    return b64encode(data).decode()
