"""Nodes form a cluster, and are kept out of it when they should be."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import pytest

from harness import OK, Client, Playground, run, wait_until
from harness.resp import Null, encode
from process.loading import damaged, load, put
from process.observing import error_of, is_error, problems

KEYS = [f"key:{number:05}" for number in range(1000)]


def test_a_node_grows_in_place_while_its_clients_see_no_error(new_cluster):
    cluster = new_cluster()
    first = cluster.add()
    client = first.connect()
    load(client, map(put, KEYS))
    assert client.call("SET", "login", "token", "PXAT", 10**13) == OK
    assert (first.data / "FORMAT").read_text() == "ebbkv data format 1\n"
    grown = Event()

    def count(key):
        own, calls = first.connect(), 0
        while not grown.is_set():
            calls += 1
            assert own.pipeline([["INCR", key], ["GET", key]]) == [calls, b"%d" % calls]
            assert own.call("EXISTS", *KEYS[:5]) == 5
        return calls

    with ThreadPoolExecutor() as pool:
        counters = {key: pool.submit(count, key) for key in ("a", "b", "c")}
        try:
            cluster.grow(2)
        finally:
            grown.set()
    cluster.grow(3)
    assert (first.data / "FORMAT").read_text() == "ebbkv data format 2\n"

    first.kill()
    survivor = cluster[3].connect()
    cluster.region_of("a")
    assert damaged(survivor, KEYS) == []
    assert survivor.call("PEXPIRETIME", "login") == 10**13
    for key, calls in counters.items():
        assert survivor.call("GET", key) == b"%d" % calls.result()


def test_a_cluster_comes_back_whole_when_all_its_addresses_have_changed(cluster):
    load(cluster[2].connect(), map(put, KEYS[:50]))
    for node in cluster.running():
        node.kill()
    for node in cluster.nodes.values():
        node.flags[node.flags.index("--grpc-addr") + 1] = "127.0.0.1:0"
        if "--join" in node.flags:
            node.flags[node.flags.index("--join") + 1] = cluster[1].grpc_addr
        node.start()
    cluster.wait_healthy()
    assert damaged(cluster[3].connect(), KEYS[:50]) == []
    wait_until(
        lambda: all(cluster[n].grpc_addr == m["address"] for n, m in cluster.members().items()),
        "placement has the new addresses",
    )


def test_a_node_that_lost_its_disk_is_refused_until_it_is_removed(cluster, refusal):
    lost = cluster[3]
    assert lost.connect().call("SET", "k", "v") == OK
    lost.kill()
    shutil.rmtree(lost.data)
    assert "`ebbkv node remove 3`" in refusal(*lost.flags)

    cluster.tools.text("node", "remove", 3)
    lost.start()
    cluster.wait_healthy()
    states = {id: node["state"] for id, node in cluster.members().items()}
    assert states == {1: "Up", 2: "Up", 3: "Tombstone", 4: "Up"}
    assert lost.connect().call("GET", "k") == b"v"


def test_a_first_node_that_lost_its_disk_does_not_go_on_alone(cluster, refusal):
    cluster[1].kill()
    shutil.rmtree(cluster[1].data)
    assert "`ebbkv node remove 1`" in refusal(*cluster[1].flags)
    assert cluster.members()[1]["state"] == "Down"


def test_a_member_of_another_cluster_at_a_members_address_is_not_taken_for_it(cluster, new_cluster):
    other = new_cluster().grow(2)
    cluster[3].kill()
    other[2].stop()
    other[2].flags[other[2].flags.index("--grpc-addr") + 1] = cluster[3].grpc_addr
    other[2].start()
    for node in (cluster[1], other[2]):
        wait_until(lambda node=node: "another cluster" in str(node.status()), "status says so")
    other.wait_healthy()
    assert cluster.members()[3]["state"] == "Down"


def test_a_member_without_its_raft_log_is_refused(cluster, refusal):
    cluster[2].stop()
    shutil.rmtree(cluster[2].data / "raft")
    assert "`ebbkv node remove 2`" in refusal(*cluster[2].flags)


def test_a_member_of_another_cluster_is_refused(cluster, new_cluster, refusal):
    other = new_cluster().grow(2)
    other[2].stop()
    assert "another cluster" in refusal("--data", other[2].data, "--join", cluster[1].grpc_addr)
    assert list(cluster.members()) == [1, 2, 3]


def test_a_removed_node_cannot_come_back(cluster, refusal):
    cluster[3].kill()
    cluster.tools.text("node", "remove", 3)
    assert "has been removed" in refusal(*cluster[3].flags)


def test_a_refused_join_leaves_both_nodes_as_they_were(start_node, refusal, vacant_addr):
    seed, used = start_node(), start_node()
    assert used.connect().call("SET", "k", "v") == OK
    used.stop()
    join = ("--join", seed.grpc_addr)
    assert "used before" in refusal("--data", used.data, *join)
    assert "--sync always" in refusal(*join, "--sync", "everysec")
    assert "--advertise-addr" in refusal(*join, "--advertise-addr", vacant_addr)
    assert "gRPC" in refusal(*join, "--grpc-addr", "off")
    assert "start that node" in refusal("--join", vacant_addr, "--join-timeout", "100ms")
    assert "everysec" in refusal("--join", start_node("--sync", "everysec").grpc_addr)

    assert "cluster" not in seed.status()
    assert (seed.data / "FORMAT").read_text() == "ebbkv data format 1\n"
    assert used.start().connect().call("GET", "k") == b"v"


@pytest.mark.parametrize("label", ["zone", "rack=1", "zone=", "zone=a b", "zone=a,zone=b"])
def test_a_bad_label_is_refused(refusal, label):
    assert "--label" in refusal("--label", label)


def test_nodes_talk_over_the_tls_of_clients(new_cluster, certificates, refusal):
    cluster = new_cluster(*certificates.serve_flags, tool_flags=certificates.client_flags).grow(3)
    cluster.lead("k", 1)
    assert cluster[2].connect(certificates.context()).call("SET", "k", "v") == OK
    assert cluster.tools.text("get", "k") == "v\n"

    join = ("--join", cluster[1].grpc_addr, "--join-timeout", "100ms")
    stranger = ("--tls-cert", certificates.stranger_cert, "--tls-key", certificates.stranger_key)
    assert "--tls" in refusal(*join)
    assert "--tls" in refusal(*join, *stranger, "--tls-ca", certificates.ca)
    assert list(cluster.members()) == [1, 2, 3]


def test_without_a_majority_nothing_is_done_and_status_says_why(cluster):
    cluster[2].kill()
    cluster[3].kill()
    client = cluster[1].connect()
    wait_until(lambda: is_error(client.call("GET", "k"), "no leader"), "reads are refused")
    watcher = cluster[1].connect()
    watcher.send(encode(["WATCH", "k"]))
    assert is_error(client.call("SET", "k", "v"), "nothing was done")
    assert is_error(watcher.read(), "nothing was done")
    assert client.call("PING").text == "PONG"
    assert "cluster" in problems(cluster[1])
    assert "not healthy" in error_of(cluster.tools.run("status", "--wait-healthy", "200ms"))

    cluster[2].start()
    cluster[3].start()
    cluster.wait_healthy()
    assert watcher.pipeline([["MULTI"], ["SET", "k", "v"], ["EXEC"]])[-1] == Null.ARRAY
    assert client.call("GET", "k") is None


def test_a_node_alone_lists_itself_and_names_the_way_to_grow(node, tools):
    tools.text("status", "--wait-healthy", "30s")
    assert [(n["state"], n["address"]) for n in tools.json("node", "list")] == [
        ("Up", node.grpc_addr)
    ]
    assert [region["voters"] for region in tools.json("region", "list")] == [[1]]
    assert "--join" in error_of(tools.run("region", "split", "--key", "m"))


def test_the_playground_runs_real_processes_and_leaves_nothing(tmp_path):
    with Playground(tmp_path, "--nodes", 3) as playground:
        with Client(playground[1].redis_port) as client:
            assert client.call("SET", "k", "v") == OK
        playground[1].kill()
        with Client(playground[3].redis_port) as client:
            assert wait_until(lambda: client.call("GET", "k") == b"v", "another node has it")
        assert any("To start it again" in line for line in playground.process.stderr)
    assert not any(Path(f"/proc/{node.pid}").exists() for node in playground.nodes.values())
    assert list(tmp_path.iterdir()) == []


def test_the_playground_passes_on_why_a_node_did_not_start():
    assert "--memory" in error_of(run("playground", "--free-ports", "--", "--memory", "lots"))
