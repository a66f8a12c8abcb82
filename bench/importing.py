"""`ebbkv import` beside myloader on one node, and beside pipelined SETs on three."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

from bench import machine
from bench.clusters import EbbKVCluster
from bench.mariadb import MariaDB
from bench.orders import KEEP_DAYS, Chunk, link_dump, write_chunks
from bench.process import Process
from bench.report import Row, Section, Target, mib, times
from bench.servers import EbbKV
from bench.settings import HOST, MIB, BenchError, Settings, progress

INPUT_BYTES = 2_000_000_000
MEMORY_BYTES = 1024 * MIB
PIPES = 4  # As many as myloader has threads.
METHOD = f"""One table with a primary key and rows of about 220 bytes, in mydumper's format and in
the page cache. Each row gets a deadline from its date. A time runs from the tool's start to its
end, and all is then synced to disk. Import verifies by checksum. MariaDB has no binlog and no other
index, and its buffer pool and its redo log are each as large as a node's memory. The SETs have the
same keys, values and deadlines, are encoded beforehand, and go through {PIPES} `valkey-cli --pipe`
to the leader's node. All processes share the cores."""


@dataclass(frozen=True)
class Load:
    name: str
    input_bytes: int
    seconds: float
    tool_cpu_seconds: float
    server_cpu_seconds: float
    tool_peak_bytes: int

    @property
    def seconds_per_gb(self) -> float:
        return self.seconds * 1e9 / self.input_bytes

    def row(self) -> Row:
        return {
            "Load": self.name,
            "Dump": f"{self.input_bytes / 1e6:,.0f} MB",
            "Time": f"{self.seconds:.1f} s",
            "Per GB": f"{self.seconds_per_gb:.1f} s",
            "Tool's CPU": f"{self.tool_cpu_seconds:.1f} s",
            "Servers' CPU": f"{self.server_cpu_seconds:.1f} s",
            "Tool's memory": mib(self.tool_peak_bytes),
        }


type Usage = tuple[float, int]


def run_tool(command: Sequence[object], stdin: Path = Path(os.devnull)) -> Usage:
    """Its CPU seconds, and its peak of resident bytes."""
    with stdin.open("rb") as source, tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(
            list(map(str, command)), stdin=source, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            output.seek(0)
            raise BenchError(f"{command[0]} failed: {output.read()[-1000:]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def timed(
    name: str, chunks: list[Chunk], servers: list[Process], tool: Callable[[], Usage]
) -> Load:
    os.sync()
    cpu_before = sum(server.cpu_seconds() for server in servers)
    started = time.monotonic()
    cpu, peak = tool()
    seconds = time.monotonic() - started
    server_cpu = sum(server.cpu_seconds() for server in servers) - cpu_before
    size = sum(chunk.sql.stat().st_size for chunk in chunks)
    load = Load(name, size, seconds, cpu, server_cpu, peak)
    progress(", ".join(load.row().values()))
    return load


def check_count(found: int, chunks: list[Chunk]) -> None:
    if found != (expected := sum(chunk.rows for chunk in chunks)):
        raise BenchError(f"{found} rows were loaded, not {expected}")


def import_into(nodes: list[EbbKV], name: str, dump: Path, chunks: list[Chunk]) -> Load:
    command = [
        *(machine.ebbkv_program(), "import", dump, "--addr", f"{HOST}:{nodes[0].grpc_port}"),
        *("--expire", f"shop.orders=created_at+{KEEP_DAYS}d", "--temp-dir", dump.parent),
    ]
    load = timed(name, chunks, [node.process for node in nodes], lambda: run_tool(command))
    check_count(nodes[0].ask("query", "count")["count"], chunks)
    return load


def send_sets(cluster: EbbKVCluster, chunks: list[Chunk]) -> Load:
    leader = cluster.leadership()[0]
    client = machine.environment("valkey") / "valkey-cli"
    command = [client, "-h", HOST, "-p", leader.port, "--pipe", "--pipe-timeout", 0]

    def send() -> Usage:
        with ThreadPoolExecutor(PIPES) as pool:
            usages = list(pool.map(lambda chunk: run_tool(command, chunk.sets), chunks))
        return sum(cpu for cpu, _ in usages), max(peak for _, peak in usages)

    load = timed("SETs, 3 nodes", chunks, [node.process for node in cluster.nodes], send)
    check_count(leader.ask("query", "count")["count"], chunks)
    return load


def run_myloader(settings: Settings, dump: Path, chunks: list[Chunk]) -> Load:
    with MariaDB(settings) as server:
        command = server.command("myloader", "--directory", str(dump))
        load = timed("myloader, MariaDB", chunks, [server.process], lambda: run_tool(command))
        check_count(int(server.ask("SELECT COUNT(*) FROM shop.orders")), chunks)
    return load


def sample(node: EbbKV) -> object:
    with node.connect() as client:
        keys = [f"shop:orders:{number}" for number in range(1, 40_000, 397)]
        return [(client.call("GET", key), client.call("PEXPIRETIME", key)) for key in keys]


def measure(settings: Settings) -> Section:
    with tempfile.TemporaryDirectory(dir=settings.scratch) as directory:
        chunks = write_chunks(Path(directory), settings.scaled(INPUT_BYTES))
        alone = []
        for share in (10, 3, 1):
            some = chunks[: len(chunks) // share]
            dump = link_dump(Path(directory, f"dump-{share}"), some)
            with EbbKV(settings, fsync=True) as node:
                alone.append(import_into([node], "Import, 1 node", dump, some))
        myloader = run_myloader(settings, dump, chunks)
        with EbbKVCluster(settings) as cluster:
            spread = import_into(cluster.nodes, "Import, 3 nodes", dump, chunks)
            imported = sample(cluster.nodes[0])
        with EbbKVCluster(settings) as cluster:
            sets = send_sets(cluster, chunks)
            if sample(cluster.nodes[0]) != imported:
                raise BenchError("the SETs and the import gave different values or deadlines")

    over_myloader, over_sets = myloader.seconds / alone[-1].seconds, sets.seconds / spread.seconds
    peak = max(load.tool_peak_bytes for load in (*alone, spread))
    growth = alone[-1].seconds_per_gb / alone[0].seconds_per_gb
    targets = [
        Target("One node: at least 10 x myloader", times(over_myloader), over_myloader >= 10),
        Target("Three nodes: at least 7 x SETs", times(over_sets), over_sets >= 7),
        Target("Memory: within 1 GiB", mib(peak), peak <= MEMORY_BYTES),
        Target("Time per byte at 10 x the size: at most 1.25 x", times(growth), growth <= 1.25),
    ]
    loads = [*alone, myloader, spread, sets]
    rows = [load.row() for load in loads]
    return Section("Import", METHOD, [rows], targets, [asdict(load) for load in loads])
