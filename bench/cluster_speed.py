"""Reads and synced writes on three nodes, beside three of etcd, through go-ycsb."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product
from typing import Any

from bench import go_ycsb
from bench.clusters import Cluster, EbbKVCluster, EtcdCluster
from bench.go_ycsb import Driver
from bench.report import Row, Section, Target, rate_target, times
from bench.settings import BenchError, Settings, progress
from bench.ycsb_race import Result, Turn, alternate, count_whole_records

RECORDS = 20_000
# The least that EbbKV's rate should be, as a multiple of etcd's.
TARGETS = {"Reads": 2, "Writes": 3}


@dataclass(frozen=True)
class Entrant:
    server: str
    driver: Driver
    route: str
    # The nodes that the driver is given, by their places in a list that starts with the leader.
    nodes: tuple[int, ...]

    @property
    def setup(self) -> str:
        return f"{self.driver.name}, {self.route}"


OURS = [
    Entrant("EbbKV", Driver("raw"), "as routed", (0, 1, 2)),
    Entrant("EbbKV", Driver("string"), "to the leader", (0,)),
    Entrant("EbbKV", Driver("string"), "to another node", (1,)),
]
THEIRS = [
    Entrant("etcd", Driver("etcd"), "to the leader", (0,)),
    Entrant("etcd", Driver("etcd"), "to all nodes", (0, 1, 2)),
]


class Lane:
    """A cluster that one driver has to itself, and the records that it should hold."""

    def __init__(self, cluster: Cluster[Any], driver: Driver, records: int) -> None:
        self.cluster = cluster
        self._driver = driver
        self._records = records
        go_ycsb.load(cluster.leader_first(), driver, records)
        if isinstance(cluster, EbbKVCluster):  # etcd's driver fails on a missing record by itself.
            with cluster.nodes[0].connect() as client:
                if (whole := count_whole_records(client, driver)) != records:
                    raise BenchError(f"{cluster.name} has {whole} of the {records} records")
        cluster.wait_until_quiet()
        self._inserted = records

    def turn(self, entrant: Entrant, workload: str, threads: int, operations: float) -> Turn:
        count = max(threads, round(operations))
        ranked = self.cluster.leader_first()
        nodes = [ranked[place] for place in entrant.nodes]
        os.sync()  # Or the kernel would write the last cluster's pages during this turn.
        cpu_before = self.cluster.cpu_seconds()
        if workload == "Writes":
            done = go_ycsb.load(nodes, self._driver, count, first=self._inserted, threads=threads)
            self._inserted += count
        else:
            done = go_ycsb.operate(
                nodes, self._driver, "c", records=self._records, threads=threads, operations=count
            )
        self.cluster.wait_until_quiet()
        return Turn.of(done, self.cluster.cpu_seconds() - cpu_before, count)

    def check_count(self) -> None:
        if (found := self.cluster.count_keys()) != self._inserted:
            raise BenchError(f"{self.cluster.name} has {found} of the {self._inserted} records")


def measure(settings: Settings) -> Section:
    settings = settings.for_ycsb()
    records = settings.scaled(RECORDS)
    rows: list[Row] = []
    targets: list[Target] = []
    measurements: dict[str, object] = {}
    with ExitStack() as stack:
        lanes = {}
        for driver in dict.fromkeys(entrant.driver for entrant in OURS + THEIRS):
            cluster = EtcdCluster(settings) if driver.name == "etcd" else EbbKVCluster(settings)
            lanes[driver] = Lane(stack.enter_context(cluster), driver, records)
        for workload, threads in product(TARGETS, settings.ycsb_threads):
            title = f"{workload}, {threads} threads"
            progress(title)
            results = _race(settings, lanes, workload, threads)
            etcd = max(results[len(OURS) :], key=lambda result: result.per_second)
            rows += (_row(workload, threads, result, etcd) for result in results)
            for ours in results[:2]:
                subject = f"{title}, {ours.entrant.driver.name}"
                targets.append(
                    rate_target(subject, TARGETS[workload], ours.rates, etcd.rates, "etcd")
                )
            regions = {
                driver.name: lane.cluster.data_regions()
                for driver, lane in lanes.items()
                if isinstance(lane.cluster, EbbKVCluster)
            }
            measurements[title] = {"results": results, "regions_afterwards": regions}
        for lane in lanes.values():
            lane.check_count()
    return Section("Cluster", _method(settings, records), [rows], targets, measurements)


def _race(
    settings: Settings, lanes: dict[Driver, Lane], workload: str, threads: int
) -> list[Result[Entrant]]:
    def turn(entrant: Entrant, operations: float) -> Turn:
        return lanes[entrant.driver].turn(entrant, workload, threads, operations)

    return alternate(turn, OURS + THEIRS, settings.ycsb_rounds, settings.seconds)


def _row(workload: str, threads: int, result: Result[Entrant], etcd: Result[Entrant]) -> Row:
    return {
        "Workload": workload,
        "Threads": str(threads),
        "Server": result.entrant.server,
        "Driver": result.entrant.setup,
        **result.columns(),
        "This / etcd": times(None if result is etcd else result.per_second / etcd.per_second),
    }


def _method(settings: Settings, records: int) -> str:
    return (
        "Three nodes and go-ycsb on one machine; each driver has its own cluster, at default "
        "settings, which syncs every write. Records have ten 100-byte fields, which the etcd and "
        "Redis drivers store as the same 1.5 KB of JSON, and the TiKV driver in 1.0 KB. Reads are "
        f"linearizable, and uniform over {records:,} records in warm caches. Writes insert new "
        "records, with one call each. Every operation must succeed, and the keys are counted at "
        f"the end. Medians of {settings.ycsb_rounds} alternating turns of about {settings.seconds} "
        "s. A turn ends once its cluster has fallen quiet, and server CPU is that of all three "
        "nodes until then, per operation. Once regions have split, the leader is the node that "
        "leads the most bytes. Ratios are to the faster of etcd's two rows."
    )
