"""Feeds lose nothing, and keep their order, under each fault."""

import json
import os
import random
from collections import defaultdict
from contextlib import ExitStack

import pytest

from faults.nemesis import FeedKiller
from faults.recorder import Recorder
from faults.testbed import FaultyCluster
from faults.tikv_transactions import TikvTransactors
from faults.transactions import WORKLOADS, Transactors
from faults.trial import FLAGS
from harness import Tools
from harness.feed import Feed, bytes_of, firsts, read_files
from process.bulk import exported

SEEDS = [int(seed) for seed in os.environ.get("EBBKV_SEEDS", "").split()] or [None]


def follow(events):
    """The keys that a consumer ends with. Each event has to fit those before it."""
    keys, expiries = {}, 0
    for event in events:
        name = event["keyspace"], event.get("transactional", False), bytes_of(event, "key")
        value, deadline = keys.pop(name, (None, None))
        if event["type"] == "expire":
            assert (value, deadline) == (bytes_of(event, "value"), event["time_ms"]), event
            expiries += 1
        else:
            assert deadline is None or deadline > event["time_ms"], f"no expiry before {event}"
        if event["type"] == "put":
            keys[name] = bytes_of(event, "value"), event.get("deadline_ms")
    assert expiries > 500
    return keys


def check_bank(events, transactional):
    """The accounts add up to nothing after each transaction."""
    accounts = [event for event in events if event.get("key") in WORKLOADS["bank"]]
    transfers, balances = defaultdict(list), {}
    for event in accounts:
        if event.get("transactional", False) == transactional:
            transfers[event["stamp"], event["transaction"]].append(event)
    for transfer in transfers.values():
        balances |= {event["key"]: int(event["value"]) for event in transfer}
        assert sum(balances.values()) == 0, transfer
    assert len(transfers) > 50


def all_keys(node, home):
    """Raw and transactional, as a snapshot gives them."""
    with Feed(home, node.grpc_addr, "--snapshot", name="look") as feed:
        feed.catch_up()
    return {
        (event["keyspace"], event.get("transactional", False), bytes_of(event, "key")): (
            bytes_of(event, "value"),
            event.get("deadline_ms"),
        )
        for event in feed.events()
        if event.get("snapshot")
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_a_standby_and_a_replay_end_equal_to_the_source(
    tmp_path, shim, histories, txn_workloads, start_node, seed
):
    seed = random.randrange(10**6) if seed is None else seed
    print(f"\nseed {seed}; to repeat: ./dev faults seed {seed}")
    standby, changes = start_node(), tmp_path / "changes"
    with ExitStack() as stack:
        cluster = stack.enter_context(FaultyCluster(tmp_path / "source", shim, *FLAGS))
        cluster.grow(3).split("i", "r")
        sinks = {
            "files": (f"file://{changes}?rotate-size=1MiB", "--expirations"),
            "standby": (f"ebbkv://{standby.grpc_addr}",),
        }
        feeds = [
            stack.enter_context(Feed(tmp_path / name, cluster[1].grpc_addr, "--to", *to, name=name))
            for name, to in sinks.items()
        ]
        with (
            TikvTransactors(txn_workloads, cluster, seed) as tikv,
            Recorder(histories, cluster, seed) as recorder,
            Transactors(cluster, seed) as others,
        ):
            feeds[0].until(lambda: others.tally().total() > 100, "the clients are at work")
            cluster.tools.text("backup", tmp_path / "backup")
            FeedKiller(feeds, cluster, recorder, seed).run_each_fault()
            verdict = recorder.finish()
            assert (verdict["illegal"], others.finish(), tikv.finish()) == (0, {}, {}), verdict
        # The TTLs are either short or long.
        end = feeds[0].catch_up() + 2000
        feeds[0].until(lambda: feeds[0].catch_up() > end, "the short TTLs have run out")
        feeds[1].catch_up()

        events = firsts(read_files(changes))
        expected = all_keys(cluster[1], tmp_path / "look")
        raw = {name[2]: held for name, held in expected.items() if name[:2] == ("redis-0", False)}
        assert raw == exported(cluster.tools)
    assert follow(events) == expected
    check_bank(events, transactional=False)
    check_bank(events, transactional=True)
    assert all_keys(standby, tmp_path / "look-standby") == expected

    restored = start_node()
    print(json.dumps(Tools(restored).json("restore", tmp_path / "backup", "--changes", changes)))
    assert all_keys(restored, tmp_path / "look-restored") == expected
