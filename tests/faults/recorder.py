"""Runs the Go program in histories/, which sends the requests and checks what came of them."""

import json
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any, Self

from harness import Cluster
from harness.program import REPOSITORY

# A first build also downloads and compiles the libraries.
TIMEOUT_SECONDS = 600


def go(*arguments: object, module: str = "tests/faults/histories") -> None:
    """Runs the pinned Go, by default in the program's module."""
    toolchains = REPOSITORY / "tests/clients/with_toolchains.sh"
    command = [toolchains, "go", "go", "-C", REPOSITORY / module]
    subprocess.run([*command, *map(str, arguments)], check=True, timeout=TIMEOUT_SECONDS)


class Recorder:
    """Clients of every node, at work from the start until finish()."""

    def __init__(self, program: Path, cluster: Cluster, seed: int) -> None:
        addresses = [node.redis_addr for node in cluster.nodes.values()]
        self._process = subprocess.Popen(
            [program, "-seed", str(seed), "-out", cluster.home, *addresses],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()

    def tally(self) -> Counter[str]:
        print(file=self._process.stdin, flush=True)
        return Counter(json.loads(self._process.stdout.readline()))

    def finish(self) -> Any:
        """The verdict, as histories/main.go defines it. The cluster must be healthy."""
        output, _ = self._process.communicate(timeout=TIMEOUT_SECONDS)
        assert self._process.returncode == 0
        return json.loads(output)
