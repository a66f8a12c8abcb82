"""What the tests do to a cluster that has TLS and a password, from outside it."""

import json
import re
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from itertools import cycle
from typing import Any, Self
from urllib.parse import urlencode

from harness import OK, Client, wait_until

# A leader is replaced after 0.5 s of silence, which may have begun a little before the write.
STALL_SECONDS = 0.3


def is_from_a_stall(reply: object, seconds: float) -> bool:
    """A busy machine can stall a leader until it is replaced. A restart fails a write at once."""
    return seconds >= STALL_SECONDS and bool(re.search("lost its leader|not answer", str(reply)))


@dataclass(frozen=True)
class Access:
    authority: str  # In PEM.
    password: str

    def connect(self, host: str) -> Client:
        client = Client(6379, host, ssl.create_default_context(cadata=self.authority))
        assert client.call("AUTH", self.password) == OK
        return client


class Writers:
    """While it is entered, one thread for each host writes new keys, and turns to the next host
    when its own has gone. `errors` leaves out those from a node that was about to go."""

    def __init__(self, access: Access, hosts: Sequence[str]) -> None:
        self.acknowledged: list[str] = []
        self.errors: list[tuple[object, float]] = []  # With the seconds that each took.
        self._access, self._done = access, threading.Event()
        self._threads = [
            threading.Thread(target=self._write, args=([*hosts[i:], *hosts[:i]],))
            for i in range(len(hosts))
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        wait_until(lambda: self.acknowledged, "a write is acknowledged")
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()

    def check_all_are_kept(self, host: str) -> None:
        assert len(self.acknowledged) > 100
        # One stall, which can fail a write of each thread, is put down to the machine.
        assert all(is_from_a_stall(*error) for error in self.errors), self.errors
        assert len(self.errors) <= len(self._threads), self.errors
        with self._access.connect(host) as client:
            for at in range(0, len(self.acknowledged), 500):
                keys = self.acknowledged[at : at + 500]
                assert client.call("MGET", *keys) == [key.encode() for key in keys]

    def _write(self, hosts: Sequence[str]) -> None:
        number = 0
        for host in cycle(hosts):
            with suppress(OSError), self._access.connect(host) as client:
                errors = []
                while not self._done.wait(0.005):
                    number += 1
                    key = f"{'amx'[number % 3]}:{id(self)}:{hosts[0]}:{number}"
                    began = time.monotonic()
                    reply = client.call("SET", key, key, "EX", 3600)
                    if reply == OK:
                        self.acknowledged.append(key)
                        self.errors += errors
                        errors = []
                    else:
                        errors.append((reply, time.monotonic() - began))
                self.errors += errors
            if self._done.wait(0.05):
                return


def ask_prometheus(host: str, path: str, **parameters: str) -> Any:
    """None while it does not answer."""
    with suppress(OSError, ValueError), closing(HTTPConnection(host, 9090, timeout=10)) as link:
        link.request("GET", f"/api/v1/{path}?{urlencode(parameters)}")
        return json.load(link.getresponse())["data"]
    return None


def wait_scraped(host: str, expected: set[str]) -> None:
    """Until just those targets are up, and alerts have somewhere to go."""

    def health() -> dict[str, str]:
        targets = (ask_prometheus(host, "targets") or {}).get("activeTargets", [])
        return {t["labels"]["instance"]: t["lastError"] or t["health"] for t in targets}

    wait_until(
        lambda: health() == dict.fromkeys(expected, "up"), lambda: f"{health()}", interval=0.5
    )
    assert ask_prometheus(host, "alertmanagers")["activeAlertmanagers"]
    assert "EbbKVNodeDown" in json.dumps(ask_prometheus(host, "rules"))
