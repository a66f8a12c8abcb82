"""Runs go-ycsb's own workload files, and trusts a run only if every operation succeeded."""

import json
import resource
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench.process import run
from bench.servers import EbbKV, Server
from bench.settings import HOST, ROOT, BenchError

TIMEOUT_SECONDS = 300
LOAD_THREADS = 32
DEFAULT_CONNECTIONS = 128
RECORD_BYTES = 10 * 100  # Its default number and length of fields.


@dataclass(frozen=True)
class Driver:
    """`layout` is "raw" for the TiKV driver, "etcd" for etcd's, or the Redis driver's data type."""

    layout: str
    connections: int = DEFAULT_CONNECTIONS

    @property
    def name(self) -> str:
        return {"raw": "tikv", "etcd": "etcd"}.get(self.layout, "redis")

    def properties(self, servers: Sequence[Server], threads: int) -> dict[str, object]:
        """etcd's driver takes turns among the servers. The others are given the first."""
        if self.name == "etcd":
            endpoints = ",".join(f"{HOST}:{server.port}" for server in servers)
            return {"etcd.endpoints": endpoints, "etcd.serializable_reads": "false"}
        server = servers[0]
        if self.name == "tikv" and isinstance(server, EbbKV):
            return {"tikv.pd": f"{HOST}:{server.grpc_port}", "tikv.conncount": self.connections}
        return {
            "redis.addr": f"{HOST}:{server.port}",
            "redis.datatype": self.layout,
            "redis.pool_size": threads,  # So that no thread waits for a connection.
        }


@dataclass(frozen=True)
class Outcome:
    per_second: float
    p99_ms: float
    cpu_seconds: float


@cache
def program() -> Path:
    return Path(run([ROOT / "tools/ycsb.sh"], timeout=None).strip())


def load(
    servers: Sequence[Server],
    driver: Driver,
    records: int,
    *,
    first: int = 0,
    threads: int = LOAD_THREADS,
) -> Outcome:
    """Inserts the records numbered from `first`, with one write each in every driver."""
    numbers = {"insertstart": first, "insertcount": records, "recordcount": first + records}
    properties = {**numbers, **driver.properties(servers, threads)}
    return _execute(servers, ["load", driver.name], "a", threads, records, properties)


def operate(
    servers: Sequence[Server],
    driver: Driver,
    workload: str,
    *,
    records: int,
    threads: int,
    operations: int,
) -> Outcome:
    properties = {"recordcount": records, **driver.properties(servers, threads)}
    return _execute(servers, ["run", driver.name], workload, threads, operations, properties)


def _execute(
    servers: Sequence[Server],
    command: list[str],
    workload: str,
    threads: int,
    operations: int,
    properties: Mapping[str, object],
) -> Outcome:
    properties = {
        "threadcount": threads,
        "operationcount": operations,
        "outputstyle": "json",
        "silence": "false",
        "debug.pprof": f"{HOST}:0",  # By default it listens on every interface.
        **properties,
    }
    file = program().with_name("workloads") / f"workload{workload}"
    flags = [f"--prop={name}={value}" for name, value in properties.items()]
    cpu_before = _cpu_seconds_of_finished_children()
    try:
        output = run([program(), *command, "-P", file, *flags], TIMEOUT_SECONDS)
    finally:
        for server in servers:
            server.process.check_running()  # A crash says more than the broken connection does.
    cpu = _cpu_seconds_of_finished_children() - cpu_before

    # The last summary is the whole run's. Failures leave the exit status at 0.
    summaries = [line for line in output.splitlines() if line.startswith("[{")]
    rows = {row["Operation"]: row for row in json.loads(summaries[-1])} if summaries else {}
    counts = {name: int(row["Count"]) for name, row in rows.items()}
    if counts.get("TOTAL") != operations:
        errors = [line for line in output.splitlines() if line.startswith("operation err")]
        what = f"go-ycsb counted {counts} for {operations} operations on {servers[0].name}"
        raise BenchError("\n  ".join([what, *errors[:3]]))
    return Outcome(float(rows["TOTAL"]["OPS"]), int(rows["TOTAL"]["99th(us)"]) / 1000, cpu)


def _cpu_seconds_of_finished_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
