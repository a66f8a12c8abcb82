"""Measurements of a node, taken from outside it."""

import re
from contextlib import suppress
from pathlib import Path
from subprocess import CompletedProcess

from harness import Client, Error, Node
from harness.resp import Argument, Reply

KIB = 1024
MIB = 1024 * KIB
PASSWORD = "correct-horse-battery"


def error_of(result: CompletedProcess[str]) -> str:
    """The `error: cause; remedy` line of a run that must have failed without crashing."""
    assert result.returncode > 0, result
    line = re.search(r"^error: .+; .+$", result.stderr, re.MULTILINE)
    assert line, f"no `error: cause; remedy` in {result.stderr!r}"
    return line[0]


def is_error(reply: Reply, pattern: str) -> bool:
    return isinstance(reply, Error) and re.search(pattern, reply.text, re.IGNORECASE) is not None


def directory_bytes(directory: Path) -> int:
    """What `du` would say, so that preallocated space counts too."""
    total = 0
    for path in directory.rglob("*"):
        with suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512
    return total


def file_contents(directory: Path) -> dict[Path, bytes]:
    contents = {}
    for path in directory.rglob("*"):
        with suppress(FileNotFoundError, IsADirectoryError):
            contents[path] = path.read_bytes()
    return contents


def peak_resident_bytes(node: Node) -> int:
    status = Path(f"/proc/{node.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * KIB


def metrics(node: Node) -> dict[str, float]:
    """Every sample, under its name and labels as they are printed."""
    lines = [line for line in node.http("/metrics").text.splitlines() if not line.startswith("#")]
    return {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines if line)}


def problems(node: Node) -> set[str]:
    return {problem["kind"] for problem in node.status()["problems"]}


class Scan:
    """A SCAN that the test advances call by call."""

    def __init__(self, client: Client, *options: Argument) -> None:
        self._client, self._options = client, options
        self.cursor = b"0"
        self.keys: set[bytes] = set()
        self.step()

    def step(self) -> None:
        reply = self._client.call("SCAN", self.cursor, *self._options)
        assert isinstance(reply, list), reply
        self.cursor, page = reply
        self.keys.update(page)

    def finish(self) -> set[bytes]:
        while self.cursor != b"0":
            self.step()
        return self.keys
