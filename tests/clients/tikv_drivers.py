"""TiKV's three clients behind one interface, each in a process that lives as long as its test.

The Go and Rust programs read one JSON object a line, {"call": NAME, ARGUMENT: VALUE, ...}, starting
with the call "connect". Among their logs they answer `reply: {"result": ...}` or
`reply: {"error": TEXT}`. Keys and values are in base64, and a range that has no end has null there.
"""

import json
import subprocess
import threading
from base64 import b64decode, b64encode
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tikv_bridge import ClientError, RemoteClient

from harness.waiting import PATIENCE_SECONDS, wait_until

COMMON_CALLS = {
    *["get", "put", "delete", "batch_get", "batch_put", "batch_delete", "scan", "delete_range"]
}
CALLS = {
    "go": COMMON_CALLS | {"ttl", "swap", "reverse_scan", "checksum"},
    "rust": COMMON_CALLS | {"ttl", "swap", "reverse_scan", "batch_scan", "count", "filter"},
    "python": COMMON_CALLS,
}


def _decoded(result: Any) -> Any:
    if isinstance(result, list):
        return [_decoded(item) for item in result]
    return b64decode(result) if isinstance(result, str) else result


class CompiledDriver:
    def __init__(self, language: str, program: Path) -> None:
        self.language = language
        self._process = subprocess.Popen(
            [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, errors="replace"
        )

    def close(self) -> None:
        with self._process:
            self._process.kill()

    def call(self, call: str, **arguments: object) -> Any:
        """Raises ClientError with what the client has returned as an error."""
        request = json.dumps({"call": call, **arguments}, default=lambda b: b64encode(b).decode())
        print(request, file=self._process.stdin, flush=True)
        watchdog = threading.Timer(PATIENCE_SECONDS, self._process.kill)
        watchdog.start()
        try:
            for line in self._process.stdout:
                if line.startswith("reply: "):
                    reply = json.loads(line.removeprefix("reply: "))
                    if "error" in reply:
                        raise ClientError(reply["error"])
                    return _decoded(reply["result"])
                print(line, end="")
        finally:
            watchdog.cancel()
        raise AssertionError(f"{self.language}'s {call} crashed or did not return")


class PythonDriver:
    language = "python"

    def __init__(self, python: str, address: str) -> None:
        self._client = RemoteClient(python, "RawClient", address, PATIENCE_SECONDS)

    def close(self) -> None:
        self._client.__exit__()

    def call(self, call: str, **arguments: Any) -> Any:
        assert not arguments.pop("ttl", 0), "this client has no TTLs"
        if call == "batch_put":
            arguments["pairs"] = dict(
                zip(arguments.pop("keys"), arguments.pop("values"), strict=True)
            )
        result = getattr(self._client, call)(**arguments)
        return [list(row) for row in result] if isinstance(result, list) else result


type Driver = CompiledDriver | PythonDriver


def retried(
    client: Driver, call: str, mend: Callable[[], object] = lambda: None, **arguments: object
) -> Any:
    """Makes the call until it succeeds, with `mend` after each failure."""
    errors: list[ClientError] = []

    def attempt() -> list[Any]:
        try:
            return [client.call(call, **arguments)]
        except ClientError as error:
            if str(error) not in map(str, errors[-1:]):
                print(f"{client.language}'s {call} failed: {error!s:.400}")
            errors.append(error)
        mend()
        return []

    return wait_until(attempt, lambda: f"{client.language}'s {call} succeeds: {errors[-1]}")[0]
