"""Transfers between two keys on three nodes, beside three of etcd."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from bench.clusters import Cluster, EbbKVCluster, EtcdCluster
from bench.process import run
from bench.race import turn_order
from bench.report import Row, Section, Target, rate_target, times
from bench.settings import HOST, ROOT, Settings, progress

CLIENTS = 64
ACCOUNTS = {"Uncontended": 10_000, "Ten hot keys": 10}
# The least that EbbKV's rate should be, as a multiple of etcd's.
TARGET = 1.5


@dataclass(frozen=True)
class Turn:
    per_second: float
    p99_ms: float
    retries_per_transfer: float


@dataclass
class Result:
    server: str
    setup: str
    method: str
    nodes: int  # How many the clients are spread over, starting with the leader.
    turns: list[Turn] = field(default_factory=list)

    @property
    def rates(self) -> list[float]:
        return [turn.per_second for turn in self.turns]


def _entrants() -> list[Result]:
    return [
        Result("EbbKV", "MULTI, DECR, INCR", "increment", 3),
        Result("EbbKV", "WATCH, GET, MULTI", "watch", 3),
        Result("EbbKV", "TxnKV, optimistic", "optimistic", 1),
        Result("EbbKV", "TxnKV, pessimistic", "pessimistic", 1),
        Result("etcd", "to the leader", "etcd", 1),
        Result("etcd", "to all nodes", "etcd", 3),
    ]


def measure(settings: Settings) -> Section:
    program = settings.scratch / "transfers"
    go = ROOT / "tests/clients/with_toolchains.sh"
    run([go, "go", "go", "build", "-buildvcs=false", "-o", program, "./transfers"], timeout=None)
    rows: list[Row] = []
    targets: list[Target] = []
    measurements = {}
    for workload, accounts in ACCOUNTS.items():
        progress(workload)
        results = measurements[workload] = _race(settings, program, accounts)
        ours = [result for result in results if result.server == "EbbKV"]
        etcd = max(results[len(ours) :], key=lambda result: median(result.rates))
        rows += (_row(workload, result, etcd) for result in results)
        targets += (
            rate_target(f"{workload}, {result.setup}", TARGET, result.rates, etcd.rates, "etcd")
            for result in ours
        )
    return Section("Transfers", _method(settings), [rows], targets, measurements)


def _race(settings: Settings, program: Path, accounts: int) -> list[Result]:
    results = _entrants()
    with EbbKVCluster(settings) as ebbkv, EtcdCluster(settings) as etcd:
        for digit in "123456789":
            ebbkv.nodes[0].ask("region", "split", "--key", digit)
        ebbkv.wait_until_healthy()
        for number in range(-1, settings.rounds):  # The first round warms up.
            for index in turn_order(number, len(results)):
                result = results[index]
                cluster: Cluster[Any] = ebbkv if result.server == "EbbKV" else etcd
                turn = _turn(program, cluster, result, accounts)
                if number >= 0:
                    result.turns.append(turn)
    return results


def _turn(program: Path, cluster: Cluster[Any], result: Result, accounts: int) -> Turn:
    nodes = cluster.leader_first()[: result.nodes]
    over_grpc = result.setup.startswith("TxnKV")
    addresses = [f"{HOST}:{node.grpc_port if over_grpc else node.port}" for node in nodes]
    flags = [f"-method={result.method}", f"-clients={CLIENTS}", f"-accounts={accounts}"]
    os.sync()  # Or the kernel would write the last cluster's pages during this turn.
    output = run([program, *flags, f"-duration={cluster.settings.seconds}s", *addresses])
    cluster.wait_until_quiet()
    return Turn(**json.loads(output))


def _row(workload: str, result: Result, etcd: Result) -> Row:
    rates, turns = result.rates, result.turns
    return {
        "Workload": workload,
        "Server": result.server,
        "Client": result.setup,
        "Per second": f"{median(rates):,.0f}",
        "Range": f"{min(rates):,.0f} to {max(rates):,.0f}",
        "p99": f"{median(turn.p99_ms for turn in turns):.1f} ms",
        "Retries": f"{median(turn.retries_per_transfer for turn in turns):.2f}",
        "This / etcd": times(None if result is etcd else median(rates) / median(etcd.rates)),
    }


def _method(settings: Settings) -> str:
    return (
        f"Three nodes and {CLIENTS} clients in Go on one machine, at default settings. A transfer "
        f"takes one from a random account and gives it to another, of {max(ACCOUNTS.values()):,} "
        "or of ten. EbbKV starts with ten regions, so nine in ten uncontended transfers span two, "
        "and all hot ones do. Its Redis clients are spread over the nodes. Those of TxnKV share "
        "one client-go, with async and one-phase commit; the pessimistic ones lock in key order, "
        "with fair locking. etcd has no increment, so its "
        "clients read both keys in one call, and write them in another if neither has changed, as "
        "WATCH does. A transfer that is foiled is retried at once, within its latency. The "
        f"accounts must add up after each turn. Medians of {settings.rounds} alternating turns of "
        f"{settings.seconds} s. Ratios are to the faster of etcd's two rows."
    )
