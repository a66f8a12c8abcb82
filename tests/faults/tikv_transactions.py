"""The workloads of transactions.py, through TiKV's Go client in go/txn_workloads."""

import json
import subprocess
import threading
from collections import Counter
from pathlib import Path
from typing import Any, Self

from faults.recorder import TIMEOUT_SECONDS
from faults.transactions import CHECKS, WORKLOADS, Exchange
from harness import Cluster

KEYSPACE = "twins"


def exchange_of(line: Any) -> Exchange:
    seen = line["seen"] and [value and value.encode() for value in line["seen"]]
    return Exchange(
        *(line[field] for field in ("workload", "keys", "sent", "answered", "done")),
        seen=seen,
        appended=line["appended"].encode() or None,
    )


class TikvTransactors:
    """As Transactors. Unless `atomic`, each key has a transaction of its own."""

    def __init__(self, program: Path, cluster: Cluster, seed: int, atomic: bool = True) -> None:
        if KEYSPACE not in cluster.tools.text("keyspace", "list"):
            created = cluster.tools.json("keyspace", "create", KEYSPACE, "--default-ttl", "80ms")
            between_twins = b"x" + created["id"].to_bytes(3) + b"m"
            cluster.tools.text("region", "split", "--hex", "--key", between_twins.hex())
        flags = [f"-seed={seed}", f"-keyspace={KEYSPACE}", f"-keys={json.dumps(WORKLOADS)}"]
        addresses = [node.grpc_addr for node in cluster.nodes.values()]
        self._process = subprocess.Popen(
            [program, *flags, f"-apart={not atomic}", *addresses],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._lines: list[Any] = []
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._reader.join()
        self._process.__exit__(None, None, None)

    def tally(self) -> Counter[str]:
        """What was done, by workload and by way of committing; deadlocks and unknown outcomes."""
        lines = list(self._lines)
        tally = Counter(line[by] for line in lines if line["done"] for by in ("workload", "mode"))
        tally["deadlock"] = sum("deadlock" in line["error"].lower() for line in lines)
        tally["unknown"] = sum(line["done"] is None for line in lines)
        del tally[""]
        return tally

    def finish(self) -> dict[str, object]:
        """What is wrong, by workload. The cluster must be healthy."""
        self._process.stdin.close()
        assert self._process.wait(TIMEOUT_SECONDS) == 0
        self._reader.join()
        history = [exchange_of(line) for line in self._lines]
        faults = {
            workload: check([one for one in history if one.workload == workload])
            for workload, check in CHECKS.items()
        }
        return {name: fault for name, fault in faults.items() if fault}

    def _read(self) -> None:
        for line in self._process.stdout:
            self._lines.append(json.loads(line))
