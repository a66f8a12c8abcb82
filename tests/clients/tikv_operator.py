"""What an operator does to a cluster under TiKV's clients."""

from typing import Any

from harness import Cluster, wait_until


class Operator:
    """Names regions by the keys of one keyspace, which it creates. None is that of API V1."""

    def __init__(self, cluster: Cluster, keyspace: str | None = None) -> None:
        self.cluster, self.keyspace = cluster, keyspace
        self.prefix = b""
        self._flags = ["--hex"]
        if keyspace:
            cluster.tools.text("keyspace", "create", keyspace)
            ids = {each["name"]: each["id"] for each in cluster.tools.json("keyspace", "list")}
            self.prefix = b"r" + ids[keyspace].to_bytes(3)
            self._flags += ["--keyspace", keyspace]

    def region_of(self, key: bytes) -> Any:
        def led() -> Any:
            found = self.cluster.tools.json("region", "list", "--key", key.hex(), *self._flags)
            return found[0] if found and found[0]["leader"] else None

        return wait_until(led, f"the region of {key} has a leader")

    def split(self, *keys: bytes) -> None:
        for key in keys:
            self.cluster.tools.text("region", "split", "--key", key.hex(), *self._flags)

    def merge(self, *bounds: bytes) -> None:
        """Undoes the splits at those keys."""
        for bound in bounds:
            before = bound[:-1] + bytes([bound[-1] - 1]) + b"\xff"
            self.cluster.tools.text("region", "merge", self.region_of(before)["id"])

    def lead(self, key: bytes, node_id: int) -> None:
        self.cluster.tools.text("region", "transfer", self.region_of(key)["id"], node_id)

    def deal_leaders(self, turn: int = 0) -> None:
        """Gives neighbours different leaders, and each region another than in the turn before."""
        for place, region in enumerate(self.cluster.regions()):
            voters = sorted(region["voters"])
            leader = voters[(place + turn) % len(voters)]
            self.cluster.tools.text("region", "transfer", region["id"], leader)

    def placement_leader(self) -> int:
        def leaders() -> list[int]:
            return [i for i, node in self.cluster.members().items() if node["leads_placement"]]

        return wait_until(leaders, "placement has a leader")[0]
