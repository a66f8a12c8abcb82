"""Three nodes of EbbKV or of etcd, which sync each write, behind one interface."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any, ClassVar, Self

from bench.etcd import Etcd
from bench.process import PATIENCE_SECONDS, wait_for, wait_until_quiet
from bench.resp import Client
from bench.servers import EbbKV, Server, free_ports
from bench.settings import HOST, Settings

NODES = 3


class Cluster[Node: Server](ABC):
    """As a context manager: a cluster that is healthy."""

    name: ClassVar[str]

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.nodes: list[Node] = []
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start(stack)
            self.wait_until_healthy()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @abstractmethod
    def _start(self, stack: ExitStack) -> None: ...

    @abstractmethod
    def wait_until_healthy(self) -> None: ...

    @abstractmethod
    def leadership(self) -> tuple[Node, int]:
        """The leader, and its term."""

    @abstractmethod
    def write(self, node: Node, key: bytes, timeout: float) -> None:
        """On a new connection. Raises ReplyError or OSError unless it is acknowledged."""

    @abstractmethod
    def count_keys(self) -> int: ...

    def leader_first(self) -> list[Node]:
        leader, _ = self.leadership()
        return sorted(self.nodes, key=lambda node: node is not leader)

    def cpu_seconds(self) -> float:
        for node in self.nodes:
            node.process.check_running()
        return sum(node.process.cpu_seconds() for node in self.nodes)

    def wait_until_quiet(self) -> None:
        """In place of pausing the nodes, which would start elections."""
        wait_until_quiet(self.cpu_seconds, self.name)


class EbbKVCluster(Cluster[EbbKV]):
    """Nodes join one by one, so the node with id N is nodes[N - 1]."""

    name = EbbKV.name

    def __init__(self, settings: Settings, flags: Sequence[str] = ()) -> None:
        super().__init__(settings)
        self._flags = flags

    def _start(self, stack: ExitStack) -> None:
        for _ in range(NODES):
            join = ("--join", f"{HOST}:{self.nodes[0].grpc_port}") if self.nodes else ()
            node = EbbKV(self.settings, fsync=True, flags=[*self._flags, *join])
            self.nodes.append(stack.enter_context(node))

    def wait_until_healthy(self) -> None:
        for node in self.nodes:
            node.ask("status", "--wait-healthy", f"{PATIENCE_SECONDS - 10}s")

    def regions(self) -> list[Any]:
        """What `ebbkv region list` shows, with placement's own region."""
        return list(self.nodes[0].ask("region", "list"))

    def data_regions(self) -> list[Any]:
        return [region for region in self.regions() if not region["placement"]]

    def leadership(self) -> tuple[EbbKV, int]:
        """Of several regions: the node that leads the most bytes, and the highest term."""
        regions = wait_for(lambda: [r for r in self.data_regions() if r["leader"]], "a leader")
        led = Counter[int]()
        for region in regions:
            led[region["leader"]] += region["bytes"]
        ((leader, _),) = led.most_common(1)
        return self.nodes[leader - 1], max(region["term"] for region in regions)

    def write(self, node: EbbKV, key: bytes, timeout: float) -> None:
        with Client(node.port, timeout) as client:
            client.write_all([("SET", key, key)])

    def count_keys(self) -> int:
        with self.nodes[0].connect() as client:
            return len(set(client.scan()))  # DBSIZE gives up at about a million.


class EtcdCluster(Cluster[Etcd]):
    name = Etcd.name

    def _start(self, stack: ExitStack) -> None:
        ports = free_ports(2 * NODES)
        peers = ports[NODES:]
        for port, peer_port in zip(ports[:NODES], peers, strict=True):
            node = Etcd(self.settings, port, peer_port, peers)
            node.launch()  # None is ready until a majority runs.
            self.nodes.append(stack.push(node))

    def wait_until_healthy(self) -> None:
        for node in self.nodes:
            node.wait_until_ready()

    def leadership(self) -> tuple[Etcd, int]:
        def find() -> tuple[Etcd, int] | None:
            for node in self.nodes:
                status = node.status()
                if status.get("leader") == status["header"]["member_id"]:
                    return node, int(status["raftTerm"])
            return None

        return wait_for(find, "a leader")

    def write(self, node: Etcd, key: bytes, timeout: float) -> None:
        node.put(key, key, timeout)

    def count_keys(self) -> int:
        return self.nodes[0].count_keys()
