"""The commands of `ebbkv` that talk to a node over gRPC."""

import json
from subprocess import CompletedProcess
from typing import Any

from harness.node import Node
from harness.program import output_of, run


class Tools:
    """Runs each command with the node's current --addr and with `flags`."""

    def __init__(self, node: Node, *flags: object) -> None:
        self._node, self._flags = node, flags

    def run(self, *command: object, stdin: str = "") -> CompletedProcess[str]:
        """The outcome, whatever the exit status."""
        return run(*self._aimed(command), stdin=stdin)

    def text(self, *command: object, stdin: str = "") -> str:
        """What the command prints. It must succeed."""
        return output_of(*self._aimed(command), stdin=stdin)

    def json(self, *command: object) -> Any:
        return json.loads(self.text(*command, "--json"))

    def rows(self, *command: object) -> list[Any]:
        """For the commands that print one JSON object a line."""
        return [json.loads(line) for line in self.text(*command, "--json").splitlines()]

    def _aimed(self, command: tuple[object, ...]) -> list[object]:
        assert self._node.grpc_addr, "this node does not serve gRPC"
        return [*command, "--addr", self._node.grpc_addr, *self._flags]
