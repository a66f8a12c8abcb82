"""What thousands of regions cost while no client uses them."""

import time
from dataclasses import dataclass

from bench import dataset
from bench.clusters import EbbKVCluster
from bench.report import Row, Section, Target, mib
from bench.settings import BenchError, Settings, progress

REGIONS = 2000
FLAGS = ("--region-size", "16KiB", "--merge-after", "24h")
VALUE_BYTES = 1000
KEYS_PER_REGION = 10
STILL_SECONDS = 3
PATIENCE_SECONDS = 300
TARGET_PERCENT = 5


@dataclass(frozen=True)
class Cost:
    node: int
    leaders: int
    percent_of_core: float
    resident_bytes: int
    resident_bytes_when_empty: int

    def row(self) -> Row:
        return {
            "Node": str(self.node),
            "Leads": f"{self.leaders:,}",
            "Share of a core": f"{self.percent_of_core:.1f}%",
            "Resident memory": mib(self.resident_bytes),
            "When empty": mib(self.resident_bytes_when_empty),
        }


def measure(settings: Settings) -> Section:
    with EbbKVCluster(settings, FLAGS) as cluster:
        processes = [node.process for node in cluster.nodes]
        empty = [process.resident_bytes() for process in processes]
        keys, split_seconds, still_seconds = grow(cluster, settings.scaled(REGIONS))
        before = [process.cpu_seconds() for process in processes]
        time.sleep(settings.idle_seconds)
        used = [process.cpu_seconds() - cpu for process, cpu in zip(processes, before, strict=True)]
        resident = [process.resident_bytes() for process in processes]
        leaders = [region["leader"] for region in cluster.data_regions()]
        with cluster.nodes[0].connect() as client:
            dataset.check_values(client, keys, VALUE_BYTES)
    costs = [
        Cost(n + 1, leaders.count(n + 1), 100 * cpu / settings.idle_seconds, resident[n], empty[n])
        for n, cpu in enumerate(used)
    ]
    most = max(cost.percent_of_core for cost in costs)
    target = Target(
        f"Under {TARGET_PERCENT}% of a core per node", f"{most:.1f}%", most < TARGET_PERCENT
    )
    method = (
        f"Three nodes with `{' '.join(FLAGS)}` are given {len(keys):,} values of {VALUE_BYTES:,} "
        f"bytes. That made {len(leaders):,} regions in {split_seconds:.0f} s, each with a replica "
        f"on every node, and their leaders had stopped moving after {still_seconds:.0f} s. CPU is "
        f"then measured over {settings.idle_seconds} s without clients, and all values are read "
        "back."
    )
    return Section("Idle regions", method, [[cost.row() for cost in costs]], [target], costs)


def grow(cluster: EbbKVCluster, wanted: int) -> tuple[list[bytes], float, float]:
    """Returns the keys, and the seconds until the last split and the last change of leader."""
    started = last_split = last_change = time.monotonic()
    keys: list[bytes] = []
    terms: dict[int, int] = {}
    while time.monotonic() < started + PATIENCE_SECONDS:
        if not keys or time.monotonic() > last_change + STILL_SECONDS:
            if len(terms) >= wanted:
                cluster.wait_until_healthy()
                return keys, last_split - started, last_change - started
            count = (wanted - len(terms)) * KEYS_PER_REGION
            more = [dataset.numbered_key(len(keys) + n) for n in range(count)]
            with cluster.nodes[0].connect() as client:
                client.write_all(("SET", key, dataset.value_of(key, VALUE_BYTES)) for key in more)
            keys += more
            last_change = time.monotonic()
        time.sleep(1)
        earlier, terms = terms, {region["id"]: region["term"] for region in cluster.data_regions()}
        if terms != earlier:
            last_change = time.monotonic()
        if len(terms) != len(earlier):
            last_split = last_change
            progress(f"  {last_split - started:.0f} s: {len(terms):,} regions")
    raise BenchError(f"{len(terms)} of {wanted} regions had not settled in {PATIENCE_SECONDS} s")
