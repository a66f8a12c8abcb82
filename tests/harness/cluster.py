"""Several `ebbkv serve` processes that form one cluster."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from harness.node import Node
from harness.tools import Tools
from harness.waiting import PATIENCE_SECONDS, wait_until


class Cluster:
    """Nodes by their ids, under `home`. Each gets `flags`, and the tools get `tool_flags`.

    A node that is started again keeps its ports, as clients and other nodes expect.
    """

    def __init__(self, home: Path, *flags: object, tool_flags: Sequence[str] = ()) -> None:
        self.home = home
        self.nodes: dict[int, Node] = {}
        self._flags, self._tool_flags = flags, tool_flags
        self._exits = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._exits.close()

    def __getitem__(self, node_id: int) -> Node:
        return self.nodes[node_id]

    def add(self, *flags: object, launcher: Sequence[str] = ()) -> Node:
        """Starts one more node. The first runs alone until the second joins it."""
        node_id = len(self.nodes) + 1
        join = ("--join", self.running()[0].grpc_addr) if self.nodes else ()
        node = Node(self.home / f"node-{node_id}", *self._flags, *flags, *join, launcher=launcher)
        self.nodes[node_id] = self._exits.enter_context(node)
        node.keep_ports()
        return node

    def grow(self, size: int) -> Self:
        """Adds nodes up to `size`, and waits until the cluster is healthy."""
        while len(self.nodes) < size:
            self.add()
        self.wait_healthy()
        return self

    def running(self) -> list[Node]:
        return [node for node in self.nodes.values() if node.process.poll() is None]

    @property
    def tools(self) -> Tools:
        """Aimed at the first node that runs."""
        return Tools(self.running()[0], *self._tool_flags)

    def tools_at(self, node_id: int) -> Tools:
        return Tools(self[node_id], *self._tool_flags)

    def wait_healthy(self) -> None:
        self.tools.text("status", "--wait-healthy", PATIENCE_SECONDS - 10)

    def members(self) -> dict[int, Any]:
        """What `ebbkv node list` shows, by id."""
        return {node["id"]: node for node in self.tools.json("node", "list")}

    def regions(self) -> list[Any]:
        """What `ebbkv region list` shows, without placement's own region."""
        return [region for region in self.tools.json("region", "list") if not region["placement"]]

    def region_of(self, key: str) -> Any:
        """The region that holds a key of Redis' database 0, once it has a leader."""

        def led() -> Any:
            found = self.tools.json("region", "list", "--key", key)
            return found[0] if found and found[0]["leader"] else None

        return wait_until(led, f"the region of {key} has a leader")

    def split(self, *keys: str) -> None:
        for key in keys:
            self.tools.text("region", "split", "--key", key)

    def lead(self, key: str, node_id: int) -> None:
        """Makes that node the leader of the key's region."""
        self.tools.text("region", "transfer", self.region_of(key)["id"], node_id)
