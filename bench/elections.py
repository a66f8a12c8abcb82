"""Whether a cluster under full load holds elections that placement did not ask for."""

import re
import time
from collections import Counter
from dataclasses import dataclass

from bench import go_ycsb
from bench.clusters import EbbKVCluster
from bench.go_ycsb import Driver
from bench.process import wait_for
from bench.report import Section, Target
from bench.settings import BenchError, Settings, progress

THREADS = 128
FIRST_WRITES = 20_000
# The term in which a region that a split has made gets its first leader.
FIRST_TERM = 2
# Longer than placement takes to hear of a new term.
REPORT_SECONDS = 1.5


@dataclass(frozen=True)
class Tally:
    """By region. Each election, and each transfer that succeeds, starts a term."""

    terms: dict[int, int]
    transfers: Counter[int]


def measure(settings: Settings) -> Section:
    with EbbKVCluster(settings, ["--log-level", "debug"]) as cluster:
        before = _settled_tally(cluster)
        started = time.monotonic()
        writes = _write(cluster, settings.elections_seconds)
        seconds = time.monotonic() - started
        after = _settled_tally(cluster)
    if merged := before.terms.keys() - after.terms.keys():
        raise BenchError(f"regions {sorted(merged)} were merged away; raise --merge-after")
    terms = Counter({r: term - before.terms.get(r, FIRST_TERM) for r, term in after.terms.items()})
    transfers = after.transfers - before.transfers
    needless = (terms - transfers).total()
    row = {
        "Load": f"{seconds:.0f} s",
        "Writes per second": f"{writes / seconds:,.0f}",
        "Regions": f"{len(before.terms)} to {len(after.terms)}",
        "New terms": str(terms.total()),
        "Transfers ordered": str(transfers.total()),
        "Needless elections": str(needless),
    }
    method = (
        f"{THREADS} threads of go-ycsb's TiKV driver insert records as fast as they can into three "
        "nodes at default settings, but for debug logs, while regions split and their leaders "
        "move. Every write must succeed. An election is needless if it raises a region's term "
        "beyond its first leader's and the transfers that placement has logged for it. Placement's "
        "own region is included."
    )
    target = Target("No needless elections", str(needless), needless == 0)
    measurements = {"writes": writes, "new_terms": dict(terms), "transfers": dict(transfers)}
    return Section("Elections", method, [[row]], [target], measurements)


def _write(cluster: EbbKVCluster, seconds: int) -> int:
    """go-ycsb has no time limit, so each run's length comes from the rate in the one before."""
    deadline = time.monotonic() + seconds
    written, count = 0, FIRST_WRITES
    while count >= THREADS:
        done = go_ycsb.load(cluster.nodes, Driver("raw"), count, first=written, threads=THREADS)
        progress(f"  {count:,} writes at {done.per_second:,.0f} a second")
        written += count
        count = round(done.per_second * (deadline - time.monotonic()))
    return written


def _settled_tally(cluster: EbbKVCluster) -> Tally:
    """Taken while no transfer is under way, so that the logs and the terms agree."""

    def unchanged() -> Tally | None:
        first = _tally(cluster)
        time.sleep(REPORT_SECONDS)
        return first if _tally(cluster) == first else None

    return wait_for(unchanged, "the leaders to settle")


def _tally(cluster: EbbKVCluster) -> Tally:
    # Any node may have led placement. Lines start with the time.
    lines = sorted(line for node in cluster.nodes for line in node.log.read_text().splitlines())
    transfers = Counter[int]()
    last_target: dict[int, str] = {}
    for line in lines:
        if order := re.search(r"placement: region: (\d+) .*transfer_to: (\d+)", line):
            region, target = int(order[1]), order[2]
            # An order that is repeated must not excuse a second term.
            transfers[region] += last_target.get(region) != target
            last_target[region] = target
    return Tally({region["id"]: region["term"] for region in cluster.regions()}, transfers)
