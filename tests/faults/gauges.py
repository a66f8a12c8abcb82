"""Watches what the nodes of a cluster take of their host."""

import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Self

from harness import Cluster

MIB = 1 << 20
# What a level may rise by: a share of it, and so much more.
SHARE = 0.1
ALLOWANCES = {"disk, MiB": 8, "memory, MiB": 8, "descriptors": 4}


def thirds(readings: list[float]) -> list[float]:
    tripled, size = [reading for reading in readings for _ in range(3)], len(readings)
    return [median(tripled[n * size : (n + 1) * size]) for n in range(3)]


def keeps_rising(readings: list[float], allowance: float) -> bool:
    """The first third is for warming up."""
    _, middle, last = thirds(readings)
    return last > middle * (1 + SHARE) + allowance


class Gauges:
    """`readings` is by node and gauge. A node that is down has none."""

    def __init__(self, cluster: Cluster) -> None:
        self.readings: dict[tuple[int, str], list[float]] = defaultdict(list)
        self._cluster, self._over = cluster, threading.Event()
        self._pool = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        self._watching = self._pool.submit(self._watch)
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._pool.shutdown()
        self._watching.result()

    def read_at_rest(self) -> None:
        """Under load, the clients' connections would hide a leak of descriptors, or feign one."""
        for node_id, node in self._cluster.nodes.items():
            descriptors = Path("/proc", str(node.process.pid), "fd")
            self.readings[node_id, "descriptors"].append(len(list(descriptors.iterdir())))

    def rising(self) -> list[tuple[int, str]]:
        assert len(self.readings) == len(self._cluster.nodes) * len(ALLOWANCES)
        return [
            key for key, some in self.readings.items() if keeps_rising(some, ALLOWANCES[key[1]])
        ]

    def table(self) -> str:
        return "\n".join(
            f"node {node}, {gauge}: {', '.join(f'{level:.0f}' for level in thirds(readings))} "
            f"by thirds; at most {max(readings):.0f}"
            for (node, gauge), readings in sorted(self.readings.items())
        )

    def _watch(self) -> None:
        while not self._over.wait(1):
            for node_id, node in self._cluster.nodes.items():
                with suppress(FileNotFoundError, ProcessLookupError, IndexError):
                    status = Path("/proc", str(node.process.pid), "status").read_text()
                    memory = int(status.split("VmRSS:")[1].split()[0]) * 1024
                    disk = sum(file.stat().st_blocks * 512 for file in node.data.rglob("*"))
                    self.readings[node_id, "memory, MiB"].append(memory / MIB)
                    self.readings[node_id, "disk, MiB"].append(disk / MIB)
