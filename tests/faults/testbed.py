"""A cluster whose network and clocks a test controls."""

import json
import struct
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from faults.network import Network, source_address
from harness import Cluster, Tools, wait_until
from harness.ports import reserve_port

HOUR = 3600


class FaultyCluster(Cluster):
    """Its nodes run with `shim`, the library built from shim.c, and talk through `network`."""

    def __init__(self, home: Path, shim: Path, *flags: object) -> None:
        super().__init__(home, *flags)
        home.mkdir(parents=True, exist_ok=True)
        self._shim = shim
        self._surroundings = ExitStack()
        self.network = self._surroundings.enter_context(Network())

    def __exit__(self, *_: object) -> None:
        with self._surroundings:
            self.network.heal()
            super().__exit__()

    def grow(self, size: int) -> Self:
        for node_id in range(len(self.nodes) + 1, size + 1):
            self._clock_file(node_id).write_bytes(bytes(8))
            grpc_port = self._reserve_port()
            self.add(
                *("--grpc-addr", f"127.0.0.1:{grpc_port}"),
                *("--redis-addr", f"127.0.0.1:{self._reserve_port()}"),
                *("--http-addr", f"127.0.0.1:{self._reserve_port()}"),
                *("--advertise-addr", self.network.add(node_id, grpc_port)),
                launcher=[
                    "env",
                    f"LD_PRELOAD={self._shim}",
                    f"SHIM_CLOCK_FILE={self._clock_file(node_id)}",
                    f"SHIM_SOURCE={source_address(node_id)}",
                ],
            )
        self.wait_healthy()
        return self

    def wait_healthy(self) -> None:
        """Until every node, and not only the first, says so of the cluster, whatever its clock."""
        for node_id, node in self.nodes.items():

            def healthy(node=node) -> bool:
                assert node.process.poll() is None, f"{node.home.name} has ended:\n{node.log()}"
                cluster = node.status()["cluster"]
                return cluster["healthy"] and cluster["nodes_up"] == len(self.nodes)

            wait_until(healthy, f"node {node_id} finds the cluster healthy", interval=0.05)

    def others(self, node_id: int) -> list[int]:
        return [other for other in self.nodes if other != node_id]

    def isolate(self, node_id: int) -> None:
        """Cuts it off from the other nodes, but not from clients."""
        for other in self.others(node_id):
            self.network.cut([(node_id, other), (other, node_id)])

    def restart_all(self) -> None:
        """With kill -9."""
        for node in self.nodes.values():
            node.kill()
        for node in self.nodes.values():
            node.start()

    def shift_clock(self, node_id: int, seconds: int) -> None:
        """Sets a wall clock that far from the true time, at once and for later starts."""
        with self._clock_file(node_id).open("r+b") as file:
            file.write(struct.pack("q", seconds))

    def set_clock(self, node_id: int, seconds: int) -> None:
        """Shifts it, and waits until the node reports that it is wrong, or no longer does."""
        self.shift_clock(node_id, seconds)
        expected = ["clock_ahead" if seconds > 0 else "clock_behind"] if seconds else []
        wait_until(
            lambda: self.clock_problems(node_id) == expected, f"node {node_id} shows {expected}"
        )

    def clock_problems(self, node_id: int) -> list[str]:
        """Those that `ebbkv status` shows for that node."""
        problems = json.loads(Tools(self[node_id]).run("status", "--json").stdout)["problems"]
        return [problem["kind"] for problem in problems if problem["kind"].startswith("clock")]

    def _clock_file(self, node_id: int) -> Path:
        return self.home / f"clock-{node_id}"

    def _reserve_port(self) -> int:
        return self._surroundings.enter_context(reserve_port()).getsockname()[1]
