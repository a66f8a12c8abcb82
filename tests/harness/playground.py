"""One `ebbkv playground` and its nodes."""

import json
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from harness.program import program
from harness.waiting import PATIENCE_SECONDS


@dataclass(frozen=True)
class PlaygroundNode:
    """What the playground announces of a node. The addresses are host:port."""

    node: int
    pid: int
    redis: str
    grpc: str
    http: str
    log: str

    @property
    def redis_port(self) -> int:
        return int(self.redis.rpartition(":")[2])

    def kill(self) -> None:
        os.kill(self.pid, signal.SIGKILL)


class Playground:
    """Healthy nodes on free ports, by their ids. Their data is under `scratch` while they run."""

    def __init__(self, scratch: Path, *flags: object) -> None:
        self._command = [str(program()), "playground", "--free-ports", "--json", *map(str, flags)]
        self._env = os.environ | {"TMPDIR": str(scratch)}

    def __enter__(self) -> Self:
        self.process = subprocess.Popen(
            self._command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=self._env, text=True
        )
        announcement = self.process.stdout.readline()
        assert announcement, f"the playground did not start:\n{self.process.communicate()[1]}"
        self.nodes = {node["node"]: PlaygroundNode(**node) for node in json.loads(announcement)}
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        _, errors = self.process.communicate(timeout=PATIENCE_SECONDS)
        assert self.process.returncode == 0, errors

    def __getitem__(self, node_id: int) -> PlaygroundNode:
        return self.nodes[node_id]
