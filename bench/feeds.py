"""What a change feed costs writers, and how far it lags, on three nodes."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import median

from bench.clusters import EbbKVCluster
from bench.feed_lag import KEYS, TTL_SECONDS, VALUE_BYTES, Consumer, Writer
from bench.generator import generate
from bench.process import Process, wait_for
from bench.race import turn_order
from bench.report import Row, Section, Target
from bench.settings import HOST, Settings, progress

CLIENTS = 50
PIPELINES = (1, 16)
NO_FEED, FEED, CAPTURE, WATCH = "No feed", "Feed", "Feed, stopped", "Feed with expirations"
# Long enough for the memtables to be flushed without a feed too.
TURN_SECONDS = 10
LAG_SECONDS = 20
RECOVERY_SECONDS = 15
LONG_LIVED_KEYS = 1_000_000
EXPIRING_KEYS = 100

type Rates = dict[str, list[float]]


def measure(settings: Settings) -> Section:
    rates = {pipeline: _race(settings, pipeline) for pipeline in PIPELINES}
    peak = max(median(each[NO_FEED]) for each in rates.values())
    with _three_regions(settings) as cluster:
        achieved, lags, outages = _follow(cluster, peak / 2)
    with EbbKVCluster(settings) as cluster:
        late = _expire(cluster)
    p99 = lags[len(lags) * 99 // 100]
    recovery = max(seconds for _, seconds in outages)
    lag_row = {
        "Writes a second, asked": f"{peak / 2:,.0f}",
        "Acknowledged": f"{achieved:,.0f}",
        "Median lag": f"{median(lags):.2f} s",
        "p99": f"{p99:.2f} s",
        "Worst lag after each kill": ", ".join(f"{worst:.2f} s" for worst, _ in outages),
    }
    targets = [
        *(_cost_target(pipeline, each) for pipeline, each in rates.items()),
        Target("p99 lag under 1 s at half the peak", f"{p99:.2f} s", p99 < 1),
        Target("Lag back under 2 s within 10 s of a kill", f"{recovery:.1f} s", recovery < 10),
        Target("Each expiry within 1 s of its deadline", f"{late:.2f} s at worst", late < 1),
    ]
    measurements = {"rates": rates, "p99": p99, "outages": outages, "latest_expiry": late}
    return Section("Change feed", _method(), [_cost_rows(rates), [lag_row]], targets, measurements)


@contextmanager
def _three_regions(settings: Settings) -> Iterator[EbbKVCluster]:
    with EbbKVCluster(settings) as cluster:
        for third in (1, 2):
            cluster.nodes[0].ask("region", "split", "--key", f"key:{KEYS * third // 3:012}")
        cluster.wait_until_healthy()
        yield cluster


@contextmanager
def _feeding(cluster: EbbKVCluster, kind: str) -> Iterator[None]:
    if kind == NO_FEED:
        yield
        return
    node, files = cluster.nodes[0], cluster.settings.scratch / "changes"
    command = [str(node.program()), "feed", "--name", "cost", "--to", str(files)]
    command += ["--addr", f"{HOST}:{node.grpc_port}", *(["--expirations"] * (kind == WATCH))]
    feed = Process(command, node.home / "feed.log")

    def is_current() -> bool:
        feed.check_running()
        listed = node.ask("feed", "list")["feeds"]
        return any(one["state"] == "running" and one["lag_ms"] < 1000 for one in listed)

    try:
        wait_for(is_current, "the feed to start")
        if kind == CAPTURE:
            feed.stop()
        yield
        # A feed that fell behind would have cost less than it should.
        if kind != CAPTURE and not is_current():
            progress(f"  {kind} was over 1 s behind at the end of its turn")
    finally:
        feed.kill()
        shutil.rmtree(files)


def _race(settings: Settings, pipeline: int) -> Rates:
    rates: Rates = {kind: [] for kind in (NO_FEED, FEED, CAPTURE, WATCH)}
    flags = ("-c", CLIENTS, "-P", pipeline, "-r", KEYS, "--duration", TURN_SECONDS)
    command = ("SET", "key:__rand_int__", "x" * VALUE_BYTES, "EX", TTL_SECONDS)
    for number in range(settings.rounds):
        for index in turn_order(number, len(rates)):
            kind, turns = list(rates.items())[index]
            with _three_regions(settings) as cluster, _feeding(cluster, kind):
                os.sync()
                cluster.wait_until_quiet()
                turns.append(generate(cluster.nodes[0], flags, command).per_second)
        progress("  " + ", ".join(f"{kind} {turns[-1]:,.0f}" for kind, turns in rates.items()))
    return rates


def _follow(
    cluster: EbbKVCluster, per_second: float
) -> tuple[float, list[float], list[tuple[float, float]]]:
    """The rate that was reached, the lags, and the outage after each node's kill."""
    outages = []
    with Consumer(cluster.nodes[0]) as consumer:
        with Writer(cluster.nodes[0], per_second) as writer:
            time.sleep(2)
            begin, before = time.time(), sum(writer.acknowledged)
            time.sleep(LAG_SECONDS)
            end, written = time.time(), sum(writer.acknowledged) - before
        lags = consumer.lags(begin, end)
        for number, victim in enumerate(cluster.nodes):
            with Writer(cluster.nodes[number - 1], per_second):
                time.sleep(2)
                killed = time.time()
                victim.process.kill()
                time.sleep(RECOVERY_SECONDS)
                consumer.await_time(time.time())
                outages.append(consumer.outage(killed, limit=2))
            victim.start()
            cluster.wait_until_healthy()
            cluster.wait_until_quiet()
    return written / (end - begin), lags, outages


def _expire(cluster: EbbKVCluster) -> float:
    """How late the latest expiry came."""
    count = cluster.settings.scaled(LONG_LIVED_KEYS)
    with cluster.nodes[0].connect() as client:
        client.write_all(("SET", f"key:{n:012}", "x", "EX", TTL_SECONDS) for n in range(count))
        with Consumer(cluster.nodes[0], "--expirations") as consumer:
            first = round(time.time()) + 3
            client.write_all(
                ("SET", f"key:{n * count // EXPIRING_KEYS:012}", "x", "PXAT", first * 1000 + n * 37)
                for n in range(EXPIRING_KEYS)
            )
            return max(consumer.lags(first, first + EXPIRING_KEYS * 0.037))


def _cost(rates: Rates, kind: str) -> float:
    return 1 - median(rates[kind]) / median(rates[NO_FEED])


def _cost_rows(rates: dict[int, Rates]) -> list[Row]:
    def cell(each: Rates, kind: str) -> str:
        cost = "" if kind == NO_FEED else f" ({-_cost(each, kind):+.0%})"
        return f"{median(each[kind]):,.0f}{cost}"

    return [
        {"SETs a second": f"Pipeline {pipeline}"} | {kind: cell(each, kind) for kind in each}
        for pipeline, each in rates.items()
    ]


def _cost_target(pipeline: int, rates: Rates) -> Target:
    cost = _cost(rates, FEED)
    rounds = [1 - fed / bare for fed, bare in zip(rates[FEED], rates[NO_FEED], strict=True)]
    return Target(
        f"A feed costs writers under 15%, pipeline {pipeline}",
        f"{cost:.0%} (rounds: {min(rounds):.0%} to {max(rounds):.0%})",
        cost < 0.15,
    )


def _method() -> str:
    return (
        f"Three nodes with three regions. {CLIENTS} clients of valkey-benchmark send SETs of "
        f"{VALUE_BYTES} bytes with a TTL to one node, in alternating turns of {TURN_SECONDS} s, "
        "each on a new cluster. The feed writes JSON to synced files, on the same cores and "
        "disk; a stopped one shows what recording alone costs. Lag runs from an event's stamp "
        f"until it is read from a pipe, for {LAG_SECONDS} s at half of the higher rate without a "
        "feed. Then each node in turn gets SIGKILL under that load, first the one that the feed "
        f"calls. Last, {EXPIRING_KEYS} unread keys expire among {LONG_LIVED_KEYS:,} long-lived "
        "ones."
    )
