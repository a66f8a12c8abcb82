"""Placement keeps regions in shape by itself, and does what the operator asks."""

import os
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from harness import OK, wait_until
from process.loading import VALUE_BYTES, damaged, load, put
from process.observing import KIB, MIB, error_of, file_contents, metrics

KEYS = [f"key:{number:05}" for number in range(1000)]


def voters(cluster):
    return [set(region["voters"]) for region in cluster.tools.json("region", "list")]


def await_state(cluster, condition, what):
    wait_until(condition, lambda: f"{what}:\n{cluster.tools.text('region', 'list')}", interval=0.1)


def test_regions_split_as_they_fill_and_merge_as_their_keys_expire(new_cluster):
    flags = ("--region-size", "512KiB", "--merge-after", "1s", "--reclaim-after", "1s")
    cluster = new_cluster(*flags, "--reclaim-slack", "0").grow(3)
    client = cluster[2].connect()
    load(client, map(put, KEYS))
    least = len(KEYS) * VALUE_BYTES // (640 * KIB)
    await_state(cluster, lambda: len(cluster.regions()) >= least, "it has split")

    def leaders_are_even():
        counts = [node["leaders"] for node in cluster.members().values()]
        return min(counts) > 0 and max(counts) - min(counts) <= 1

    await_state(cluster, leaders_are_even, "each node leads as many")
    assert damaged(client, KEYS) == []

    for key in KEYS[10:]:
        wait_until(lambda key=key: client.call("PEXPIRE", key, 200) in (0, 1), "it has a TTL")
    await_state(cluster, lambda: len(cluster.regions()) == 1, "it has merged")
    assert damaged(client, KEYS[:10]) == []
    assert client.call("DBSIZE") == 10


def test_keys_that_compress_well_count_at_their_full_size(new_cluster):
    cluster = new_cluster("--region-size", "1MiB")
    load(cluster.add().connect(), (["SET", key, "x" * VALUE_BYTES] for key in KEYS))
    cluster.grow(2)
    await_state(cluster, lambda: len(cluster.regions()) >= 3, "it has split")


@pytest.mark.slow
def test_a_busy_region_is_split_where_its_requests_are(cluster):
    over = Event()

    def read():
        client = cluster[1].connect()
        while not over.is_set():
            client.pipeline([["GET", key] for key in KEYS[500:]])

    with ThreadPoolExecutor() as pool:
        reading = pool.submit(read)
        try:
            await_state(cluster, lambda: len(cluster.regions()) > 1, "it has split")
        finally:
            over.set()
    reading.result()
    assert KEYS[550] < cluster.regions()[1]["start"] < KEYS[950]


def test_the_replicas_of_a_node_that_stays_down_are_replaced(new_cluster):
    cluster = new_cluster("--replace-after", "3s").grow(3)
    load(cluster[1].connect(), map(put, KEYS))
    cluster.split(KEYS[500])
    cluster[1].kill()
    cluster.add()
    await_state(cluster, lambda: voters(cluster) == [{2, 3, 4}] * 3, "they have moved")
    assert cluster.members()[1]["state"] == "Down"

    cluster[2].kill()
    cluster.region_of(KEYS[0])
    assert damaged(cluster[4].connect(), KEYS) == []


def test_a_drained_node_is_emptied_and_then_ends(cluster):
    load(cluster[1].connect(), map(put, KEYS))
    assert "node drain 1" in error_of(cluster.tools.run("node", "remove", 1))
    cluster.add()
    cluster.tools.text("node", "drain", 1, "--wait")
    assert cluster[1].process.wait(60) == 1
    assert "has been removed" in cluster[1].log()
    assert cluster.members()[1]["state"] == "Tombstone"
    assert voters(cluster) == [{2, 3, 4}] * 2
    assert damaged(cluster[4].connect(), KEYS) == []


def test_replicas_spread_over_zones_and_leaders_go_to_the_preferred_one(new_cluster):
    cluster = new_cluster("--leader-zone", "c")
    for zone in "aab":
        cluster.add("--label", f"zone={zone}")
    cluster.wait_healthy()
    cluster.split("m")
    cluster.add("--label", " Zone = c , host=h4")

    def settled():
        regions = cluster.tools.json("region", "list")
        return all(
            region["leader"] == 4 and set(region["voters"]) in ({1, 3, 4}, {2, 3, 4})
            for region in regions
        )

    await_state(cluster, settled, "each zone has one")
    assert cluster.members()[4]["labels"] == {"zone": "c", "host": "h4"}


def test_regions_are_split_merged_and_handed_over_by_hand(cluster):
    tools = cluster.tools
    assert "--key" in error_of(tools.run("region", "split", 2))
    load(cluster[1].connect(), map(put, KEYS[:101]))
    made = tools.json("region", "split", 2)
    assert made["start"] in KEYS[49:53]
    assert [(r["start"], r["end"]) for r in cluster.regions()] == [
        ("", made["start"]),
        (made["start"], ""),
    ]

    for node_id in cluster.nodes:
        tools.text("region", "transfer", made["id"], node_id)
        assert cluster.region_of("z")["leader"] == node_id
    tools.text("region", "merge", 2)
    assert [(r["id"], r["start"], r["end"]) for r in cluster.regions()] == [(2, "", "")]
    assert damaged(cluster[3].connect(), KEYS[:101]) == []
    assert metrics(cluster[2])["ebbkv_cluster_regions"] == 2

    for mistake, cause in (
        (["region", "merge", 2], "is the last"),
        (["region", "split", 1], "placement"),
        (["region", "split", 99], "no region 99"),
        (["region", "split", "m"], "not an id"),
        (["region", "split", "--key", ""], "already"),
        (["region", "transfer", 2, 9], "no node 9"),
        (["node", "drain", 9], "no node 9"),
    ):
        assert cause in error_of(tools.run(*mistake))


def test_what_would_lose_a_majority_is_refused(cluster):
    cluster[3].kill()
    wait_until(lambda: cluster.members()[3]["silent_ms"] > 3000, "placement has missed it")
    assert "majority" in error_of(cluster.tools.run("node", "drain", 2))
    assert "node 3" in error_of(cluster.tools.run("region", "transfer", 2, 3, "--timeout", "1s"))
    assert cluster.members()[2]["state"] == "Up"


ERASING = ("--reclaim-after", "1s", "--reclaim-slack", "0", "--compression", "none")


def holders(cluster, secret):
    """The nodes that have `secret` in some file."""
    return {
        node_id
        for node_id, node in cluster.nodes.items()
        if any(secret in content for content in file_contents(node.data).values())
    }


def move_replicas_to_a_new_zone(cluster):
    """Returns the node of zone a that the keys have left."""
    cluster.add("--label", "zone=c")
    await_state(
        cluster, lambda: all(4 in on and len(on) == 3 for on in voters(cluster)), "they have moved"
    )
    (left,) = {1, 2} - voters(cluster)[1]
    return cluster[left]


@pytest.fixture
def two_zones(new_cluster):
    cluster = new_cluster(*ERASING)
    for zone in "aab":
        cluster.add("--label", f"zone={zone}")
    cluster.wait_healthy()
    return cluster


def test_a_replica_that_has_moved_away_gives_its_disk_back(two_zones):
    load(two_zones[1].connect(), (["SET", f"key{n}", os.urandom(MIB)] for n in range(24)))
    left = move_replicas_to_a_new_zone(two_zones)
    wait_until(lambda: left.audit()["disk_bytes"] < 12 * MIB, "the old replica has gone")
    assert left.audit()["live_keys"] == 0


@pytest.mark.slow
def test_an_expired_value_leaves_every_file_even_of_a_replica_that_has_moved_away(two_zones):
    client = two_zones[1].connect()
    secret = os.urandom(16).hex().encode()
    assert client.call("SET", "login", secret, "EX", 8) == OK
    assert holders(two_zones, secret)
    move_replicas_to_a_new_zone(two_zones)

    wait_until(lambda: not holders(two_zones, secret), "no file has it", interval=0.2)
    for node in two_zones.running():
        wait_until(lambda node=node: node.audit()["within_promise"], "the audit agrees")


def test_the_audit_counts_what_a_stopped_node_has_left_in_its_raft_log(new_cluster):
    cluster = new_cluster("--reclaim-after", "1h").grow(2)
    load(cluster[1].connect(), map(put, KEYS))
    # If it follows, it hears of the last commit only with the next heartbeat.
    wait_until(lambda: cluster[1].audit()["live_keys"] == len(KEYS), "it has applied them all")
    assert cluster[1].stop() == 0
    audit = cluster[1].audit()
    assert audit["live_keys"] == len(KEYS)
    assert audit["dead_bytes"] == pytest.approx(audit["live_bytes"], rel=0.01)
