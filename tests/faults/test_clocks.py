"""What one wrong clock must not do to keys."""

import signal
import time
from collections.abc import Iterator

import pytest

from faults.testbed import HOUR, FaultyCluster
from harness import OK, Client, Error, Node, wait_until
from harness.resp import Argument, Reply

YEAR = 365 * 24 * HOUR
# As in histories/model.go.
TOLERANCE_SECONDS = 0.5


@pytest.fixture
def cluster(tmp_path, shim) -> Iterator[FaultyCluster]:
    """Three nodes that erase expired values promptly."""
    with FaultyCluster(tmp_path, shim, "--reclaim-after", "2s", "--reclaim-slack", "0") as cluster:
        yield cluster.grow(3)


def read(client: Client, *command: Argument) -> Reply:
    """The reply, once the region has a leader."""
    replies = []

    def answered() -> bool:
        replies.append(client.call(*command))
        return not isinstance(replies[-1], Error)

    wait_until(answered, lambda: f"{command} is answered: {replies[-1]}")
    return replies[-1]


def write(client: Client, key: str, value: Argument, *options: Argument) -> None:
    """Repeats a SET that meets a change of leader."""
    assert read(client, "SET", key, value, *options) == OK


def promote(cluster: FaultyCluster, key: str, node_id: int) -> None:
    """Tries until that node has caught up, and leads."""

    def leads() -> bool:
        region = cluster.region_of(key)
        if region["leader"] != node_id:
            cluster.tools.run("region", "transfer", region["id"], node_id)
        return region["leader"] == node_id

    wait_until(leads, f"node {node_id} leads")


def force_compaction(client: Client, node: Node) -> None:
    """Writes values that expire one after another, until the node rewrites a table to erase one."""
    before = node.status()["written"]["compaction_bytes"]
    for seconds in (1, 4, 8, 16, 32):
        write(client, f"k25-{seconds}", "v" * 100_000, "EX", seconds)
    wait_until(lambda: node.status()["written"]["compaction_bytes"] > before, "the node compacts")


def assert_new_ttls_run_true(client: Client) -> None:
    ttl_seconds = 1
    before = time.monotonic()
    write(client, "new", "v", "EX", ttl_seconds)
    after = time.monotonic()
    while True:
        asked = time.monotonic()
        if read(client, "GET", "new") is None:
            break
        assert asked < after + ttl_seconds + TOLERANCE_SECONDS, "the key is late"
        time.sleep(0.02)
    assert time.monotonic() > before + ttl_seconds - TOLERANCE_SECONDS, "the key went early"


def test_a_key_stays_gone_under_a_slow_leader_and_after_a_restart(cluster):
    leader, slow = 1, 2
    cluster.set_clock(slow, -HOUR)
    promote(cluster, "k", leader)
    client = cluster[leader].connect()
    write(client, "kept", "v", "EX", 600)
    write(client, "k", "older")
    write(client, "k", "v", "PX", 200)
    wait_until(lambda: read(client, "GET", "k") is None, "the key expires")

    cluster[leader].kill()
    promote(cluster, "k", slow)
    client = cluster[slow].connect()
    assert read(client, "MGET", "k", "kept") == [None, b"v"]
    assert_new_ttls_run_true(client)

    # With every clock behind, only what is on disk can keep the key gone.
    for node_id in cluster.nodes:
        cluster.shift_clock(node_id, -HOUR)
    cluster.restart_all()
    for node in cluster.nodes.values():
        assert read(node.connect(), "MGET", "k", "new", "kept") == [None, None, b"v"]


@pytest.mark.parametrize("role", ["follower", "leader", "placer"])
def test_a_clock_a_year_ahead_loses_nothing(cluster, role):
    keys = [f"k{number}" for number in range(50)]
    client = cluster[1].connect()
    for key in keys:
        write(client, key, "v", "EX", HOUR)
    leader = cluster.region_of("k")["leader"]
    placer = wait_until(
        lambda: cluster[1].status()["cluster"]["placement_leader"], "placement has a leader"
    )
    fast = {"follower": cluster.others(leader)[0], "leader": leader, "placer": placer}[role]

    cluster.set_clock(fast, YEAR)
    for other in cluster.others(fast):
        assert cluster.clock_problems(other) == []
    force_compaction(client, cluster[fast])
    assert_new_ttls_run_true(cluster[fast].connect())

    cluster.set_clock(fast, 0)
    promote(cluster, "k", fast)
    assert read(client, "MGET", *keys) == [b"v"] * len(keys)
    assert HOUR - 600 < read(client, "TTL", keys[0]) <= HOUR
    assert_new_ttls_run_true(client)


def test_keys_expire_under_a_leader_whose_clock_is_turned_back(cluster):
    leader = cluster.region_of("k")["leader"]
    client = cluster[leader].connect()
    write(client, "k", "v", "EX", 2)
    cluster.set_clock(leader, -HOUR)
    wait_until(lambda: read(client, "GET", "k") is None, "the key expires")
    assert_new_ttls_run_true(client)


def test_a_deadline_stays_put_as_leaders_with_different_clocks_take_turns(cluster):
    cluster.set_clock(1, -HOUR)
    cluster.set_clock(2, HOUR)
    client = cluster[3].connect()
    write(client, "k", "v", "EX", 600)
    deadline = read(client, "PEXPIRETIME", "k")
    for node_id in (1, 2, 3, 2, 1):
        promote(cluster, "k", node_id)
        assert read(client, "PEXPIRETIME", "k") == deadline
        assert 0 < read(client, "TTL", "k") <= 600
    assert_new_ttls_run_true(client)


def test_a_follower_that_replays_an_increment_late_does_not_revive_the_key(cluster):
    leader, late = 1, 2
    promote(cluster, "k", leader)
    client = cluster[leader].connect()
    cluster[late].process.send_signal(signal.SIGSTOP)
    try:

        def count_while_alive() -> bool:
            write(client, "k", 100, "PX", 500)
            return client.call("INCR", "k") == 101

        wait_until(count_while_alive, "the key is incremented before it expires")
        wait_until(lambda: read(client, "GET", "k") is None, "the key expires")
    finally:
        cluster[late].process.send_signal(signal.SIGCONT)
    promote(cluster, "k", late)
    assert read(cluster[late].connect(), "GET", "k") is None


@pytest.mark.xfail(
    reason="two nodes of three that start together take their time from the slower clock",
    strict=True,
)
def test_a_slow_clock_at_a_cold_start_does_not_cut_ttls_short(cluster):
    for node in cluster.nodes.values():
        node.kill()
    # An hour passes, for all but node 2.
    cluster.shift_clock(1, HOUR)
    cluster.shift_clock(3, HOUR)
    cluster[1].start()
    cluster[2].start()
    client = cluster[1].connect()
    accepted = client.call("SET", "k", "v", "EX", 600) == OK

    cluster[3].start()
    wait_until(lambda: cluster.clock_problems(1) == [], "node 1 finds its clock right")
    promote(cluster, "k", 1)
    assert not accepted or read(client, "GET", "k") == b"v"
