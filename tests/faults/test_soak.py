"""Rounds of every fault on one cluster. CI runs one, and `./dev faults soak` many."""

import os
import random
import time
from collections import Counter
from contextlib import ExitStack

from faults.gauges import Gauges, keeps_rising
from faults.nemesis import FAULTS, FeedKiller
from faults.recorder import Recorder
from faults.testbed import FaultyCluster
from faults.tide import DATABASE, Tide, insist
from faults.tikv_transactions import TikvTransactors
from faults.transactions import WORKLOADS, Transactors
from harness import OK
from harness.feed import Feed

MINUTES = int(os.environ.get("EBBKV_SOAK_MINUTES", "0"))
# The data, and then the caches, take some minutes to reach their levels.
MINUTES_TO_LEVEL_OFF = 15
FLAGS = ("--memory", "64MiB", "--reclaim-after", "10s", "--txn-history", "5s")


class SparingNemesis(FeedKiller):
    """It never kills node 1, as a restart would hide a leak."""

    faults = tuple(fault for fault in FAULTS if fault != "kill_all")

    def _aim(self, fault):
        if fault != "kill":
            return super()._aim(fault)
        node = self._random.choice(self._cluster.others(1))
        self._say(fault, "node", node)
        return node


def test_a_slow_leak_is_told_from_warming_up():
    assert keeps_rising([100 + minute for minute in range(60)], allowance=4)
    assert not keeps_rising(
        [min(10 * minute, 200) + minute % 7 for minute in range(60)], allowance=4
    )


def test_nothing_is_lost_and_nothing_piles_up(tmp_path, shim, histories, txn_workloads):
    seed, changes, tally = random.randrange(10**6), tmp_path / "changes", Counter()
    print(f"\nseed {seed}")
    with ExitStack() as stack:
        cluster = stack.enter_context(FaultyCluster(tmp_path / "cluster", shim, *FLAGS))
        cluster.grow(3).split("i", "q")
        for key in (b"5", b"a"):
            bound = b"r" + DATABASE.to_bytes(3) + key
            cluster.tools.text("region", "split", "--hex", "--key", bound.hex())
        sink = ("--to", f"file://{changes}?rotate-size=4MiB", "--expirations")
        feed = stack.enter_context(Feed(tmp_path / "feed", cluster[1].grpc_addr, *sink))
        tide, gauges = Tide(cluster, seed), stack.enter_context(Gauges(cluster))
        end = time.monotonic() + 60 * MINUTES
        while not tally or time.monotonic() < end:
            seed += 1
            with (
                tide.flowing(),
                TikvTransactors(txn_workloads, cluster, seed) as tikv,
                Recorder(histories, cluster, seed) as recorder,
                Transactors(cluster, seed) as others,
            ):
                nemesis = SparingNemesis([feed], cluster, recorder, seed)
                nemesis.run_each_fault()
                cluster.set_clock(nemesis.bad_clock, 0)
                verdict = recorder.finish()
                assert not any(verdict[fault] for fault in ("illegal", "undecided", "errors")), (
                    verdict
                )
                assert (others.finish(), tikv.finish()) == ({}, {})
            fed_until = feed.catch_up()
            tide.check_feed(changes)
            tide.check_keys(fed_until)
            with cluster[1].connect() as client:
                assert insist(client, [["FLUSHDB"]]) == [OK]
            cluster.wait_healthy()
            gauges.read_at_rest()
            tally += Counter(
                rounds=1,
                faults=len(nemesis.faults),
                transactions=others.tally().total() + sum(tikv.tally()[w] for w in WORKLOADS),
                audits=len(cluster.nodes),
                broken_promises=sum(not n.audit()["within_promise"] for n in cluster.running()),
            )
            print(f"{dict(tally + tide.tally)}, {len(cluster.regions())} regions", flush=True)
    print(gauges.table())
    assert min(tide.tally["found alive"], tide.tally["found expired"]) > 100
    if MINUTES >= MINUTES_TO_LEVEL_OFF:
        assert (gauges.rising(), tally["broken_promises"]) == ([], 0)
