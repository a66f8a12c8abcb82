"""The three servers, set up for equal durability and equal memory."""

import json
import os
import shutil
import socket
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, ClassVar, Self

from bench import machine
from bench.process import PATIENCE_SECONDS, Process, run
from bench.resp import Client, ReplyError
from bench.settings import HOST, Settings

MEMORY_MIB = 1024


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server((HOST, 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


class Server(ABC):
    """As a context manager: a server that is ready, in a scratch directory of its own."""

    name: ClassVar[str]
    # For workloads that only read, and for loading their data.
    reading_flags: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        settings: Settings,
        *,
        fsync: bool = False,
        workers: int | None = None,
        flags: Sequence[str] = (),
        copy_of: Path | None = None,
        memory_mib: int = MEMORY_MIB,
    ) -> None:
        self.settings = settings
        self.fsync = fsync
        self.workers = workers
        self.flags = flags
        self.memory_mib = memory_mib
        self.port = 0
        self.home = Path(tempfile.mkdtemp(dir=settings.scratch))
        self.data = self.home / "data"
        self.log = self.home / "log"
        if copy_of:
            shutil.copytree(copy_of, self.data)
        else:
            self.data.mkdir()

    @staticmethod
    @abstractmethod
    def program() -> Path: ...

    @abstractmethod
    def arguments(self) -> list[str]: ...

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        shutil.rmtree(self.home)

    def start(self) -> None:
        self.launch()
        self.wait_until_ready()

    def launch(self) -> None:
        command = [str(self.program()), *self.arguments(), *self.flags]
        self.process = Process(command, self.log)

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        try:
            while not self.is_ready():
                self.process.check_running()
                if time.monotonic() > deadline:
                    raise self.process.failure("did not become ready")
                time.sleep(0.02)
        except BaseException:
            self.process.kill()
            raise

    @abstractmethod
    def is_ready(self) -> bool: ...

    def restart(self) -> None:
        """Leaves the RocksDB servers with all their data in tables."""
        self.process.stop()
        self.start()

    def connect(self) -> Client:
        return Client(self.port)


class EbbKV(Server):
    name = "EbbKV"
    program = staticmethod(machine.ebbkv_program)
    grpc_port = 0

    def arguments(self) -> list[str]:
        return [
            *("serve", "--data", str(self.data), "--addr-file", str(self.home / "addresses")),
            *("--redis-addr", f"{HOST}:0", "--http-addr", f"{HOST}:0"),
            # After a restart, the other nodes of a cluster look for it where it was.
            *("--grpc-addr", f"{HOST}:{self.grpc_port}"),
            *(
                "--sync",
                "always" if self.fsync else "everysec",
                "--memory",
                f"{self.memory_mib}MiB",
            ),
            *self.settings.ebbkv_flags,
        ]

    def is_ready(self) -> bool:
        addresses = self.home / "addresses"
        if not addresses.exists():
            return False
        lines = addresses.read_text().split()
        addresses.unlink()  # So that a restart waits for the new ports.
        ports = {line.partition("=")[0]: int(line.rpartition(":")[2]) for line in lines}
        self.port, self.http_port, self.grpc_port = ports["redis"], ports["http"], ports["grpc"]
        return True

    def status(self) -> Any:
        with closing(HTTPConnection(HOST, self.http_port, timeout=PATIENCE_SECONDS)) as connection:
            connection.request("GET", "/status")
            return json.load(connection.getresponse())

    def write_amplification(self) -> float:
        """Bytes of flushes and compactions per byte that clients wrote, since the start."""
        written = self.status()["written"]
        return float((written["flush_bytes"] + written["compaction_bytes"]) / written["user_bytes"])

    def ask(self, *command: str) -> Any:
        """Runs one of the program's tools on this node."""
        address = f"{HOST}:{self.grpc_port}"
        return json.loads(run([self.program(), *command, "--addr", address, "--json"]))

    def audit(self) -> Any:
        return json.loads(run([self.program(), "audit", "--data", self.data, "--json"]))


class Peer(Server):
    # Worker counts to try first, and the most to go on to while more are better.
    trial_workers: ClassVar[tuple[int, ...]]
    max_workers: ClassVar[int]
    compact_command: ClassVar[str]
    # The INFO field that has this value while nothing is being compacted.
    at_rest: ClassVar[tuple[str, str]]

    @abstractmethod
    def options(self) -> dict[str, object]: ...

    def arguments(self) -> list[str]:
        (self.port,) = free_ports(1)
        options = {"bind": HOST, "port": self.port, "dir": self.data, **self.options()}
        return [word for name, value in options.items() for word in (f"--{name}", str(value))]

    def is_ready(self) -> bool:
        try:
            with self.connect() as client:
                info = client.info()
        except (ConnectionError, ReplyError):
            return False
        return info["process_id"] == str(self.process.pid) and info["loading"] == "0"

    def compact(self) -> None:
        """Does by hand what an operator would do to get disk space back."""
        self._wait_for_rest()
        with self.connect() as client:
            client.call(self.compact_command)
        self._wait_for_rest()

    def _wait_for_rest(self) -> None:
        field, resting = self.at_rest
        deadline = time.monotonic() + PATIENCE_SECONDS
        with self.connect() as client:
            while time.monotonic() < deadline:
                time.sleep(0.3)  # The work starts a moment after the reply.
                if client.info()[field] == resting:
                    return
        raise self.process.failure("did not finish compacting")


class Kvrocks(Peer):
    name = "Kvrocks"
    # As EbbKV has them, in place of blocks of 16 KiB and an LRU cache.
    reading_flags = ("--rocksdb.block_size", "4096", "--rocksdb.block_cache_type", "hcc")
    trial_workers = (1, 2, 4, 8)
    max_workers = 256
    compact_command = "COMPACT"
    at_rest = ("is_compacting", "no")

    @staticmethod
    def program() -> Path:
        return machine.environment("kvrocks") / "kvrocks"

    def options(self) -> dict[str, object]:
        memtable_mib = self.memory_mib // 16  # It has four. For 1 GiB, this is its default.
        return {
            "workers": self.workers or 2,
            "log-dir": "stdout",
            "rocksdb.write_options.sync": "yes" if self.fsync else "no",
            "rocksdb.write_buffer_size": memtable_mib,
            "rocksdb.block_cache_size": self.memory_mib - 4 * memtable_mib,
            # As EbbKV does. valkey-benchmark repeats one value, so compressing saves much writing.
            "rocksdb.compression": "lz4",
            "rocksdb.compression_start_level": 0,
            # By default it archives three hours of WAL for replicas, and there are none here.
            "rocksdb.wal_ttl_seconds": 0,
            "rocksdb.wal_size_limit_mb": 0,
        }


class Valkey(Peer):
    name = "Valkey"
    trial_workers = (1, 2)
    max_workers = len(os.sched_getaffinity(0))
    compact_command = "BGREWRITEAOF"
    at_rest = ("aof_rewrite_in_progress", "0")

    @staticmethod
    def program() -> Path:
        return machine.environment("valkey") / "valkey-server"

    def options(self) -> dict[str, object]:
        return {
            "io-threads": self.workers or 1,
            "appendonly": "yes",
            "appendfsync": "always" if self.fsync else "everysec",
            "save": "",
            "maxmemory": f"{self.memory_mib}mb",
        }


SERVERS: dict[str, type[Server]] = {"ebbkv": EbbKV, "kvrocks": Kvrocks, "valkey": Valkey}
